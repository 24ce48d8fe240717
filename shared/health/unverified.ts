// Objects that passed a wait with no evidence that they are healthy.
import { bareRef, nameOf } from '../object/ref.ts';
import type { ObjectRef } from '../object/types.ts';
import { count } from '../report/numbers.ts';
import type { Unverified } from './types.ts';

type Entry = ObjectRef & { unverified?: string; kept?: string; pruning?: true };

/** What the last wait could not verify, among the inventory entries that the app still renders. */
export function unverifiedIn(entries: Iterable<Entry>): Unverified[] {
  return [...entries].flatMap((entry) =>
    entry.unverified && !entry.kept && !entry.pruning
      ? { object: bareRef(entry), reason: entry.unverified }
      : [],
  );
}

export function describeUnverified({ object, reason }: Unverified): string {
  return `${nameOf(object)} is not verified: ${reason}.`;
}

export function countUnverified({ length }: Unverified[]): string {
  return `${count(length, 'object')} not verified`;
}
