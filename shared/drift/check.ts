import pLimit from 'p-limit';
import { contextFor, trespass } from '../deploy/context.ts';
import { finishPrune } from '../deploy/delete.ts';
import { withApp, type LockedRun } from '../deploy/locked.ts';
import { ailments } from '../deploy/skip.ts';
import type { Session } from '../deploy/types.ts';
import { problemsOf } from '../object/problem.ts';
import { idOf } from '../object/ref.ts';
import { lockedApps } from '../release/lease.ts';
import { ownedBy } from '../release/ledger.ts';
import { listRecords, noSuchApp, readRecord, type RecordList } from '../release/records.ts';
import { currentRelease } from '../release/releases.ts';
import type { AppRecord } from '../release/types.ts';
import { inspect, type Inspection } from './inspect.ts';
import type { AppDrift, DriftRequest } from './types.ts';

const APPS_AT_ONCE = 16;
const BUSY = 'it is being deployed';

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
    const reason = locked.has(record.app) ? BUSY : reasonToSkip(record, request);
    if (reason) return driftOf(record, { outcome: 'skipped', reason });
    return checkApp(session, request, record).catch((error: unknown) =>
      driftOf(record, { outcome: 'failed', problems: problemsOf(error, 'plan') }),
    );
  });
  return [
    ...drifts,
    ...unreadable.map(({ app, problem }) => driftOf({ app }, { outcome: 'failed', problems: [problem] })),
  ];
}

async function recordsFor(
  session: Session,
  { only, apps = only?.map(({ app }) => app) }: DriftRequest,
): Promise<RecordList> {
  if (!apps) return listRecords(session.system, session.target);
  const read = async (app: string): Promise<AppRecord> => {
    const record = await readRecord(session.system, app);
    const refusal = record ? trespass(session, record, false) : noSuchApp(app);
    if (refusal) throw refusal;
    return record!;
  };
  return { records: await Promise.all(apps.map(read)), unreadable: [] };
}

function reasonToSkip(record: Omit<AppRecord, 'objects'>, { apps, only }: DriftRequest): string | undefined {
  const { hold, attempt, rollout, settings, current } = record;
  if (hold && hold.kind !== 'rollback') return `it is ${hold.kind}`;
  if (settings.drift === 'off' && !apps) return 'its settings say `drift: off`';
  if (attempt?.outcome === 'pending' && (rollout?.wait?.deadline ?? 0) > Date.now()) return BUSY;
  if (rollout?.mixed) return 'its last deploy stopped part-way, so it matches no release. Deploy it again';
  if (current === undefined) return 'it has no release yet';
  if (only?.some(({ app, release }) => app === record.app && release !== current))
    return `it has moved on to release ${current}`;
  return undefined;
}

async function checkApp(session: Session, request: DriftRequest, record: AppRecord): Promise<AppDrift> {
  const release = currentRelease(record)!;
  const context = contextFor(session, { name: record.app, ...record.settings }, ownedBy(record), 'drift');
  const [inspection, unhealthy] = await Promise.all([
    inspect(context, session.system, release),
    request.checkHealth && release.outcome === 'healthy' ? ailments(session, record) : [],
  ]);
  const heals =
    request.heal === 'always' || (request.heal === 'settings' && record.settings.drift === 'heal');
  const found = inspection.findings.length > 0;
  const toHeal = heals && (found || record.objects.some((entry) => entry.heals));
  // A schedule also keeps the record fresh, so that the next scan has fewer suspects.
  const stale = inspection.cleared.some((entry) => entry.fields) || (unhealthy.length > 0 && record.settled);
  if (toHeal || (session.target && stale)) {
    return { ...(await underLock(session, request, record, heals, unhealthy.length > 0)), unhealthy };
  }
  // No lock was held, so a deploy that began meanwhile would look like drift.
  const now = found ? await readRecord(session.system, record.app) : record;
  if (JSON.stringify(now?.attempt) !== JSON.stringify(record.attempt))
    return driftOf(record, { outcome: 'skipped', reason: BUSY });
  return context.scrubber.all({ ...reportOf(record, inspection), unhealthy });
}

async function underLock(
  session: Session,
  request: DriftRequest,
  record: AppRecord,
  heals: boolean,
  unhealthy: boolean,
): Promise<AppDrift> {
  let drift = driftOf(record, { outcome: 'skipped', reason: BUSY });
  const work = async (run: LockedRun): Promise<'applied'> => {
    const { ledger } = run;
    if (ledger.record.current !== record.current || reasonToSkip(ledger.record, request)) return 'applied';
    run.context = { ...run.context, purpose: 'drift' };
    const inspection = await inspect(run.context, run.system, currentRelease(ledger.record)!);
    for (const entry of inspection.cleared) ledger.amend(entry, entry);
    if (unhealthy) delete ledger.record.settled;
    if (heals) {
      const drifted = new Set(inspection.findings.map(({ desired }) => desired.id));
      for (const [id, entry] of ledger.owned)
        if (entry.heals && !drifted.has(id)) ledger.amend(entry, { heals: undefined });
      const shown = request.only && new Set(request.only.flatMap(({ objects }) => objects));
      const { heal } = await import('./heal.ts');
      await heal(
        run,
        inspection.findings.filter(({ report }) => shown?.has(idOf(report.object)) ?? true),
        inspection.desired,
      );
    }
    drift = run.context.scrubber.all(reportOf(record, inspection));
    return 'applied';
  };
  const { problems } = await withApp(session, { name: record.app, ifFree: true }, work);
  return problems.length > 0 ? driftOf(record, { outcome: 'failed', problems }) : drift;
}

function reportOf(record: AppRecord, { findings, problems }: Inspection): AppDrift {
  const objects = findings.map(({ report }) => report);
  const state = objects.length === 0 ? 'clean' : objects.every(({ healed }) => healed) ? 'healed' : 'drifted';
  return driftOf(record, { outcome: problems.length > 0 ? 'failed' : state, objects, problems });
}

function driftOf(
  record: Pick<AppRecord, 'app' | 'current' | 'resumed'>,
  more: Pick<AppDrift, 'outcome'> & Partial<AppDrift>,
): AppDrift {
  return {
    app: record.app,
    release: record.current,
    needsDeploy: record.resumed,
    objects: [],
    unhealthy: [],
    problems: [],
    ...more,
  };
}
