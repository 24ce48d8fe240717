import type { AppResult } from '../core/result.ts';
import { unverifiedIn } from '../health/unverified.ts';
import { waitingPruneOf } from '../plan/large-prune.ts';
import type { CurrentHealth } from './current-health.ts';
import { hasFailedHook } from './failures.ts';
import { whySkipped } from './permission.ts';
import { resultOf } from './result.ts';
import type { AppJob } from './source-apps.ts';
import { factsOf, recordedFailure } from './standing-results.ts';

/** The result for an app that a push need not deploy, found with no lock and no render. */
export async function skip(
  job: AppJob,
  healthNow: () => Promise<CurrentHealth | undefined>,
): Promise<AppResult | undefined> {
  const { request, sourceApps, app } = job;
  const record = sourceApps.records.get(app.name);
  if (!record || request.trigger === 'rerun' || record.attempt?.outcome === 'pending') return undefined;
  const { attempt, hold, objects } = record;
  const thisPush =
    request.trigger === 'continue' && attempt?.revision === request.revision && !record.resumed;
  const changes = thisPush ? (attempt.done ?? []) : [];
  const facts = factsOf(record);
  const known = {
    ...facts,
    unchanged: Math.max(0, facts.unchanged - changes.filter(({ action }) => action !== 'prune').length),
    changes,
  };
  if (thisPush && (!hold || hold.automatic || app.delete))
    return resultOf(app.name, attempt.outcome, {
      ...known,
      problems: attempt.problems,
      unverified: attempt.outcome === 'healthy' ? unverifiedIn(objects) : undefined,
      waitingPrune: attempt.outcome === 'healthy' ? waitingPruneOf(objects) : undefined,
    });
  const skipped = await whySkipped(job, record);
  // Only a deploy can note in the record that it has followed a resume.
  if (skipped && record.resumed) return undefined;
  if (skipped) return resultOf(app.name, 'held', { ...known, notes: [skipped.reason] });
  // A job that is delivered again must not run a hook that failed in its first delivery.
  if (request.trigger === 'retry' && hasFailedHook(record)) return recordedFailure(record);
  if (!(await sourceApps.settled.has(app))) return undefined;
  const health = await healthNow();
  return health?.problems.length === 0
    ? resultOf(app.name, 'healthy', { ...known, unverified: health.unverified })
    : undefined;
}
