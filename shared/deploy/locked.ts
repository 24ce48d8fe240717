import { Paused, timed, Unhealthy, type Run } from '../apply/run.ts';
import { defaultSettings, type App } from '../config/app.ts';
import { unverifiedIn } from '../health/unverified.ts';
import { Failure, type Step } from '../object/problem.ts';
import { underRules } from '../plan/ignore.ts';
import { Lease } from '../release/lease.ts';
import { Ledger } from '../release/ledger.ts';
import { noSuchApp, RecordFile } from '../release/records.ts';
import { lastGoodRelease } from '../release/releases.ts';
import { contextFor, settingsOf, trespass } from './context.ts';
import { expectedProblems, resultOf, timestamp } from './result.ts';
import type { AppResult, Outcome, Session } from './types.ts';

/** A record is not the place for a long list of problems. */
const RECORDED_PROBLEMS = 20;

export interface LockRequest {
  name: string;
  /** The app as its source describes it, for a deploy. Without it the app must have a record. */
  app?: App;
  timeoutMs?: number;
  /** Give up at once, with the outcome `pending`, if someone else holds the lock. */
  ifFree?: boolean;
}

export interface LockedRun extends Run {
  /** Set by work that is to be remembered as the app's last attempt, however it ends. */
  attempt?: Pick<NonNullable<Run['ledger']['record']['attempt']>, 'revision' | 'source'>;
}

/** Runs work on an app under its lock, saves its record, and turns what goes wrong into the result. */
export async function withApp(
  session: Session,
  request: LockRequest,
  work: (run: LockedRun) => Promise<Outcome>,
): Promise<AppResult> {
  const { name, app = defaultSettings(name, ''), ifFree } = request;
  const result = resultOf(name, 'pending');
  const progress = (step: Step, message: string): void => session.onProgress?.({ app: name, step, message });
  let run: LockedRun | undefined;
  let lease: Lease | undefined;
  try {
    const deadline = ifFree ? 0 : Date.now() + Math.max(request.timeoutMs ?? app.timeoutMs, 30_000);
    const onWait = (holder: string): void => progress('lock', `waiting for the lock, which ${holder} holds`);
    const holder = [session.target && `target ${session.target},`, session.actor].filter(Boolean).join(' ');
    const taken = await timed({ result }, 'lock', () =>
      Lease.acquire(session.system, { app: name, holder, deadline, pause: session.pause, onWait }),
    );
    if (!(taken instanceof Lease)) {
      const cause = `${name} is locked by ${taken.heldBy}`;
      if (ifFree || session.pause?.aborted) return { ...result, notes: [`${cause}.`] };
      throw new Failure({ step: 'lock', cause, remedy: 'Try again when that deploy has ended.' });
    }
    lease = taken;
    run = await begin(session, request, app, lease, result);
    result.outcome = await work(run).catch((error: unknown) => outcomeOf(error, result));
    await conclude(session, run);
  } catch (error) {
    result.outcome = outcomeOf(lease?.lost.aborted ? lease.lost.reason : error, result);
  } finally {
    await lease?.release();
  }
  return run?.context.scrubber.all(result) ?? result;
}

async function begin(
  session: Session,
  request: LockRequest,
  app: App,
  lease: Lease,
  result: AppResult,
): Promise<LockedRun> {
  const [cluster, system] = [session.cluster.until(lease.lost), session.system.until(lease.lost)];
  const file = new RecordFile(system, app.name);
  const stored = await file.read();
  if (!stored && !request.app) throw noSuchApp(app.name);
  const refusal = stored && trespass(session, stored, request.app !== undefined);
  if (refusal) throw refusal;
  const blank = {
    app: app.name,
    target: session.target,
    settings: settingsOf(app),
    objects: [],
    releases: [],
  };
  const ledger = new Ledger(
    file,
    stored && request.app ? underRules(stored, app.ignore) : (stored ?? blank),
    stored !== undefined,
  );
  const settings = request.app ?? { name: app.name, ...ledger.record.settings };
  const context = contextFor({ cluster, system, grant: session.grant }, settings, ledger.owned, 'deploy');
  // A function's wait can go on later, so it makes way for a person who wants the lock.
  const reasons = [lease.lost, session.pause, session.pause && session.target ? lease.wanted : undefined];
  const pause = AbortSignal.any(reasons.filter((signal) => signal !== undefined));
  return {
    ...{ context, cluster, system, ledger, result, pause, actor: session.actor },
    timeoutMs: request.timeoutMs ?? settings.timeoutMs,
    progress: (step, message) => {
      // The names of objects are all that the steps which report each write say.
      const text = step === 'wait' || step === 'hook' ? context.scrubber.text(message) : message;
      session.onProgress?.({ app: app.name, step, message: text });
    },
  };
}

function outcomeOf(error: unknown, result: AppResult): Outcome {
  if (error instanceof Paused) return 'pending';
  result.problems = result.problems.concat(expectedProblems(error));
  return error instanceof Unhealthy ? 'unhealthy' : 'failed';
}

async function conclude(session: Session, run: LockedRun): Promise<void> {
  const { ledger, result, attempt } = run;
  const { record } = ledger;
  if (attempt) {
    const { outcome } = result;
    const last = record.attempt;
    const done = result.changes
      .filter(({ action }) => action !== 'keep')
      .map(({ action, object }) => ({ action, object }));
    // A deploy that changes nothing leaves the record as it is.
    const repeated = last?.revision === attempt.revision && last.outcome === outcome && done.length === 0;
    const problems = run.context.scrubber.all(result.problems.slice(0, RECORDED_PROBLEMS));
    record.attempt = {
      ...attempt,
      at: repeated ? last.at : timestamp(),
      outcome,
      problems,
      done: repeated ? last.done : done,
    };
    if (outcome !== 'healthy') delete record.settled;
    delete record.resumed;
  }
  if (['healthy', 'rolled-back'].includes(result.outcome))
    result.unverified = unverifiedIn(ledger.owned.values());
  result.release = record.current;
  result.previousRelease = lastGoodRelease(record)?.number;
  // A mistyped `pilotboat apply` leaves no app behind. A target's first failure is worth keeping.
  if (ledger.stored || (attempt && session.target)) await timed(run, 'record', () => ledger.save());
}
