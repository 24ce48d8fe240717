import { Remotes } from '../kustomize/remotes.ts';
import { fileAt, runJob, settle, type RenderJob } from '../tools/job.ts';
import type { Rendered, RenderRequest } from '../types.ts';
import { inflate } from './inflate.ts';
import type { ChartPlace } from './stage.ts';
import { inlineValues } from './values.ts';

/** The objects of an app that is a chart: the one at its path, or the one that its settings name. */
export function renderHelm(request: RenderRequest): Promise<Rendered> {
  const { name, namespace, path, helm = {} } = request.app;
  return runJob(request, async (job) => {
    const { tree } = job;
    const files = await settle((helm.valuesFiles ?? []).map((file) => fileAt(job, tree, path, file)));
    return inflate(job, {
      chart: await chartOf(job),
      name: helm.releaseName ?? name,
      namespace,
      values: [...files, ...inlineValues(helm.values)],
      flags: ['--include-crds'],
    });
  });
}

async function chartOf(job: RenderJob): Promise<ChartPlace> {
  const { path, helm: { chart } = {} } = job.request.app;
  if (!chart) return { tree: job.tree, path };
  if (!('git' in chart)) return chart;
  return new Remotes(job).folder({ url: new URL(chart.git), ref: chart.ref, path: chart.path ?? '' });
}
