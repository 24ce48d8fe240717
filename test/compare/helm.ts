import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadAll } from 'js-yaml-4';
import { tool } from '../../sandbox/paths.ts';
import type { KubeObject } from '../../shared/core/types.ts';
import { run } from '../support/run.ts';
import { wouldDial, wouldFetch, type Chart } from './chart.ts';
import { STEPS, type Snapshot, type Step } from './differences.ts';
import { describeRenders, type Rendered } from './random.ts';
import type { Footprint, Rig } from './rig.ts';

/** What is known of a chart before it is installed. */
export interface Inspection {
  /** Why the chart cannot be compared. */
  leftOut?: string;
  /** Absent if the chart needs the cluster to itself. */
  footprint?: Footprint;
  /** Its objects for the install, and for the upgrade if that has other values. */
  renders: Map<'install' | 'upgrade', KubeObject[]>;
  renderedAt?: number;
}

/** What Helm makes of a chart. It is plain data, so it can be saved and used for a later comparison. */
export interface Recording extends Pick<Inspection, 'leftOut' | 'footprint'> {
  namespace: string;
  /** The step that Helm itself refuses, and why. The steps before it are still compared. */
  refused?: string;
  snapshots: Partial<Record<Step, Snapshot>>;
  rendered: Rendered[];
}

class Refusal extends Error {}

export async function inspect(rig: Rig, chart: Chart): Promise<Inspection> {
  const renders: Inspection['renders'] = new Map();
  const fetches = wouldFetch(chart.path, join(chart.root, 'unpacked'));
  if (fetches) return { renders, leftOut: fetches };
  try {
    renders.set('install', await render(rig, chart, 'install'));
    if (chart.hasUpgradeValues) renders.set('upgrade', await render(rig, chart, 'upgrade'));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { renders, leftOut: error.message };
  }
  const objects = [...renders.values()].flat();
  const footprint = rig.footprintOf(chart.release, chart.namespace, objects);
  return { renders, renderedAt: Date.now(), footprint, leftOut: wouldDial(objects) };
}

export async function recordHelm(rig: Rig, chart: Chart, inspection: Inspection): Promise<Recording> {
  const { leftOut, footprint, renders, renderedAt } = inspection;
  const recording: Recording = {
    namespace: chart.namespace,
    leftOut,
    footprint,
    snapshots: {},
    rendered: [],
  };
  if (leftOut) return recording;
  try {
    for (const step of STEPS) {
      if (step !== 'delete') chart.prepareFor(step);
      await helm(rig, chart, argumentsFor(step, chart));
      recording.snapshots[step] = await rig.snapshot(footprint);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (!recording.snapshots.install) return { ...recording, leftOut: error.message };
    recording.refused = error.message;
  } finally {
    await rig.wipe(footprint);
  }

  // A value that is made from the time differs only once the clock has moved.
  await sleep(Math.max(0, renderedAt + 1000 - Date.now()));
  for (const [step, first] of renders)
    recording.rendered.push(...describeRenders(first, await render(rig, chart, step)));
  return recording;
}

function argumentsFor(step: Step, chart: Chart): string[] {
  if (step === 'delete') return ['uninstall', chart.release, '--namespace', chart.namespace, '--timeout=3m'];
  // Client-side Helm accepts the most charts, and is what most were written for.
  return [
    step,
    ...chart.helmArguments,
    '--server-side=false',
    '--disable-openapi-validation',
    '--timeout=3m',
  ];
}

async function render(rig: Rig, chart: Chart, step: 'install' | 'upgrade'): Promise<KubeObject[]> {
  chart.prepareFor(step);
  const flags = [
    '--include-crds',
    '--skip-tests',
    '--kube-version',
    rig.version,
    '--api-versions',
    rig.apis.join(),
  ];
  const text = await helm(rig, chart, ['template', ...chart.helmArguments, ...flags]);
  return loadAll(text, null, { json: true })
    .flatMap((document) => document?.items ?? [document])
    .filter((object) => object?.metadata && object.apiVersion);
}

async function helm({ dir, kubeconfig }: Rig, { root }: Chart, args: string[]): Promise<string> {
  const home = join(dir, 'helm');
  const env = {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: join(root, 'discovery'),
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
