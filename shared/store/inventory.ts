import { idOf } from '../core/ref.ts';
import type { ObjectRef, Provenance } from '../core/types.ts';

/** An object that an app owns, or was about to create. */
export interface InventoryEntry extends ObjectRef {
  uid?: string;
  /** What we last wrote, hashed. Absent while a write is intended but not known to be done. */
  wrote?: string;
  /** Our `managedFields` entry after that write, hashed, and the `resourceVersion` it left. */
  fields?: string;
  version?: string;
  /** It was adopted or handed over, so neither undo nor rollback deletes it. */
  inherited?: true;
  /** Created for the app but shared, like its namespace. It is never deleted. */
  shared?: true;
  hook?: true;
  /** It holds decrypted or looked-up values, so no diff shows what it was. */
  sensitive?: true;
  /** Of a Secret's live values. Absent if it is not known. */
  provenance?: Provenance;
  /** The PVCs of the workloads that have used this Secret. `#` stands for a StatefulSet pod's ordinal. */
  pvcs?: string[];
  /** A Job that was seen to complete, and then deletes itself. */
  finished?: true;
  /** Why the last wait had no evidence that it is healthy. */
  unverified?: string;
  /** Why it stays although the app no longer renders it. */
  kept?: string;
  /** The app no longer renders it. */
  dropped?: Drop;
  /** Its deletion has been decided, and started unless it is `kept` for now. Cleanup may finish it. */
  pruning?: true;
  /** The replicas of a workload that is being recreated, in case we die while it is absent. */
  replicas?: number;
  /** A hash of fields that others added and a scan found to be no drift, such as defaults after a restore. */
  harmless?: string;
  /** In how many scans in a row each field had to be healed. */
  heals?: Record<string, number>;
}

/** What the rule on large prunes must remember of an object that is no longer rendered. */
export interface Drop {
  /** How many objects the app had before the deploy that dropped it. */
  appSize: number;
  /** It is generated, and another object with a new hash in its name took its place. */
  replaced?: true;
  /** It is on the list of a large prune that waits for a confirmation. */
  waiting?: true;
}

/** An app's inventory by `idOf`, as a run changes it. */
export class Inventory extends Map<string, InventoryEntry> {
  /** Replaces an object's entry. That it was inherited is never forgotten, nor what is known of a Secret. */
  put(entry: InventoryEntry): void {
    const id = idOf(entry);
    const { inherited, provenance, pvcs } = this.get(id) ?? {};
    this.set(id, {
      ...(provenance && { provenance }),
      ...(pvcs && { pvcs }),
      ...entry,
      ...(inherited && { inherited }),
    });
  }

  amend(ref: ObjectRef, changes: Partial<InventoryEntry>): void {
    const id = idOf(ref);
    this.set(id, { ...(this.get(id) ?? ref), ...changes });
  }

  /** Goes back to an earlier entry, or to none. */
  revert(id: string, earlier: InventoryEntry | undefined): void {
    if (earlier) this.set(id, earlier);
    else this.delete(id);
  }
}

export function inventoryOf(record: { objects: InventoryEntry[] } | undefined): Inventory {
  return new Inventory(record?.objects.map((entry) => [idOf(entry), entry]));
}

/** Whether the entry is one of the app's ordinary, current objects. */
export function isCurrent({ hook, shared, kept, pruning }: InventoryEntry): boolean {
  return !hook && !shared && !kept && !pruning;
}
