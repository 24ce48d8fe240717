import pLimit from 'p-limit';
import { connect } from '../aws/cluster.ts';
import { CLEANUP_DEFAULTS } from '../cleanup/settings.ts';
import { sweep } from '../cleanup/sweep.ts';
import type { SweepResult } from '../cleanup/types.ts';
import { withinGrant } from '../cleanup/view.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { parseDuration } from '../config/duration.ts';
import { Failure } from '../object/problem.ts';
import { readState, writeState } from '../release/state.ts';
import { cleanupReport } from '../report/check/cleanup.ts';
import { allOf, digestOf, show, type Shown } from './findings.ts';
import { logFor } from './log.ts';
import { emit } from './metrics.ts';
import { notify } from './notify.ts';
import { NOBODY, Scope, type Invocation } from './scope.ts';
import { readTargetState } from './state.ts';

interface CleanupState {
  shown?: Shown;
  /** Only the sweep that does these reports them. They stay on the check for as long as its commit is deployed. */
  done?: Pick<SweepResult, 'released' | 'finished'> & { sha: string };
}

const DEEDS_KEPT = 100;
const REPORTS_AT_ONCE = 4;

/** The schedule's work: one sweep of a cluster, and a report to each of its targets. */
export async function cleanCluster(invocation: Invocation, cluster: string, delivery: string): Promise<void> {
  const { settings, signal } = invocation;
  const system = (await connect(settings, cluster)).until(signal);
  const {
    grace,
    all,
    finalizers,
    disregard = CLEANUP_DEFAULTS.disregard,
  } = settings.clusters[cluster]!.cleanup;
  const scopes = settings.targets
    .filter((target) => target.cluster === cluster)
    .map((target) => new Scope(invocation, target, { kind: 'cleanup', delivery }));
  const result = await sweep({
    system,
    targets: scopes.map(({ target }) => ({
      name: target.name,
      grant: target,
      cluster: target.serviceAccount ? system.as(target.serviceAccount) : system,
    })),
    settings: { graceMs: parseDuration(grace)!, all, finalizers, disregard },
    eks: settings.clusters[cluster]!.eks !== undefined,
    actor: NOBODY,
  });
  const counts = { StuckObjects: result.stuck.length, ReleasedFinalizers: result.released.length };
  logFor({ cluster, delivery, job: 'cleanup' }).info('the sweep has ended', {
    ...counts,
    released: result.released,
  });
  emit({ cluster }, counts);

  const limit = pLimit(REPORTS_AT_ONCE);
  await allOf([
    tellOperator(invocation, system, cluster, result),
    ...scopes.map((scope) => limit(() => tellTarget(scope, system, result))),
    result.problems.length > 0 && Promise.reject(new Failure(result.problems)),
  ]);
}

/** The topic is the operator's, so it hears of the whole cluster. */
async function tellOperator(
  { settings }: Invocation,
  system: Cluster,
  cluster: string,
  result: SweepResult,
): Promise<void> {
  if (!settings.topic) return;
  const digest = digestOf(result);
  if ((await readState<string>(system, 'cleanup-told')) === digest) return;
  if (!isEmpty(result)) {
    await notify(settings, { kind: 'cleanup', subject: cluster, report: cleanupReport(result, cluster) });
  }
  await writeState(system, 'cleanup-told', digest);
}

async function tellTarget(scope: Scope, system: Cluster, whole: SweepResult): Promise<void> {
  const { target } = scope;
  const name = `cleanup.${target.name}`;
  const [{ deployed: commit }, before = {}] = await Promise.all([
    readTargetState(scope),
    readState<CleanupState>(system, name),
  ]);
  if (!commit) return;
  const seen = withinGrant(whole, { name: target.name, grant: target });
  const earlier = before.done?.sha === commit.sha ? before.done : undefined;
  const done = {
    released: [...seen.released, ...(earlier?.released ?? [])].slice(0, DEEDS_KEPT),
    finished: [...seen.finished, ...(earlier?.finished ?? [])].slice(0, DEEDS_KEPT),
  };
  const result = { ...seen, ...done };
  // A commit gets this check only once there is something to say.
  if (isEmpty(result) && before.shown?.sha !== commit.sha) return;
  const after: CleanupState = { ...before, done: { ...done, sha: commit.sha } };
  try {
    const report = cleanupReport(result, target.cluster);
    after.shown = await show(
      scope,
      'cleanup',
      { digest: digestOf(report), commit, report: () => report },
      before.shown,
    );
  } finally {
    // If GitHub is down, the next sweep still knows what this one did.
    if (digestOf(after) !== digestOf(before)) await writeState(system, name, after);
  }
}

function isEmpty({ stuck, released, finished, gaps, problems }: SweepResult): boolean {
  return [stuck, released, finished, gaps, problems].every((list) => list.length === 0);
}
