import pLimit from 'p-limit';
import type { App } from '../config/app.ts';
import type { AppResult, SourceResult } from '../core/result.ts';
import { readRecord } from '../store/record-file.ts';
import type { AppRecord } from '../store/types.ts';
import { pinnedDependency } from './dependencies.ts';
import { deployApp } from './deploy-app.ts';
import { expectedProblems, isFailure, resultOf } from './result.ts';
import { skip } from './skip.ts';
import { loadSourceApps, type SourceApps } from './source-apps.ts';
import type { Session, SourceRequest } from './types.ts';

/** Most of them are waiting for pods, on a few watches each. The connection bounds their requests. */
const APPS_AT_ONCE = 48;

/**
 * Deploys the apps of a source, each after those it depends on. Failures are in the result. It throws only
 * what trying again could mend, and trying again is always safe.
 */
export async function deploySource(session: Session, request: SourceRequest): Promise<SourceResult> {
  session.cluster.discover().catch(() => undefined);
  let sourceApps: SourceApps;
  try {
    sourceApps = await loadSourceApps(session, request);
  } catch (error) {
    return { verdict: 'failed', apps: [], problems: expectedProblems(error), warnings: [] };
  }

  const limit = pLimit(APPS_AT_ONCE);
  const byName = new Map(sourceApps.apps.map((app) => [app.name, app]));
  const depended = new Set(sourceApps.apps.flatMap((app) => app.dependsOn));
  const results = new Map<string, Promise<AppResult>>();
  const resultFor = (app: App): Promise<AppResult> => {
    if (!results.has(app.name)) results.set(app.name, Promise.resolve(app).then(deploy));
    return results.get(app.name)!;
  };
  // Apps are deleted in the opposite order, so that an operator outlives what it serves.
  const priorTo = (app: App): App[] =>
    app.delete
      ? sourceApps.apps.filter((other) => other.delete && other.dependsOn.includes(app.name))
      : sourceApps.siblings.dependenciesOf(app).filter(({ name }) => byName.has(name));
  const deploy = async (app: App): Promise<AppResult> => {
    const trigger = request.begun?.includes(app.name) ? 'continue' : request.trigger;
    const job = { session, request: { ...request, trigger }, sourceApps, app };
    const skipped = await skip(job);
    if (skipped) return skipped;
    const prior = await Promise.all(priorTo(app).map(resultFor));
    const failed = prior.find(({ outcome }) => isFailure(outcome));
    if (failed)
      return resultOf(app.name, 'blocked', { notes: [`It waits for ${failed.app}, which failed.`] });
    // An app can have been rolled back since the records were read.
    const records = new Map<string, AppRecord | undefined>(sourceApps.records);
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
  await Promise.allSettled(sourceApps.apps.map(resultFor));
  const apps = await Promise.all(sourceApps.apps.map(resultFor));
  return { verdict: verdictOn(apps), apps, problems: [], warnings: sourceApps.warnings };
}

function verdictOn(apps: AppResult[]): SourceResult['verdict'] {
  const outcomes = apps.map(({ outcome }) => outcome);
  if (outcomes.includes('pending')) return 'pending';
  if (outcomes.some(isFailure)) return 'failed';
  return outcomes.includes('held') ? 'held' : 'succeeded';
}
