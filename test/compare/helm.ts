import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadAll } from 'js-yaml-4';
import { tool } from '../../sandbox/paths.ts';
import { run } from '../support/run.ts';
import { wouldDial, wouldFetch, type Chart } from './chart.ts';
import { STEPS, type Snapshot, type Step } from './differences.ts';
import { describeRenders, type Rendered } from './random.ts';
import type { Rig } from './rig.ts';

/** What Helm makes of a chart. It is plain data, so it can be saved and used for a later comparison. */
export interface Recording {
  /** Why the chart cannot be compared. */
  leftOut?: string;
  /** The step that Helm itself refuses, and why. The steps before it are still compared. */
  refused?: string;
  snapshots: Partial<Record<Step, Snapshot>>;
  rendered: Rendered[];
}

class Refusal extends Error {}

export async function recordHelm(rig: Rig, chart: Chart): Promise<Recording> {
  const recording: Recording = { snapshots: {}, rendered: [] };
  const fetches = wouldFetch(chart.path, join(chart.root, 'unpacked'));
  if (fetches) return { ...recording, leftOut: fetches };

  const renders = new Map<'install' | 'upgrade', object[]>();
  let renderedAt = 0;
  try {
    for (const step of STEPS) {
      if (step !== 'delete') chart.prepareFor(step);
      if (step === 'install' || (step === 'upgrade' && chart.hasUpgradeValues)) {
        const objects = await render(rig, chart);
        renderedAt = Date.now();
        const dials = wouldDial(objects);
        if (dials) return { ...recording, leftOut: dials };
        renders.set(step, objects);
      }
      await helm(rig, argumentsFor(step, chart));
      recording.snapshots[step] = await rig.snapshot();
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (!recording.snapshots.install) return { ...recording, leftOut: error.message };
    recording.refused = error.message;
  } finally {
    await rig.wipe();
  }

  // A value that is made from the time differs only once the clock has moved.
  await sleep(Math.max(0, renderedAt + 1000 - Date.now()));
  for (const [step, first] of renders) {
    chart.prepareFor(step);
    recording.rendered.push(...describeRenders(first, await render(rig, chart)));
  }
  return recording;
}

function argumentsFor(step: Step, chart: Chart): string[] {
  if (step === 'delete') return ['uninstall', chart.release, '--namespace', chart.namespace, '--timeout=1m'];
  // Client-side Helm accepts the most charts, and is what most were written for.
  return [
    step,
    ...chart.helmArguments,
    '--server-side=false',
    '--disable-openapi-validation',
    '--timeout=1m',
  ];
}

async function render(rig: Rig, chart: Chart): Promise<object[]> {
  const flags = [
    '--include-crds',
    '--skip-tests',
    '--kube-version',
    rig.version,
    '--api-versions',
    rig.apis.join(),
  ];
  const text = await helm(rig, ['template', ...chart.helmArguments, ...flags]);
  return loadAll(text, null, { json: true })
    .flatMap((document) => document?.items ?? [document])
    .filter((object) => object?.metadata);
}

async function helm({ dir, kubeconfig }: Rig, args: string[]): Promise<string> {
  const home = join(dir, 'helm');
  const env = {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: home,
    HELM_CACHE_HOME: home,
    HELM_CONFIG_HOME: home,
    HELM_DATA_HOME: home,
    GOGC: '400',
  };
  const { status, stdout, stderr } = await run(tool('helm'), args, { env });
  if (status === 0) return stdout;
  const error = stderr.slice(Math.max(0, stderr.indexOf('Error:'))).replaceAll(/\s+/g, ' ');
  throw new Refusal(`helm ${args[0]} fails: ${error.slice(0, 300).trim()}`);
}
