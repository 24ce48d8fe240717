// Objects that passed a wait with no evidence that they are healthy.
import { count } from '../core/numbers.ts';
import { bareRef, nameOf } from '../core/ref.ts';
import type { Unverified } from '../core/result.ts';
import type { ObjectRef } from '../core/types.ts';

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
