import type { AppResult } from '../core/result.ts';
import { unverifiedIn } from '../health/unverified.ts';
import { isTransient } from '../kube/errors.ts';
import { waitingPruneOf } from '../plan/large-prune.ts';
import { isCurrent } from '../store/inventory.ts';
import { lastGoodRelease } from '../store/releases.ts';
import { currentHealth } from './current-health.ts';
import { whySkipped } from './permission.ts';
import { resultOf } from './result.ts';
import type { AppJob } from './source-apps.ts';

/**
 * In a source of up to this many apps, a push looks at the health of those that it does not deploy. In a
 * larger one it goes by their records, which the drift check updates when an app turns unhealthy.
 */
const FEW_APPS = 20;

/** The result for an app that a push need not deploy, found with no lock and no render. */
export async function skip(job: AppJob): Promise<AppResult | undefined> {
  const { session, request, sourceApps, app } = job;
  const record = sourceApps.records.get(app.name);
  if (!record || request.trigger === 'rerun' || record.attempt?.outcome === 'pending') return undefined;
  const { attempt, hold, objects } = record;
  const thisPush =
    request.trigger === 'continue' && attempt?.revision === request.revision && !record.resumed;
  const changes = thisPush ? (attempt.done ?? []) : [];
  const untouched = objects.filter(isCurrent).length;
  const known = {
    release: record.current,
    previousRelease: lastGoodRelease(record)?.number,
    unchanged: Math.max(0, untouched - changes.filter(({ action }) => action !== 'prune').length),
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
  if (!(await sourceApps.settled.has(app))) return undefined;
  if (sourceApps.apps.length > FEW_APPS)
    return resultOf(app.name, 'healthy', { ...known, unverified: unverifiedIn(objects) });
  const health = await currentHealth(session, record).catch((error: unknown) => {
    if (isTransient(error)) throw error;
  });
  return health?.problems.length === 0
    ? resultOf(app.name, 'healthy', { ...known, unverified: health.unverified })
    : undefined;
}
