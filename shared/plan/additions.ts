import { shortHash } from '../core/hash.ts';
import type { KubeObject } from '../core/types.ts';
import { membersOf, reaches, type Member } from '../kube/ssa/fieldset.ts';
import { addedByOthers } from '../kube/ssa/leftovers.ts';
import { isByHand, otherEntries, ourEntry } from '../kube/ssa/managers.ts';
import { watchedIn } from '../kube/ssa/watched.ts';
import { fieldsLeftToOthers, isIgnored } from './ignore.ts';
import type { PlanContext } from './types.ts';

/**
 * The added fields that count as drift: what a person added anywhere, and what a program added to a watched
 * field. `only` narrows them. It needs only metadata.
 */
export function additionsTo(
  context: PlanContext,
  object: KubeObject,
  only: (member: Member) => boolean = () => true,
): Member[] {
  const others = otherEntries(object).filter((entry) => !entry.subresource);
  if (others.length === 0) return [];
  const isWatched = watchedIn(object);
  const ofPrograms = membersOf(...others.filter((entry) => !isByHand(entry)));
  const left = [...ofPrograms.filter((member) => !isWatched(member)), ...fieldsLeftToOthers(context, object)];
  const leftKeys = new Set(left.map(keyOf));
  const ours = ourEntry(object)?.fieldsV1;
  // Half a container is not valid, so an added list item goes whole, with whatever others have put in it.
  const isInAddedItem = (member: Member): boolean =>
    member.some((step, index) => {
      const item = member.slice(0, index + 1);
      return step.startsWith('k:') && !reaches(ours, item) && !leftKeys.has(keyOf(item));
    });
  const staying = new Set(left.filter((member) => !isInAddedItem(member)).map(keyOf));
  return addedByOthers(object, (member) => only(member) && !staying.has(keyOf(member)));
}

/** Whether a drift scan must read the object, because of an addition that no earlier scan found harmless. */
export function hasNewAdditions(context: PlanContext, object: KubeObject, cleared?: string): boolean {
  return (
    additionsTo(context, object).some((member) => !isIgnored(context, object, member)) &&
    cleared !== additionsHash(context, object)
  );
}

/** Changes whenever others' additions to the object, or the rules that judge them, may have. */
export function additionsHash({ app }: PlanContext, object: KubeObject): string {
  const { generation, resourceVersion } = object.metadata;
  return shortHash(JSON.stringify([otherEntries(object), generation ?? resourceVersion, app.ignore]));
}

function keyOf(member: Member): string {
  return JSON.stringify(member);
}
