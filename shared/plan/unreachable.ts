import { groupKind, idOf } from '../core/ref.ts';
import type { InventoryEntry } from '../store/inventory.ts';
import { kindsLeftUnserved } from './place.ts';
import type { Pruning } from './prune.ts';
import type { Desired } from './types.ts';

/** Keeps the objects that cannot be deleted, because this deploy first leaves their CRD with no served version. */
export function keepUnreachable(pruning: Pruning, dropped: InventoryEntry[], desired: Desired[]): void {
  if (pruning.removals.length === 0) return;
  const unserved = kindsLeftUnserved(desired.map(({ body }) => body));
  const ids = new Set(
    pruning.removals.filter(({ ref }) => unserved.has(groupKind(ref))).map(({ ref }) => idOf(ref)),
  );
  const reason = 'its CRD stops serving every version, so it cannot be deleted until one is served again';
  pruning.removals = pruning.removals.filter(({ ref }) => !ids.has(idOf(ref)));
  for (const entry of dropped) if (ids.has(idOf(entry))) pruning.keeps.push({ entry, reason, forNow: true });
}
