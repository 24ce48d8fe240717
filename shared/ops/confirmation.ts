import type { AppRun } from '../apply/run.ts';
import type { App } from '../config/app.ts';
import type { Problem } from '../core/problem.ts';
import { idOf } from '../core/ref.ts';
import type { LargePrune } from '../core/result.ts';
import { dropsOf, largePruneIn, largePruneWarning, newDeletionsIn } from '../plan/large-prune.ts';
import type { Keep, Pruning } from '../plan/prune.ts';
import type { Desired, PlanContext } from '../plan/types.ts';
import type { Drop, InventoryEntry } from '../store/inventory.ts';
import type { SourceRequest } from './types.ts';

const WAITS = 'it is part of a large prune, which waits for a confirmation';
const WAITS_TOO = 'nothing is deleted while a large prune waits for a confirmation';

/** Says whether someone has confirmed the large prune with this digest. */
export type Confirmation = (digest: string) => boolean;

export function confirmationFor({ confirmedPrunes = [] }: SourceRequest, app: App): Confirmation {
  return (digest) =>
    confirmedPrunes === 'all' || confirmedPrunes.includes(digest) || app.confirmPrune === digest;
}

/** Records which objects a release drops. A rollback adds none, so what only the rollback drops never waits. */
export function noteDrops({ inventory, context }: AppRun, drops: ReadonlyMap<string, Drop>): void {
  for (const [id, entry] of inventory) {
    if (entry.dropped || (drops.has(id) && !context.policy.goesBack))
      inventory.amend(entry, { dropped: drops.get(id) });
  }
}

/** The large prune in a pruning, unless someone has confirmed it. */
export function unconfirmedIn(
  { inventory }: AppRun,
  pruning: Pruning,
  isConfirmed?: Confirmation,
): LargePrune | undefined {
  const large = largePruneIn(newDeletionsIn(pruning, inventory));
  return large && !isConfirmed?.(large.digest) ? large : undefined;
}

/** Gives the pruning to carry out. If it is large and not confirmed, it deletes nothing new, and the result asks. */
export function unlessUnconfirmed(run: AppRun, pruning: Pruning, isConfirmed?: Confirmation): Pruning {
  const { inventory, context, result } = run;
  const large = unconfirmedIn(run, pruning, isConfirmed);
  if (!large) return pruning;

  // A rollback does not ask. It deletes what it drops itself, and leaves what an earlier deploy dropped.
  const asks = !context.policy.goesBack;
  const listed = new Set(large.objects.map(idOf));
  const spared = new Map<string, Keep>();
  for (const entry of newDeletionsIn(pruning, inventory)) {
    const isListed = listed.has(idOf(entry));
    if (!asks && !isListed) continue;
    spared.set(idOf(entry), { entry, reason: isListed ? WAITS : WAITS_TOO, forNow: true });
    const waiting: InventoryEntry = {
      ...entry,
      dropped: entry.dropped && { ...entry.dropped, waiting: true },
    };
    if (asks && isListed) inventory.put(waiting);
  }
  if (asks) result.waitingPrune = large;
  return {
    ...pruning,
    removals: pruning.removals.filter(({ ref }) => !spared.has(idOf(ref))),
    keeps: [...pruning.keeps.filter(({ entry }) => !spared.has(idOf(entry))), ...spared.values()],
  };
}

/** A plan's warning, if the deploy's prune would be large. */
export function largePruneWarnings(
  inventory: PlanContext['inventory'],
  desired: Desired[],
  pruning: Pruning,
  isConfirmed: Confirmation,
): Problem[] {
  const drops = dropsOf(inventory, desired);
  const large = largePruneIn(
    newDeletionsIn(pruning, inventory).map((entry) => ({ ...entry, dropped: drops.get(idOf(entry)) })),
  );
  return large ? [largePruneWarning(large, isConfirmed(large.digest))] : [];
}
