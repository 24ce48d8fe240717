import type { Problem } from '../object/problem.ts';
import { currentRelease } from '../release/releases.ts';
import type { AppRecord } from '../release/types.ts';
import { isHeld, type AppJob } from './app.ts';

/**
 * Why an app must not deploy, if an app that it depends on, directly or not, is pinned by a rollback. The
 * source's version of the app was written for the source's version of that dependency, which is not running.
 */
export async function pinnedDependency(
  job: AppJob,
  records: ReadonlyMap<string, AppRecord | undefined> = job.roster.records,
): Promise<Problem | undefined> {
  const { roster, app } = job;
  if (app.delete) return undefined;
  for (const dependency of roster.family.dependenciesOf(app)) {
    const record = records.get(dependency.name);
    if (!record || !isPinned(record)) continue;
    const unpinnedByThisRun =
      roster.apps.includes(dependency) && !(await isHeld({ ...job, app: dependency }, record));
    if (unpinnedByThisRun) continue;
    // An app that is held itself is skipped anyway, and one that has not changed brings nothing new.
    if ((await isHeld(job, records.get(app.name) ?? {})) || (await roster.settled.has(app))) return undefined;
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
