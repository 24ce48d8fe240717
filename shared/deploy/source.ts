import pLimit from 'p-limit';
import type { App } from '../config/app.ts';
import { readRecord } from '../release/records.ts';
import type { AppRecord } from '../release/types.ts';
import { deployApp } from './app.ts';
import { pinnedDependency } from './dependencies.ts';
import { expectedProblems, isFailure, resultOf } from './result.ts';
import { rosterOf, type Roster } from './roster.ts';
import { skip } from './skip.ts';
import type { AppResult, Session, SourceRequest, SourceResult } from './types.ts';

/** Most of them are waiting for pods, on a few watches each. The connection bounds their requests. */
const APPS_AT_ONCE = 48;

/**
 * Deploys the apps of a source, each after those it depends on. Failures are in the result. It throws only
 * what trying again could mend, and trying again is always safe.
 */
export async function deploySource(session: Session, request: SourceRequest): Promise<SourceResult> {
  session.cluster.discover().catch(() => undefined);
  let roster: Roster;
  try {
    roster = await rosterOf(session, request);
  } catch (error) {
    return { verdict: 'failed', apps: [], problems: expectedProblems(error), warnings: [] };
  }

  const limit = pLimit(APPS_AT_ONCE);
  const byName = new Map(roster.apps.map((app) => [app.name, app]));
  const depended = new Set(roster.apps.flatMap((app) => app.dependsOn));
  const results = new Map<string, Promise<AppResult>>();
  const resultFor = (app: App): Promise<AppResult> => {
    if (!results.has(app.name)) results.set(app.name, Promise.resolve(app).then(deploy));
    return results.get(app.name)!;
  };
  // Apps are deleted in the opposite order, so that an operator outlives what it serves.
  const priorTo = (app: App): App[] =>
    app.delete
      ? roster.apps.filter((other) => other.delete && other.dependsOn.includes(app.name))
      : roster.family.dependenciesOf(app).filter(({ name }) => byName.has(name));
  const deploy = async (app: App): Promise<AppResult> => {
    const trigger = request.begun?.includes(app.name) ? 'continue' : request.trigger;
    const job = { session, request: { ...request, trigger }, roster, app };
    const skipped = await skip(job);
    if (skipped) return skipped;
    const prior = await Promise.all(priorTo(app).map(resultFor));
    const failed = prior.find(({ outcome }) => isFailure(outcome));
    if (failed)
      return resultOf(app.name, 'blocked', { notes: [`It waits for ${failed.app}, which failed.`] });
    // An app can have been rolled back since the roster was read.
    const records = new Map<string, AppRecord | undefined>(roster.records);
    for (const { app: name } of prior.filter(({ outcome }) => outcome === 'held'))
      records.set(name, await readRecord(session.system, name));
    const pinned = await pinnedDependency(job, records);
    if (pinned) return resultOf(app.name, 'blocked', { problems: [pinned] });
    return limit(() =>
      session.pause?.aborted || prior.some(({ outcome }) => outcome === 'pending')
        ? resultOf(app.name, 'pending')
        : deployApp(job, request.noWait && !depended.has(app.name)),
    );
  };

  // Nothing may still be running, and holding a lock, when an error is thrown.
  await Promise.allSettled(roster.apps.map(resultFor));
  const apps = await Promise.all(roster.apps.map(resultFor));
  return { verdict: verdictOn(apps), apps, problems: [], warnings: roster.warnings };
}

function verdictOn(apps: AppResult[]): SourceResult['verdict'] {
  const outcomes = apps.map(({ outcome }) => outcome);
  if (outcomes.includes('pending')) return 'pending';
  if (outcomes.some(isFailure)) return 'failed';
  return outcomes.includes('held') ? 'held' : 'succeeded';
}
