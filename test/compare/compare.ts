import { join } from 'node:path';
import { pilotboat } from '../support/cli.ts';
import type { Chart } from './chart.ts';
import {
  changesBetween,
  describe,
  differencesAfter,
  STEPS,
  type Snapshot,
  type Step,
} from './differences.ts';
import type { Recording } from './helm.ts';
import { INTENDED, isPilotboatsOwn, isServersOwn } from './intended.ts';
import type { Footprint, Rig } from './rig.ts';

export interface Verdict {
  outcome: 'same' | 'different' | 'left out';
  /** The differences that are not intended, or why the chart was left out. */
  findings: string[];
  /** The names of the intended differences that were seen. */
  intended: string[];
  /** A later step that Helm refuses, and that was therefore not compared. */
  refused?: string;
}

/** Takes Pilotboat through the steps that Helm took, and compares the cluster after each. */
export async function compare(rig: Rig, chart: Chart, helm: Recording): Promise<Verdict> {
  if (helm.leftOut) return { outcome: 'left out', findings: [helm.leftOut], intended: [] };
  const findings: string[] = [];
  const intended = new Set<string>();
  const snapshots: Partial<Record<Step, Snapshot>> = {};
  try {
    for (const step of STEPS.filter((step) => helm.snapshots[step])) {
      if (step !== 'delete') chart.prepareFor(step);
      const { error } = await perform(rig, chart, step);
      if (error) {
        findings.push(`${step}: Pilotboat fails: ${error}`);
        break;
      }
      snapshots[step] = await rig.snapshot(helm.footprint);
      for (const difference of differencesAfter(step, helm.snapshots, snapshots, helm.rendered)) {
        const rule = INTENDED.find(({ covers }) => covers(difference));
        if (rule) intended.add(rule.name);
        else findings.push(describe(difference));
      }
      if (step === 'delete') continue;
      const changes = await applyAgain(rig, chart, snapshots[step], helm.footprint);
      findings.push(...changes.map((change) => `second apply after the ${step}: ${change}`));
    }
  } finally {
    await rig.wipe(helm.footprint);
  }
  const outcome = findings.length > 0 ? 'different' : 'same';
  return { outcome, findings, intended: [...intended].sort(), refused: helm.refused };
}

/** What a second `apply` changes, by its own account and by the cluster's. */
async function applyAgain(
  rig: Rig,
  chart: Chart,
  before: Snapshot,
  footprint?: Footprint,
): Promise<string[]> {
  const { error, result } = await perform(rig, chart, 'upgrade');
  if (error) return [`Pilotboat fails: ${error}`];
  const reported = result.apps[0].changes
    .filter(({ action }) => action !== 'keep')
    .map(({ action, object }) => `it reports "${action}" for ${object.kind} ${object.name}`);
  // The record notes each attempt, but a new release would be a change.
  const counts = (object) => !isServersOwn(object) && (!isPilotboatsOwn(object) || object.kind === 'Secret');
  const [first, second] = [before, await rig.snapshot(footprint)].map(({ objects, ran }) => ({
    objects: objects.filter(counts),
    ran,
  }));
  return [...reported, ...changesBetween(first, second)];
}

async function perform({ dir, kubeconfig }: Rig, chart: Chart, step: Step) {
  const command =
    step === 'delete' ? ['delete', chart.release, '--yes'] : ['apply', chart.root, '--confirm-prune'];
  const env = { KUBECONFIG: kubeconfig, XDG_CACHE_HOME: join(dir, 'cache') };
  const { status, stdout, stderr } = await pilotboat(
    [...command, '--no-wait', '--timeout=2m', '-o', 'json'],
    { env },
  );
  if (status === 0) return { result: JSON.parse(stdout) };
  const errors = stderr.slice(Math.max(0, stderr.search(/^error/im)));
  return { error: errors.replaceAll(/\s+/g, ' ').slice(0, 800).trim() || `exit status ${status}` };
}
