import { timed, Unhealthy } from '../apply/run.ts';
import type { App } from '../config/app.ts';
import { Failure } from '../object/problem.ts';
import { Survey } from '../plan/survey.ts';
import { ensureHashKey } from '../release/key.ts';
import { currentRelease, lastGoodRelease, readRelease } from '../release/releases.ts';
import type { AppRecord } from '../release/types.ts';
import { digestOf } from '../render/inputs.ts';
import type { Candidate } from './accept.ts';
import { confirmationFor } from './confirmation.ts';
import { settingsOf } from './context.ts';
import { destroy } from './delete.ts';
import { draft, redraft } from './draft.ts';
import { withApp, type LockedRun } from './locked.ts';
import { refuseMistakenDefaults } from './mistaken-defaults.ts';
import { release } from './release.ts';
import { describeHold } from './result.ts';
import { restore, unfinishedRollback } from './rollback.ts';
import type { Roster } from './roster.ts';
import { matches } from './settled.ts';
import type { AppResult, Outcome, Session, SourceRequest } from './types.ts';

export interface AppJob {
  session: Session;
  request: SourceRequest;
  roster: Roster;
  app: App;
}

/** The app with the CLI's flags for this run. They are no part of its inputs, so they lift no hold. */
export function withFlags({ app, request: { overrides } }: AppJob): App {
  return { ...app, timeoutMs: overrides?.timeoutMs ?? app.timeoutMs, adopt: overrides?.adopt ?? app.adopt };
}

/** Whether a hold keeps a deploy away from the app. */
export async function isHeld(
  { session, request, roster, app }: AppJob,
  { hold }: Pick<AppRecord, 'hold'>,
): Promise<boolean> {
  if (!hold) return false;
  // Someone who deploys one app by name from the CLI means it. Deploying a whole file is like a push.
  const byName = !session.target && (!roster.file || request.overrides?.app !== undefined);
  if (byName) return false;
  if (hold.kind !== 'rollback') return !(app.delete && hold.kind === 'deleted');
  return !(session.target && request.trigger === 'rerun') && matches(request.source, app, hold.against);
}

export function deployApp(job: AppJob, noWait: boolean | undefined): Promise<AppResult> {
  const { session, request, roster, app } = job;
  return withApp(session, { name: app.name, app: withFlags(job) }, async (run): Promise<Outcome> => {
    const { ledger, result } = run;
    const { record } = ledger;
    run.context.siblings = roster.family.siblingsOf(app, false);
    if (await isHeld(job, record)) return whileHeld(run, request);
    if (app.delete) return ledger.stored ? destroy(run, request.revision, noWait) : 'deleted';

    const onAccepted = (): void => {
      record.settings = settingsOf(withFlags(job));
      record.family = roster.familyId ?? record.family;
      if (record.hold?.kind !== 'suspended') delete record.hold;
    };
    const resume = request.trigger !== 'rerun';
    const candidate = {
      ...(await prepare(run, job)),
      revision: request.revision,
      noWait,
      resume,
      onAccepted,
      confirmsPrune: confirmationFor(request, app),
    };
    try {
      return await release(run, candidate);
    } catch (error) {
      const wasHealthy = currentRelease(record)?.outcome === 'healthy';
      if (!(error instanceof Unhealthy) || app.onUnhealthy !== 'rollback' || wasHealthy) throw error;
      const fallback =
        record.releases.findLast(({ outcome }) => outcome === 'healthy') ?? lastGoodRelease(record);
      if (!fallback) result.notes.push('There is no earlier healthy release to roll back to.');
      if (!fallback) throw error;
      // The changes to report are now those of the rollback.
      Object.assign(result, { problems: error.problems, changes: [] });
      return restore(run, fallback, { automatic: true });
    }
  });
}

async function whileHeld(run: LockedRun, { revision }: SourceRequest): Promise<Outcome> {
  const { app, hold, attempt } = run.ledger.record;
  const unfinished = hold!.kind === 'rollback' && unfinishedRollback(run);
  if (unfinished && hold!.automatic) {
    run.attempt = { revision };
    run.result.problems = attempt!.problems;
    return restore(run, unfinished, { automatic: true });
  }
  run.result.notes.push(describeHold(app, hold!));
  return 'held';
}

async function prepare(
  run: LockedRun,
  job: AppJob,
): Promise<Pick<Candidate, 'desired' | 'secrets' | 'survey'>> {
  const { request, roster, app } = job;
  const { context, ledger, system, result } = run;
  const { attempt, installed, releases, rollout } = ledger.record;
  run.attempt = { revision: request.revision };
  const survey = new Survey(context, ledger.owned.values());
  let key: Promise<string> | undefined;
  const hashKey = (): Promise<string> => (key ??= ensureHashKey(system));
  if ([...ledger.owned.values()].some(({ kind }) => kind === 'Secret')) hashKey().catch(() => undefined);

  // A chart with random values renders differently each time, so an unfinished release goes on as stored.
  const last = releases.at(-1);
  const pinned = attempt?.revision === request.revision || !attempt?.source?.inputs.unpinned;
  const unfinished =
    request.trigger !== 'rerun' && attempt?.outcome === 'pending' && rollout?.release === last?.number;
  if (last && unfinished && pinned && (await matches(request.source, app, attempt.source))) {
    const stored = await readRelease(system, app.name, last).catch((error: unknown) => {
      if (!(error instanceof Failure)) throw error;
    });
    if (stored) {
      run.attempt.source = attempt.source;
      return { desired: await redraft(context, stored, hashKey), secrets: stored.secrets, survey };
    }
  }

  await survey.sent;
  run.progress('render', 'reading its files');
  const rendered = await timed(run, 'render', () => roster.family.render(app, installed === true));
  result.warnings = rendered.warnings;
  run.attempt.source = {
    inputs: rendered.inputs,
    digest: await digestOf(request.source, app, rendered.inputs),
  };
  const desired = await timed(run, 'plan', () => draft(context, app, rendered, hashKey));
  refuseMistakenDefaults(job, ledger.record.settings, ledger.owned.values(), desired);
  return { desired, secrets: rendered.secrets, survey };
}
