import { Failure, type Problem } from '../core/problem.ts';
import { bareRef, nameOf } from '../core/ref.ts';
import { pruningChanges } from '../plan/plan.ts';
import type { Pruning } from '../plan/prune.ts';
import type { InventoryEntry } from '../store/inventory.ts';
import { notePruning, Remover } from './remove.ts';
import { timed, type AppRun } from './run.ts';
import { deadlineFor, stillTerminating } from './waits.ts';

/** With no wait asked for, a controller still gets this long to finish with its resources before it goes. */
const BRIEFLY_MS = 10_000;
const NAMED = 20;

/**
 * How long to wait: `to-the-end` for everything to go, `for-order` only where the order of deletion needs it,
 * `briefly` the same but leaving the rest to cleanup, and `never`.
 */
export type Patience = 'to-the-end' | 'for-order' | 'briefly' | 'never';

/** Carries out a pruning, and puts it in the result. */
export async function prune(run: AppRun, pruning: Pruning, patience: Patience): Promise<void> {
  const { result } = run;
  notePruning(run, pruning);
  result.warnings = result.warnings.concat(pruning.forgotten.flatMap(strandedPods));
  if (pruning.removals.length > 0) await run.record.save();
  const patient = patience === 'to-the-end' || patience === 'for-order';
  let deadline: number | undefined;
  const remover = new Remover(
    run,
    () =>
      (deadline ??= patient
        ? deadlineFor(run, 'prune')
        : patience === 'briefly'
          ? Date.now() + BRIEFLY_MS
          : 0),
  );
  const left = await timed(run, 'prune', async () => {
    const blockers = await remover.remove(pruning.removals);
    return patience === 'to-the-end' && blockers.length === 0 ? remover.settle() : blockers;
  }).finally(() => {
    result.changes = result.changes.concat(pruningChanges({ ...pruning, removals: remover.deleted }));
  });

  const problems = left.map((live) => stillTerminating(live, 'prune'));
  if (problems.length > 0 && patient) throw new Failure(problems);
  result.warnings = result.warnings.concat(problems);
  if (problems.length > 0) result.notes.push('Once that has gone, the next cleanup deletes the rest.');
  const lingering = remover.terminating.filter(({ terminating }) => terminating).slice(0, NAMED);
  result.notes.push(
    ...lingering.map(({ ref }) => `${nameOf(ref)} was deleted earlier, and is still terminating.`),
  );
}

/** A StatefulSet whose storage grows is deleted from around its pods, and a deploy can die before it is back. */
function strandedPods(gone: InventoryEntry): Problem[] {
  if (gone.kind !== 'StatefulSet' || gone.replicas === undefined) return [];
  const cause = 'a deploy died while making it anew, so its pods may still run with no controller';
  return [{ step: 'prune', object: bareRef(gone), cause, remedy: 'Delete them by hand.' }];
}
