import { awaitEarlierHook, runHooks } from '../apply/hooks.ts';
import { notePruning } from '../apply/remove.ts';
import { Failure, type Problem } from '../object/problem.ts';
import type { HookPhase } from '../object/traits.ts';
import type { ObjectRef } from '../object/types.ts';
import { runsOf, type HookRun } from '../plan/hooks.ts';
import { planPruning } from '../plan/prune.ts';
import { straysAfterRestore } from '../plan/strays.ts';
import { ownedBy } from '../release/ledger.ts';
import { readRecord } from '../release/records.ts';
import { currentRelease, deleteReleases, readRelease } from '../release/releases.ts';
import { DELETION, type Owned } from '../release/types.ts';
import { throwawayKey } from '../release/key.ts';
import { traitsOf } from '../render/marks.ts';
import { contextFor } from './context.ts';
import { redraft } from './draft.ts';
import { withApp, type LockedRun } from './locked.ts';
import { prune } from './pruning.ts';
import { timestamp } from './result.ts';
import type { AppResult, Outcome, Session } from './types.ts';

export interface DeleteRequest {
  app: string;
  /** Forget the app, and leave it running. */
  orphan?: boolean;
  noWait?: boolean;
  timeoutMs?: number;
}

export function deleteApp(
  session: Session,
  { app: name, orphan, noWait, timeoutMs }: DeleteRequest,
): Promise<AppResult> {
  return withApp(session, { name, timeoutMs }, (run) =>
    orphan ? forget(run) : destroy(run, 'none', noWait),
  );
}

/** Deletes all of an app but its data. The record stays, to hold the app and to list what was kept. */
export async function destroy(run: LockedRun, revision: string, noWait = false): Promise<Outcome> {
  const { ledger } = run;
  const { record } = ledger;
  const runs = await deleteHooks(run);
  const resumed = record.attempt?.outcome === 'pending' && record.rollout?.release === DELETION;
  run.resumedWait = resumed ? record.rollout?.wait : undefined;
  if (resumed) run.result.changes = record.attempt?.done ?? [];
  if (record.rollout?.release !== DELETION) {
    const { runningHook, mixed } = record.rollout ?? {};
    record.rollout = {
      release: DELETION,
      mixed,
      runningHook: runningHook && { ...runningHook, name: undefined },
    };
  }
  run.attempt = { revision };
  const hooks = (phase: HookPhase): HookRun[] => runs.filter((one) => one.phase === phase);
  await awaitEarlierHook(run);
  await runHooks(run, hooks('pre-delete'));

  if (record.hold?.kind !== 'deleted') record.hold = { kind: 'deleted', by: run.actor, at: timestamp() };
  delete record.installed;
  delete record.settled;
  const strays = await straysAfterRestore(run.context, [], record.restored === true);
  for (const entry of strays.entries) ledger.set(entry);
  run.result.warnings.push(...strays.warnings);
  const later = new Set(hooks('post-delete').map(({ hook }) => hook.id));
  const entries = [...ledger.owned]
    .filter(([id, entry]) => !entry.shared && !later.has(id))
    .map(([, entry]) => entry);
  const pruning = await planPruning(run.context, entries, 'delete');
  // An app that is still to take objects over must learn which install hooks have run for them.
  if (!pruning.keeps.some(({ forNow }) => forNow)) delete record.installHooksDone;
  await prune(run, pruning, noWait && later.size === 0 ? 'briefly' : 'to-the-end');
  await runHooks(run, hooks('post-delete'));
  delete record.current;
  delete record.rollout;
  return 'deleted';
}

async function deleteHooks({ ledger, system, context, result }: LockedRun): Promise<HookRun[]> {
  const current = currentRelease(ledger.record);
  if (!current || ![...ledger.owned.values()].some(({ hook }) => hook)) return [];
  try {
    const { manifests, secrets } = await readRelease(system, ledger.record.app, current);
    const wanted = manifests.filter(({ body }) =>
      traitsOf(body).hook?.runs.some(({ phase }) => phase.endsWith('-delete')),
    );
    return runsOf(
      await redraft(context, { manifests: wanted, secrets }, async () => throwawayKey()),
      'upgrade',
    );
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const remedy = 'Deploy the app again first, or forget it with --orphan.';
    result.problems.push({
      step: 'hook',
      cause: 'its hooks may include some for deletion, and cannot be read',
      remedy,
    });
    throw error;
  }
}

async function forget({ ledger, system, result }: LockedRun): Promise<Outcome> {
  const { app, releases } = ledger.record;
  await deleteReleases(system, app, releases);
  await ledger.remove();
  result.notes.push(
    `Its objects keep running. An app named ${app} takes them back by their marks, and any other can adopt them.`,
  );
  return 'deleted';
}

/** Goes on with the deletions that an app's record shows as started. It waits for nothing. */
export async function finishPrune(
  session: Session,
  app: string,
  { dryRun }: { dryRun?: boolean } = {},
): Promise<{ deleted: ObjectRef[]; problems: Problem[]; busy: boolean; notes?: string[] }> {
  const started = (owned: ReadonlyMap<string, Owned>): Owned[] =>
    [...owned.values()].filter(({ pruning }) => pruning);
  if (dryRun) {
    const record = await readRecord(session.system, app);
    if (!record) return { deleted: [], problems: [], busy: false };
    const context = contextFor(session, { name: app, ...record.settings }, ownedBy(record), 'preview');
    const { removals } = await planPruning(context, started(context.owned), 'finish');
    return {
      deleted: removals.filter(({ terminating }) => !terminating).map(({ ref }) => ref),
      problems: [],
      busy: false,
    };
  }
  const { changes, problems, outcome, notes } = await withApp(
    session,
    { name: app, ifFree: true },
    async (run) => {
      const pruning = await planPruning(run.context, started(run.ledger.owned), 'finish');
      // Someone who suspends an app wants it left alone.
      if (run.ledger.record.hold?.kind === 'suspended')
        notePruning(run, { ...pruning, removals: [], keeps: [] });
      else await prune(run, pruning, 'never');
      return 'applied';
    },
  );
  const deleted = changes.filter(({ action }) => action === 'prune').map(({ object }) => object);
  return { deleted, problems, busy: outcome === 'pending', notes };
}
