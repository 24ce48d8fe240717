import type { Problem } from '../core/problem.ts';
import { currentRelease } from '../store/releases.ts';
import type { AppRecord } from '../store/types.ts';
import { whySkipped } from './permission.ts';
import type { AppJob } from './source-apps.ts';

/**
 * Why an app must not deploy, if an app that it depends on, directly or not, is pinned by a rollback. The
 * source's version of the app was written for the source's version of that dependency, which is not running.
 */
export async function pinnedDependency(
  job: AppJob,
  records: ReadonlyMap<string, AppRecord | undefined> = job.sourceApps.records,
): Promise<Problem | undefined> {
  const { sourceApps, app } = job;
  if (app.delete) return undefined;
  for (const dependency of sourceApps.siblings.dependenciesOf(app)) {
    const record = records.get(dependency.name);
    if (!record || !isPinned(record)) continue;
    const unpinnedByThisRun =
      sourceApps.apps.includes(dependency) && !(await whySkipped({ ...job, app: dependency }, record));
    if (unpinnedByThisRun) continue;
    // An app that is suspended or pinned itself is skipped anyway, and one that has not changed brings nothing new.
    if ((await whySkipped(job, records.get(app.name))) || (await sourceApps.settled.has(app)))
      return undefined;
    return {
      step: 'plan',
      cause: `${app.name} depends on ${dependency.name}, which is pinned by a rollback`,
      remedy: `Deploy a fix for ${dependency.name}, or run \`pilotboat resume ${dependency.name}\`.`,
    };
  }
  return undefined;
}

/** A suspension takes the place of a rollback's pin, and the earlier release still runs. */
function isPinned(record: AppRecord): boolean {
  const kind = record.hold?.kind;
  return kind === 'rollback' || (kind === 'suspended' && currentRelease(record)?.rollbackOf !== undefined);
}
