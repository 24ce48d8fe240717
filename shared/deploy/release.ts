import { runHooks } from '../apply/hooks.ts';
import { Rollout } from '../apply/rollout.ts';
import { Paused, timed, Unhealthy } from '../apply/run.ts';
import { Failure, problemsOf } from '../object/problem.ts';
import type { HookPhase } from '../object/traits.ts';
import { dropsOf } from '../plan/large-prune.ts';
import { planWork } from '../plan/plan.ts';
import { planPruning } from '../plan/prune.ts';
import { isConfig } from '../plan/secrets/guard.ts';
import { findReleases } from '../release/releases.ts';
import { accept, type Candidate } from './accept.ts';
import { noteDrops, unconfirmedIn, unlessUnconfirmed } from './confirmation.ts';
import { lineage } from './lineage.ts';
import type { LockedRun } from './locked.ts';
import { prune } from './pruning.ts';
import { rebuild } from './rebuild.ts';

/** A plan of what to prune that is older than this is made again, since marks and owners can change. */
const PRUNING_GOOD_FOR_MS = 2000;

/** Plans a release, records it, rolls it out, waits, and prunes. Anything but success is thrown. */
export async function release(run: LockedRun, candidate: Candidate): Promise<'healthy' | 'applied'> {
  const { ledger, result } = run;
  const { record } = ledger;
  const { desired, survey, noWait } = candidate;
  const first = record.releases.length === 0;
  const lost = first ? await findReleases(run.system, record.app) : [];
  if (record.restored && !first) {
    // The releases that an old record lacks keep their numbers.
    const newest = record.releases.at(-1)!.number;
    record.releases.push(
      ...(await findReleases(run.system, record.app)).filter(({ number }) => number > newest),
    );
  }
  const { digest, same, history } = lineage(record, desired, candidate.rollbackOf);
  run.progress('plan', `comparing ${desired.length} objects with the cluster`);
  const work = await timed(run, 'plan', () => planWork(run.context, desired, survey, history));
  const plannedAt = Date.now();
  result.unchanged = work.plan.unchanged;
  result.warnings = result.warnings.concat(work.plan.warnings);
  if (work.plan.refusals.length > 0) throw new Failure(work.plan.refusals);

  const recordLost =
    lost.length > 0 ||
    (first && work.foundRunning && ![...work.writes.values()].some((write) => write.inherited));
  if (recordLost) await rebuild(run, desired);
  const rebuilt = recordLost || (candidate.resume && same !== undefined && record.rollout?.rebuilt === true);
  record.releases.push(...lost);
  if (work.foundRunning) record.installed = true;
  const before = { current: record.current, mixed: record.rollout?.mixed };
  delete record.restored;
  const drops = dropsOf(ledger.owned, desired);
  const rollout = new Rollout(run, work);
  const summary = await accept(run, { ...candidate, rebuilt }, work, rollout, same ?? digest);
  noteDrops(run, drops);

  const hooks = (phase: HookPhase): Promise<number> =>
    runHooks(
      run,
      work.hooks.filter((one) => one.phase === phase),
    );
  const waits = !noWait || work.scaleDowns.length > 0 || work.hooks.some(({ phase }) => phase === 'post');
  // These scale-downs delete PVCs, so they wait with the prune.
  const scalesLater = work.scaleDowns.length > 0 && unconfirmedIn(run, work.pruning, candidate.confirmsPrune);
  let written = false;
  try {
    await rollout.write();
    written = true;
    delete record.rollout!.mixed;
    if (waits) await rollout.awaitHealth();
    await hooks('post');
    if (scalesLater) result.notes.push('A scale-down that deletes PVCs waits with the prune.');
    else await rollout.scaleDown();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const intact = !written && !rollout.disturbed && !before.mixed;
    if (intact) {
      record.current = before.current;
      delete record.rollout!.mixed;
    }
    const unhealthy = error instanceof Unhealthy && !(intact && error.problems[0]?.step === 'hook');
    if (summary.outcome !== 'healthy') summary.outcome = unhealthy ? 'unhealthy' : 'failed';
    await hooks('fail').catch((hookError: unknown) => {
      if (hookError instanceof Paused) throw hookError;
      result.warnings.push(...problemsOf(hookError, 'hook'));
    });
    throw unhealthy ? error : new Failure(error.problems);
  }

  const outcome = waits ? 'healthy' : 'applied';
  if (summary.outcome !== 'healthy') summary.outcome = outcome;
  record.installed = true;
  // Only now can it be seen which pods still use a ConfigMap or Secret.
  const recent = Date.now() - plannedAt < PRUNING_GOOD_FOR_MS && !work.dropped.some(isConfig);
  const fresh = work.dropped.length === 0 || recent;
  const occasion = run.context.purpose === 'rollback' ? 'rollback' : 'prune';
  const planned = fresh ? work.pruning : await planPruning(run.context, work.dropped, occasion);
  const pruning = rebuilt ? planned : unlessUnconfirmed(run, planned, candidate.confirmsPrune);
  if (!rebuilt) await prune(run, pruning, noWait ? 'briefly' : 'for-order');
  delete record.rollout;
  const owesNothing =
    !rebuilt &&
    !scalesLater &&
    candidate.rollbackOf === undefined &&
    !pruning.keeps.some((keep) => keep.forNow);
  record.settled = owesNothing || undefined;
  return outcome;
}
