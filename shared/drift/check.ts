import pLimit from 'p-limit';
import { contextFor, trespass } from '../deploy/context.ts';
import { finishPrune } from '../deploy/delete.ts';
import { withApp, type LockedRun } from '../deploy/locked.ts';
import { ailments } from '../deploy/skip.ts';
import type { Session } from '../deploy/types.ts';
import { Failure, problemsOf, type Problem } from '../object/problem.ts';
import { idOf } from '../object/ref.ts';
import { lockedApps } from '../release/lease.ts';
import { ownedBy } from '../release/ledger.ts';
import { listRecords, noSuchApp, readRecord, type RecordList } from '../release/records.ts';
import { currentRelease } from '../release/releases.ts';
import type { AppRecord } from '../release/types.ts';
import { inspect, type Inspection } from './inspect.ts';
import type { AppDrift, DriftRequest } from './types.ts';

const APPS_AT_ONCE = 16;
const BUSY = { outcome: 'unchecked', reason: 'it is locked or being deployed', busy: true } as const;

type RecordState = Omit<AppRecord, 'objects'>;
type Result = Pick<AppDrift, 'outcome'> & Partial<AppDrift>;

/** Compares each app with its current release, and heals where asked. One broken app stops no other. */
export async function checkDrift(session: Session, request: DriftRequest): Promise<AppDrift[]> {
  session.cluster.discover().catch(() => undefined);
  const [{ records, unreadable }, locked] = await Promise.all([
    recordsFor(session, request),
    lockedApps(session.system),
  ]);
  const drifts = await pLimit(APPS_AT_ONCE).map(records, async (record) => {
    // The schedule also prunes what was kept only for pods, so that this does not depend on cleanup being on.
    if (
      request.heal === 'settings' &&
      session.target &&
      record.objects.some(({ kept, pruning }) => kept && pruning)
    )
      await finishPrune(session, record.app);
    const verdict = withoutScan(record, request, locked.has(record.app));
    if (verdict) return driftOf(record, verdict);
    return checkApp(session, request, record).catch((error: unknown) =>
      driftOf(record, unreadApp(problemsOf(error, 'plan'))),
    );
  });
  return [...drifts, ...unreadable.map(({ app, problem }) => driftOf({ app }, unreadApp([problem])))];
}

async function recordsFor(
  session: Session,
  { only, apps = only?.map(({ app }) => app) }: DriftRequest,
): Promise<RecordList> {
  if (!apps) return listRecords(session.system, session.target);
  const list: RecordList = { records: [], unreadable: [] };
  for (const app of apps) {
    const record = await readRecord(session.system, app).catch((error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      list.unreadable.push({ app, problem: error.problems[0]! });
      return null;
    });
    if (record === null) continue;
    const refusal = record ? trespass(session, record, false) : noSuchApp(app);
    if (refusal) throw refusal;
    list.records.push(record!);
  }
  return list;
}

/** The result for an app that cannot or need not be scanned. */
function withoutScan(record: RecordState, { apps, only }: DriftRequest, locked: boolean): Result | undefined {
  const { hold, attempt, rollout, settings, current } = record;
  const unchecked = (reason: string): Result => ({ outcome: 'unchecked', reason });
  if (settings.drift === 'off' && !apps)
    return { outcome: 'skipped', reason: 'its settings say `drift: off`' };
  if (locked || (attempt?.outcome === 'pending' && (rollout?.wait?.deadline ?? 0) > Date.now())) return BUSY;
  if (hold?.kind === 'deleted')
    return current === undefined
      ? { outcome: 'skipped', reason: 'it is deleted' }
      : unchecked('its deletion has not finished');
  if (current === undefined) return unchecked('it has no release yet. Deploy it, or delete it');
  if (only?.some(({ app, release }) => app === record.app && release !== current))
    return unchecked(`it has moved on to release ${current}`);
  return undefined;
}

function reasonNotToHeal({ hold, rollout, restored }: RecordState): string | undefined {
  if (restored) return "the app's record was restored, and may be older than the cluster. Deploy it again";
  if (hold?.kind === 'suspended') return 'the app is suspended';
  // Healing would write the rest of the release without its waits and hooks.
  if (rollout?.mixed) return "the app's last deploy stopped part-way. Deploy it again, or roll it back";
  return undefined;
}

