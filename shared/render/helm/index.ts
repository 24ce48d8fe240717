import type { Manifest } from '../../core/types.ts';
import { Remotes } from '../kustomize/remotes.ts';
import { placing, runJob, type RenderJob } from '../tools/job.ts';
import type { Rendered, RenderRequest } from '../types.ts';
import { locatorOf } from '../../config/origins.ts';
import { inflate } from './inflate.ts';
import { chartSettings, type ChartSettings } from './settings.ts';
import type { ChartPlace } from './stage.ts';

/** The objects of an app that is a chart: the one at its path, or the one that its settings name. */
export function renderHelm(request: RenderRequest): Promise<Rendered> {
  const { name, namespace, helm = {} } = request.app;
  return runJob(request, async (job) => {
    const settings = await chartSettings(job);
    const manifests = await inflate(job, {
      chart: await chartOf(job),
      name: helm.releaseName ?? name,
      namespace,
      values: settings.values,
      flags: ['--include-crds'],
    });
    return postRender(job, manifests, settings);
  });
}

async function chartOf(job: RenderJob): Promise<ChartPlace> {
  const { app } = job.request;
  const chart = app.helm?.chart;
  if (!chart) return { tree: job.tree, path: app.path };
  if (!('git' in chart)) return chart;
  return placing(
    () => locatorOf(job.request, 'helm')(['chart']),
    () => new Remotes(job).folder({ url: new URL(chart.git), ref: chart.ref, path: chart.path ?? '' }),
  );
}

async function postRender(
  job: RenderJob,
  manifests: Manifest[],
  { postRenderers, overlay }: ChartSettings,
): Promise<Manifest[]> {
  if (postRenderers.length === 0 && !overlay) return manifests;
  const { transform } = await import('../kustomize/transform.ts');
  const { path } = job.request.app;
  let templated = manifests.filter((manifest) => !isInCrds(manifest));
  for (const renderer of postRenderers) templated = await transform(job, path, templated, renderer);
  const all = [...manifests.filter(isInCrds), ...templated];
  return overlay ? transform(job, path, all, overlay) : all;
}

/** Helm gives a post-renderer only what the templates made. */
function isInCrds({ origin }: Manifest): boolean {
  return /(^|\/)crds\//.test(origin.file) && !/(^|\/)templates\/(?!.*\bcharts\/)/.test(origin.file);
}
