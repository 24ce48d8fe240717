import { isTransient } from '../cluster/errors.ts';
import type { Unverified } from '../health/types.ts';
import { unverifiedIn } from '../health/unverified.ts';
import type { Problem } from '../object/problem.ts';
import { idOf, refOf } from '../object/ref.ts';
import { waitingPruneOf } from '../plan/large-prune.ts';
import { ownedBy } from '../release/ledger.ts';
import { currentRelease, lastGoodRelease, readRelease } from '../release/releases.ts';
import type { AppRecord } from '../release/types.ts';
import { Scrubber } from '../report/scrub.ts';
import { isHeld, type AppJob } from './app.ts';
import { describeHold, resultOf } from './result.ts';
import type { AppResult, Session } from './types.ts';

/**
 * In a source of up to this many apps, a push looks at the health of those that it does not deploy. In a
 * larger one it goes by their records, which the drift check marks when an app turns unhealthy.
 */
const FEW_APPS = 20;

/** The result for an app that a push need not deploy, found with no lock and no render. */
export async function skip(job: AppJob): Promise<AppResult | undefined> {
  const { session, request, roster, app } = job;
  const record = roster.records.get(app.name);
  if (!record || request.trigger === 'rerun' || record.attempt?.outcome === 'pending') return undefined;
  const { attempt, hold, objects } = record;
  const thisPush =
    request.trigger === 'continue' && attempt?.revision === request.revision && !record.resumed;
  const changes = thisPush ? (attempt.done ?? []) : [];
  const untouched = objects.filter(
    ({ hook, kept, pruning, shared }) => !hook && !kept && !pruning && !shared,
  ).length;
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
  if (await isHeld(job, record))
    return resultOf(app.name, 'held', { ...known, notes: [describeHold(app.name, hold!)] });
  if (!(await roster.settled.has(app))) return undefined;
  if (roster.apps.length > FEW_APPS)
    return resultOf(app.name, 'healthy', { ...known, unverified: unverifiedIn(objects) });
  const health = await currentHealth(session, record).catch((error: unknown) => {
    if (isTransient(error)) throw error;
  });
  return health?.problems.length === 0
    ? resultOf(app.name, 'healthy', { ...known, unverified: health.unverified })
    : undefined;
}

/** What is not healthy just now among the objects of an app's current release. It waits for nothing. */
export async function ailments(session: Session, record: AppRecord): Promise<Problem[]> {
  return (await currentHealth(session, record)).problems;
}

async function currentHealth(
  { cluster, system }: Session,
  record: AppRecord,
): Promise<{ problems: Problem[]; unverified: Unverified[] }> {
  const current = currentRelease(record);
  if (!current) return { problems: [], unverified: [] };
  const [{ manifests, secrets }, { waitForHealth }] = await Promise.all([
    readRelease(system, record.app, current),
    import('../health/wait.ts'),
  ]);
  const owned = ownedBy(record);
  const subjects = manifests.flatMap(({ body, origin }) => {
    const entry = owned.get(idOf(refOf(body)));
    return !entry || entry.hook || entry.shared || entry.finished ? [] : [{ ref: refOf(body), origin, body }];
  });
  const result = await waitForHealth(cluster, subjects, {
    app: record.app,
    rules: record.settings.health,
    deadline: 0,
  });
  if (result.state !== 'unhealthy') {
    // Hooks and Jobs that deleted themselves cannot be read again, so the record speaks for them.
    const past = unverifiedIn(record.objects.filter(({ hook, finished }) => hook || finished));
    return { problems: [], unverified: result.state === 'healthy' ? [...result.unverified, ...past] : past };
  }
  const scrubber = new Scrubber();
  scrubber.learn([...secrets, ...manifests.map(({ body }) => body)]);
  return { problems: scrubber.all(result.problems), unverified: [] };
}
