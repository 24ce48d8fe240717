import { randomUUID } from 'node:crypto';
import { hasStatus } from '../cluster/errors.ts';
import { cloneJson, valueAt } from '../object/json.ts';
import { APP_LABEL, OWNER_ANNOTATION } from '../object/names.ts';
import { Failure, problemAt } from '../object/problem.ts';
import { nameOf } from '../object/ref.ts';
import type { KubeObject } from '../object/types.ts';
import { markFor } from '../plan/claims.ts';
import { dataHeldBy } from '../plan/data.ts';
import { nameOfRun, type HookRun } from '../plan/hooks.ts';
import { isOwed } from '../plan/install-hooks.ts';
import { deletesItself } from '../plan/judge.ts';
import { applyManifest } from '../plan/nulls.ts';
import { inOrder, rankOf, runsOnce } from '../plan/order.ts';
import { standingOf } from '../plan/ownership.ts';
import { guarded } from '../plan/preconditions.ts';
import { rejectionOf } from '../plan/rejection.ts';
import { isVerdict } from '../plan/trial.ts';
import type { Desired } from '../plan/work.ts';
import { create } from './create.ts';
import { Unhealthy, type Run } from './run.ts';
import { recordProvenance, saveValues } from './secrets.ts';
import { awaitHealthy, deadlineFor, requireGone } from './waits.ts';

const RUN_ANNOTATION = 'pilotboat.dev/run';

/** Runs hooks one after another, skipping those that are done. Gives how many it ran. */
export async function runHooks(run: Run, runs: HookRun[]): Promise<number> {
  const { hooksDone = [] } = run.ledger.record.rollout!;
  const ordered = inOrder(runs, ({ hook }) => ({ wave: hook.traits.wave, level: rankOf(hook.ref) })).flatMap(
    (group) => group.toSorted((a, b) => (a.hook.ref.name < b.hook.ref.name ? -1 : 1)),
  );
  const owed = ordered.filter(
    (one) =>
      !hooksDone.includes(nameOfRun(one.phase, one.hook.ref)) &&
      isOwed(one, run.ledger.record.installHooksDone),
  );
  const asFailure =
    (hook: Desired) =>
    (error: unknown): never => {
      throw isVerdict(error) ? new Failure(rejectionOf(hook, error, 'hook')) : error;
    };
  for (const one of owed) await runHook(run, one).catch(asFailure(one.hook));
  // Only now, because a hook's Job may need an earlier hook's ServiceAccount.
  for (const { hook } of ordered.toReversed())
    await tidy(run, hook, hook.traits.hook!.deleteOnSuccess).catch(asFailure(hook));
  return owed.length;
}

/** Lets a hook that an earlier release started come to its end, whatever that is. */
export async function awaitEarlierHook(run: Run): Promise<void> {
  const rollout = run.ledger.record.rollout!;
  const { name, object: ref, run: id, deadline, install } = rollout.runningHook ?? {};
  if (!ref || name) return;
  const resource = (await run.cluster.discover()).find(ref);
  const body = resource && (await run.cluster.get(resource, ref));
  if (body && body.metadata.annotations?.[RUN_ANNOTATION] === id) {
    await awaitHealthy(run, [{ ref, body }], deadline!, 'hook').then(
      () => noteInstalled(run, install),
      (error: unknown) => {
        if (!(error instanceof Unhealthy)) throw error;
      },
    );
  }
  delete rollout.runningHook;
}

/** Makes the object of a hook that another app hands over this app's, whether or not the hook runs again. */
export async function takeOverHook({ cluster, ledger }: Run, hook: Desired): Promise<void> {
  const { app } = ledger.record;
  const metadata = {
    uid: ledger.owned.get(hook.id)?.uid,
    labels: { [APP_LABEL]: app },
    annotations: { [OWNER_ANNOTATION]: markFor(app, hook.ref) },
  };
  await cluster.patch(hook.resource, hook.ref, { metadata }, { metadataOnly: true }).catch(unlessGone);
}

function unlessGone(error: unknown): void {
  if (!hasStatus(error, 404)) throw error;
}

function noteInstalled({ ledger: { record } }: Run, name: string | undefined): void {
  if (name) record.installHooksDone = [...new Set(record.installHooksDone).add(name)];
}