function isToBeHealed(record: RecordState, { heal }: DriftRequest): boolean {
  const wanted = heal === 'always' || (heal === 'settings' && record.settings.drift === 'heal');
  return wanted && !reasonNotToHeal(record);
}

async function checkApp(session: Session, request: DriftRequest, record: AppRecord): Promise<AppDrift> {
  const release = currentRelease(record)!;
  const context = contextFor(session, { name: record.app, ...record.settings }, ownedBy(record), 'drift');
  const [inspection, unhealthy] = await Promise.all([
    inspect(context, session.system, release, record),
    request.checkHealth && release.outcome === 'healthy' ? ailments(session, record) : [],
  ]);
  const found = inspection.findings.length > 0;
  const toHeal = isToBeHealed(record, request) && (found || record.objects.some((entry) => entry.heals));
  // A schedule also keeps the record fresh, so that the next scan has fewer suspects.
  const stale = inspection.cleared.some((entry) => entry.fields) || (unhealthy.length > 0 && record.settled);
  if (toHeal || (session.target && stale)) {
    return { ...(await underLock(session, request, record, unhealthy.length > 0)), unhealthy };
  }
  // No lock was held, so a deploy that began meanwhile would look like drift.
  const now = found ? await readRecord(session.system, record.app) : record;
  if (JSON.stringify(now?.attempt) !== JSON.stringify(record.attempt)) return driftOf(record, BUSY);
  return context.scrubber.all({ ...reportOf(record, inspection), unhealthy });
}

async function underLock(
  session: Session,
  request: DriftRequest,
  record: AppRecord,
  unhealthy: boolean,
): Promise<AppDrift> {
  let drift = driftOf(record, BUSY);
  const work = async (run: LockedRun): Promise<'applied'> => {
    const { ledger } = run;
    if (ledger.record.current !== record.current || withoutScan(ledger.record, request, false))
      return 'applied';
    run.context = { ...run.context, purpose: 'drift' };
    const inspection = await inspect(run.context, run.system, currentRelease(ledger.record)!, ledger.record);
    for (const entry of inspection.cleared) ledger.amend(entry, entry);
    if (unhealthy) delete ledger.record.settled;
    if (isToBeHealed(ledger.record, request)) {
      const drifted = new Set(inspection.findings.map(({ desired }) => desired.id));
      for (const [id, entry] of ledger.owned)
        if (entry.heals && !drifted.has(id)) ledger.amend(entry, { heals: undefined });
      const shown = request.only && new Set(request.only.flatMap(({ objects }) => objects));
      const { heal } = await import('./heal.ts');
      await heal(
        run,
        inspection.findings.filter(({ report }) => shown?.has(idOf(report.object)) ?? true),
        inspection.desired,
        request.heal === 'always',
      );
    }
    drift = run.context.scrubber.all(reportOf(ledger.record, inspection));
    return 'applied';
  };
  const { problems } = await withApp(session, { name: record.app, ifFree: true }, work);
  return problems.length > 0 ? driftOf(record, { outcome: 'failed', problems }) : drift;
}

function reportOf(record: RecordState, { findings, problems }: Inspection): AppDrift {
  const unhealed = reasonNotToHeal(record);
  const objects = findings.map(({ report }) => (unhealed ? { ...report, unhealed } : report));
  if (objects.some(({ healed }) => !healed))
    return driftOf(record, {
      outcome: 'drifted',
      objects,
      problems,
      unhealable: unhealed ? true : undefined,
    });
  if (problems.length > 0)
    return driftOf(record, {
      outcome: 'unchecked',
      reason: 'not every object could be checked',
      objects,
      problems,
    });
  return driftOf(record, { outcome: objects.length > 0 ? 'healed' : 'clean', objects });
}

function unreadApp(problems: Problem[]): Result {
  return { outcome: 'unchecked', reason: 'it could not be read', problems };
}

function driftOf(
  record: Pick<AppRecord, 'app' | 'current' | 'resumed' | 'restored'>,
  more: Result,
): AppDrift {
  return {
    app: record.app,
    release: record.current,
    needsDeploy: record.resumed ?? record.restored,
    objects: [],
    unhealthy: [],
    problems: [],
    ...more,
  };
}
