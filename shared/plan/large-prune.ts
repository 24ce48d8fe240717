import { hash } from 'node:crypto';
import { count } from '../core/numbers.ts';
import type { Problem } from '../core/problem.ts';
import { bareRef, idOf } from '../core/ref.ts';
import type { LargePrune } from '../core/result.ts';
import type { Drop, InventoryEntry } from '../store/inventory.ts';
import type { Pruning } from './prune.ts';

// A prune of ten or more objects and over half of the app is more often a mistake than not, so it needs a confirmation.

const FEWEST_OBJECTS = 10;

/** The end of a generated name: Kustomize's hash, or a hexadecimal one as charts use. */
export const NAME_HASH = /-(?:[2456789bcdfghkmt]{10}|[0-9a-f]{6,64})$/;

/**
 * Describes each recorded object that is no longer rendered, by `idOf`. The first deploy that drops an object
 * decides. After it the record also lists that deploy's new objects, and the same prune would look smaller.
 */
export function dropsOf(
  inventory: ReadonlyMap<string, InventoryEntry>,
  rendered: { id: string }[],
): Map<string, Drop> {
  const ids = new Set(rendered.map(({ id }) => id));
  const dropped = [...inventory].filter(([id, { shared }]) => !ids.has(id) && !shared);
  if (dropped.length === 0) return new Map();

  const isInApp = (entry: InventoryEntry | undefined): boolean =>
    entry?.uid !== undefined && !(entry.shared || entry.hook || entry.pruning || entry.kept || entry.dropped);
  const appSize = [...inventory.values()].filter(isInApp).length;
  const successors = Map.groupBy(ids, withoutHash);
  const newlyDropped = Map.groupBy(
    dropped.filter(([, entry]) => !entry.dropped),
    ([id]) => withoutHash(id),
  );
  return new Map(
    dropped.map(([id, entry]): [string, Drop] => {
      const stem = withoutHash(id);
      const others = (stem && successors.get(stem)) || [];
      // Names such as tenant-100001 only look generated. A real hash gives way to exactly one new name.
      const replaced = entry.dropped
        ? entry.dropped.replaced && others.length > 0
        : newlyDropped.get(stem)!.length === 1 && others.some((other) => !isInApp(inventory.get(other)));
      return [id, { appSize: entry.dropped?.appSize ?? appSize, replaced: replaced || undefined }];
    }),
  );
}

/** What a pruning would delete, now or once no pod uses it. A deletion that was decided before is left out. */
export function newDeletionsIn(
  { removals, keeps }: Pruning,
  inventory: ReadonlyMap<string, InventoryEntry>,
): InventoryEntry[] {
  return [
    ...removals.flatMap(({ ref, uid, terminating }) =>
      terminating ? [] : { ...inventory.get(idOf(ref)), ...ref, uid },
    ),
    ...keeps.flatMap(({ entry, deferred }) => (deferred ? { ...entry, ...inventory.get(idOf(entry)) } : [])),
  ].filter(({ pruning }) => !pruning);
}

/** The large prune that these deletions amount to, if they do. Only entries that have `dropped` count. */
export function largePruneIn(deletions: InventoryEntry[]): LargePrune | undefined {
  const counted = deletions.filter(({ dropped }) => dropped && !dropped.replaced);
  const isLarge =
    counted.length >= FEWEST_OBJECTS && counted.some(({ dropped }) => counted.length * 2 > dropped!.appSize);
  return isLarge ? listOf(counted) : undefined;
}

/** The large prune that an app's last deploy left waiting. */
export function waitingPruneOf(objects: InventoryEntry[]): LargePrune | undefined {
  const waiting = objects.filter(({ dropped }) => dropped?.waiting);
  return waiting.length > 0 ? listOf(waiting) : undefined;
}

/** What a plan says of a large prune. */
export function largePruneWarning({ objects, digest }: LargePrune, confirmed: boolean): Problem {
  const what = `this would prune ${count(objects.length, 'object')}, which is over half of the app`;
  if (confirmed) return { step: 'prune', cause: `${what}, and confirmPrune confirms that` };
  return {
    step: 'prune',
    cause: `${what}, so the deploy will apply the rest, delete nothing, and ask for a confirmation`,
    remedy: `To confirm in advance, set confirmPrune: ${digest} on the app in pilotboat.yaml.`,
  };
}

/** The error of an app whose prune waits. `quickWay` is how the reader can confirm without editing a file. */
export function confirmationRequest(
  app: string,
  { objects, digest }: LargePrune,
  quickWay?: string,
): Problem {
  const inFile = `set confirmPrune: ${digest} on the app in pilotboat.yaml`;
  return {
    step: 'prune',
    cause: `the source no longer has ${count(objects.length, 'object')} of ${app}, which is over half of the app, so nothing was deleted`,
    remedy: `If that is a mistake, put them back. To delete them, ${quickWay ? `${quickWay}, or ` : ''}${inFile}.`,
  };
}

function listOf(objects: InventoryEntry[]): LargePrune {
  const lines = objects.map((object) => `${idOf(object)} ${object.uid}`).sort();
  // The leading letter keeps YAML from reading the digest as a number.
  return { objects: objects.map(bareRef), digest: `d${hash('sha256', lines.join('\n')).slice(0, 15)}` };
}

function withoutHash(id: string): string | undefined {
  return NAME_HASH.test(id) ? id.replace(NAME_HASH, '') : undefined;
}