async function runHook(run: Run, one: HookRun): Promise<void> {
  const { ledger } = run;
  const { hook, phase } = one;
  const rollout = ledger.record.rollout!;
  const name = nameOfRun(phase, hook.ref);
  const install = one.installs ? name : undefined;
  const deadline = deadlineFor(run, name);
  const id = rollout.runningHook?.name === name ? rollout.runningHook.run : randomUUID().slice(0, 8);
  rollout.runningHook = { name, object: hook.ref, run: id, deadline, install };
  if (!ledger.owned.has(hook.id)) ledger.set({ ...hook.ref, hook: true });
  await ledger.save();

  run.progress('hook', `running the ${phase} hook ${nameOf(hook.ref)}`);
  const body = await start(run, hook, id);
  try {
    await awaitHealthy(run, [{ ref: hook.ref, origin: hook.origin, body }], deadline, 'hook');
  } catch (error) {
    // A hook that failed runs anew on the next try. One that is only slow is waited for again.
    if (error instanceof Unhealthy && error.failed.length > 0) {
      delete rollout.runningHook;
      delete rollout.wait;
      await tidy(run, hook, hook.traits.hook!.deleteOnFailure);
    }
    throw error;
  }
  delete rollout.runningHook;
  (rollout.hooksDone ??= []).push(name);
  noteInstalled(run, install);
  await ledger.save();
  run.result.notes.push(`Ran the ${phase} hook ${nameOf(hook.ref)}.`);
}

/** Creates the hook's object for this run, unless an earlier try did. */
async function start(run: Run, hook: Desired, id: string): Promise<KubeObject> {
  const { cluster, ledger } = run;
  const body = cloneJson(hook.body);
  body.metadata.annotations![RUN_ANNOTATION] = id;
  // It must not delete itself before its result is recorded, or a retry could not tell that it ran.
  if (deletesItself(hook)) Reflect.deleteProperty(body.spec as object, 'ttlSecondsAfterFinished');

  const live = await cluster.get(hook.resource, hook.ref, { metadataOnly: true });
  if (live?.metadata.annotations?.[RUN_ANNOTATION] === id) return body;
  const standing = live && (await standingOf(run.context, hook, live));
  if (standing?.kind === 'foreign') throw new Failure(standing.problem);
  // The name is also that of one of the app's ordinary objects, which is not the hook's to touch.
  if (live && !ledger.owned.get(hook.id)?.hook) return body;
  const kept = live && (await whyKept(run, hook, live));
  // Writing over a Job or Pod that has finished would not run it, and would still look like success.
  if (kept && runsOnce(hook.ref)) {
    const cause = `it cannot run again, because its last run cannot be deleted: ${kept}`;
    throw new Failure(problemAt(hook, { step: 'hook', cause }));
  }
  if (live) await saveValues(run, hook.ref, body);
  recordProvenance(run, hook);
  if (live && kept) {
    await applyManifest(cluster, hook.resource, guarded(body, { uid: live.metadata.uid }));
    return body;
  }
  if (live) {
    await cluster.delete(hook.resource, hook.ref, { uid: live.metadata.uid! });
    const { wait } = ledger.record.rollout!;
    await requireGone(run, hook.ref, live.metadata.uid!, 'hook');
    ledger.record.rollout!.wait = wait;
  }
  ledger.amend(hook.ref, { uid: (await create(run, hook, body)).live?.metadata.uid });
  return body;
}

async function tidy(run: Run, hook: Desired, deleteIt: boolean): Promise<void> {
  const { cluster } = run;
  if (!run.ledger.owned.get(hook.id)?.hook || !(deleteIt || deletesItself(hook))) return;
  const live = await cluster.get(hook.resource, hook.ref, { metadataOnly: true });
  if (
    !live?.metadata.annotations?.[RUN_ANNOTATION] ||
    (await standingOf(run.context, hook, live)).kind !== 'ours'
  )
    return;
  const uid = live.metadata.uid!;
  if (deleteIt && !(await whyKept(run, hook, live))) {
    await saveValues(run, hook.ref);
    await cluster.delete(hook.resource, hook.ref, { uid });
  } else if (deletesItself(hook)) {
    const spec = { ttlSecondsAfterFinished: valueAt(hook.body, 'spec', 'ttlSecondsAfterFinished') };
    await cluster
      .patch(hook.resource, hook.ref, { metadata: { uid }, spec }, { metadataOnly: true })
      .catch(unlessGone);
  }
}

/** Why a hook's object may not be deleted, if it may not. */
async function whyKept({ cluster }: Run, hook: Desired, live: KubeObject): Promise<string | undefined> {
  if (hook.traits.disposable) return undefined;
  return (await dataHeldBy(cluster, [live])).get(live.metadata.uid!)?.reason;
}
