import { idOf } from '../object/ref.ts';
import type { ObjectRef } from '../object/types.ts';
import type { RecordFile } from './records.ts';
import type { AppRecord, Owned } from './types.ts';

export function ownedBy(record: AppRecord | undefined): Map<string, Owned> {
  return new Map(record?.objects.map((entry) => [idOf(entry), entry]));
}

/** An app's record while a run works on it. Changes stay in memory until `save`. */
export class Ledger {
  readonly record: Omit<AppRecord, 'objects'>;
  readonly owned: Map<string, Owned>;
  /** Whether the cluster has the record. */
  stored: boolean;
  readonly #file: RecordFile;
  #saving: Promise<unknown> = Promise.resolve();

  constructor(file: RecordFile, record: AppRecord, stored: boolean) {
    const { objects, ...rest } = record;
    this.#file = file;
    this.record = rest;
    this.owned = ownedBy(record);
    this.stored = stored;
  }

  /** Sets an object's entry. That the object was inherited is never forgotten, nor what is known of a Secret. */
  set(entry: Owned): void {
    const id = idOf(entry);
    const old = this.owned.get(id);
    const { provenance, pvcs } = old ?? {};
    const next = { ...(provenance && { provenance }), ...(pvcs && { pvcs }), ...entry };
    this.owned.set(id, old?.inherited ? { ...next, inherited: true } : next);
  }

  amend(ref: ObjectRef, changes: Partial<Owned>): void {
    const id = idOf(ref);
    this.owned.set(id, { ...(this.owned.get(id) ?? ref), ...changes });
  }

  save(): Promise<void> {
    const write = async (): Promise<void> => {
      await this.#file.write({ ...this.record, objects: [...this.owned.values()] });
      this.stored = true;
    };
    const saved = this.#saving.then(write);
    this.#saving = saved.catch(() => undefined);
    return saved;
  }

  async remove(): Promise<void> {
    await this.#file.remove();
    this.stored = false;
  }
}
