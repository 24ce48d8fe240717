import { isDeepStrictEqual } from 'node:util';
import type { FieldPath, KubeObject, ManagedFieldsEntry } from '../../core/types.ts';
import type { Difference } from '../../kube/ssa/diff.ts';
import { covers, memberAt, membersOf, ownedFields, ownersAt, type Member } from '../../kube/ssa/fieldset.ts';
import { isByHand, otherEntries } from '../../kube/ssa/managers.ts';
import { watchedIn } from '../../kube/ssa/watched.ts';
import type { DriftedField } from './types.ts';

/** Who made one difference between a live object and its release. */
export interface Authorship extends Pick<DriftedField, 'manager' | 'time'> {
  /** The smallest field that holds the difference and can be written alone, such as a Role's whole `rules`. */
  member?: Member;
  /** A program added it to a watched field, so it is removed only on request. */
  addedByProgram: boolean;
}

export function authorshipOf(live: KubeObject, difference: Difference): Authorship {
  const { at } = difference;
  const member = memberHolding(live, at);
  const others = ownersAt(live, at, otherEntries(live));
  // A list item was added by whoever owns the item itself, not by those who have since written into it.
  const direct = others.filter((entry) => membersOf(entry).some((one) => isDeepStrictEqual(one, member)));
  // With no other owner, a field that is there was written under our own manager's name.
  const owners = [direct, others].find((entries) => entries.length > 0);
  const { manager, time } = latest(owners ?? ownersAt(live, at, live.metadata.managedFields ?? [])) ?? {};
  const byProgram = owners?.some((entry) => !isByHand(entry)) ?? false;
  const addedByProgram = byProgram && isAddition(difference) && isWatchedAt(live, at);
  return { manager, time, member, addedByProgram };
}

function latest(entries: ManagedFieldsEntry[]): ManagedFieldsEntry | undefined {
  return entries.toSorted((a, b) => (a.time ?? '').localeCompare(b.time ?? '')).at(-1);
}

/** A new field, or a list of plain values, such as `verbs` or `args`, that has grown. */
function isAddition({ from: found, to: wanted }: Difference): boolean {
  return (
    wanted === undefined || (Array.isArray(found) && Array.isArray(wanted) && found.length > wanted.length)
  );
}

// By position, not by owner, because a custom resource can keep pod templates in a list that is owned whole.
function isWatchedAt(live: KubeObject, at: FieldPath): boolean {
  return watchedIn(live)(at.map((step) => `${typeof step === 'number' ? 'i' : 'f'}:${step}`));
}

function memberHolding(live: KubeObject, at: FieldPath): Member | undefined {
  const owned = ownedFields(live);
  const members = at.map((_, index) => memberAt(live, at.slice(0, index + 1), owned));
  return members.find((member) => member && covers(owned, member)) ?? members.at(-1);
}
