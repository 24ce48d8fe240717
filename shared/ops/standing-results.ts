import type { App } from '../config/app.ts';
import type { AppResult } from '../core/result.ts';
import { waitingPruneOf } from '../plan/large-prune.ts';
import { isCurrent } from '../store/inventory.ts';
import { lastGoodRelease } from '../store/releases.ts';
import { unfinishedOf } from '../store/transitions.ts';
import type { AppRecord } from '../store/types.ts';
import { currentHealthOfAll, type CurrentHealth } from './current-health.ts';
import { hasFailedHook, mayStillComeUp } from './failures.ts';
import { whySkipped } from './permission.ts';
import { isFailure, resultOf } from './result.ts';
import type { AppJob, SourceJob } from './source-apps.ts';

/** How these apps are now, by their records and one look at their health. It writes nothing and waits for nothing. */
export async function standingResults(job: SourceJob, apps: App[]): Promise<Map<string, AppResult>> {
  const records = apps.flatMap(({ name }) => job.sourceApps.records.get(name) ?? []);
  const health = await currentHealthOfAll(job.session, records.filter(isWorthALook));
  const results = await Promise.all(apps.map((app) => standingResult({ ...job, app }, health.get(app.name))));
  return new Map(results.map((result) => [result.app, result]));
}

/** What a record says of an app's releases and objects. */
export function factsOf(record: AppRecord): Pick<AppResult, 'release' | 'previousRelease' | 'unchanged'> {
  return {
    release: record.current,
    previousRelease: lastGoodRelease(record)?.number,
    unchanged: record.objects.filter(isCurrent).length,
  };
}

/** The app's last attempt failed, and it is not tried again now. */
export function recordedFailure(record: AppRecord): AppResult {
  const { outcome, problems } = record.attempt!;
  const notes = hasFailedHook(record)
    ? ['Its failed hook runs again only when the app changes, or on Re-run.']
    : [];
  return resultOf(record.app, outcome, { ...factsOf(record), problems, notes });
}

/** Healthy pods do not make up for any other failure, or for a release that is only partly written. */
function isWorthALook(record: AppRecord): boolean {
  if (record.hold?.kind === 'deleted') return false;
  if (!record.attempt || !isFailure(record.attempt.outcome)) return true;
  return mayStillComeUp(record) && !unfinishedOf(record)?.mixed;
}

async function standingResult(job: AppJob, health: CurrentHealth | undefined): Promise<AppResult> {
  const { sourceApps, app } = job;
  if (app.errors) return resultOf(app.name, 'failed', { problems: app.errors });
  const record = sourceApps.records.get(app.name);
  if (app.delete && (!record || (record.hold?.kind === 'deleted' && record.current === undefined)))
    return resultOf(app.name, 'deleted');
  if (!record) return resultOf(app.name, 'blocked', { notes: ['It has not been deployed yet.'] });
  const skipped = await whySkipped(job, record);
  const notes = skipped ? [skipped.reason] : [];
  const facts = { ...factsOf(record), notes };
  if (!health && record.attempt && isFailure(record.attempt.outcome)) {
    const failure = recordedFailure(record);
    return { ...failure, notes: [...failure.notes, ...notes] };
  }
  if (health?.problems.length)
    return resultOf(app.name, 'unhealthy', { ...facts, problems: health.problems });
  if (skipped || !health) return resultOf(app.name, 'held', facts);
  if (record.attempt?.outcome === 'unhealthy')
    notes.push('It came up after its time-out. A drift check finishes its deploy.');
  return resultOf(app.name, 'healthy', {
    ...facts,
    unverified: health.unverified,
    waitingPrune: waitingPruneOf(record.objects),
  });
}
