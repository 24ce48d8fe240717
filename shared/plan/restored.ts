import { OWNER_ANNOTATION } from '../core/names.ts';
import { groupOf } from '../core/ref.ts';
import { isSecret } from '../core/scrub.ts';
import type { KubeObject, ManagedFieldsEntry } from '../core/types.ts';
import { isBuiltIn } from '../kube/kinds.ts';
import { isIn, reaches, type Member } from '../kube/ssa/fieldset.ts';
import { LEFT_ALONE, ownedOnlyBy } from '../kube/ssa/leftovers.ts';
import { isByHand, isOfAnyTool, otherEntries, ourEntry } from '../kube/ssa/managers.ts';
import type { Desired, PlanContext } from './types.ts';

// An apply removes a field only if nobody else owns it. After a restore from a backup, whatever program
// created the object owns all of it, and we own nothing.

const POD_SPECS = ['f:spec/f:template/f:spec/', 'f:spec/f:jobTemplate/f:spec/f:template/f:spec/'];

/** Only a program that wrote a copy of our object comes to own our annotation. */
function isRestorer({ fieldsV1 }: ManagedFieldsEntry): boolean {
  return reaches(fieldsV1, ['f:metadata', 'f:annotations', `f:${OWNER_ANNOTATION}`]);
}

/**
 * The fields that we once set, that the manifest no longer has, and that would stay only because another
 * manager wrote them too. `applied` is the dry run's answer, if the server gave one.
 */
export async function droppedButShared(
  context: PlanContext,
  desired: Desired,
  live: KubeObject,
  applied?: KubeObject,
): Promise<Member[]> {
  const restored = otherEntries(applied ?? live).some(isRestorer);
  const owned = ourEntry(live)?.fieldsV1;
  const earlier = restored ? await context.earlierBodies(desired.id) : [];
  const wasOurs = (member: Member): boolean =>
    reaches(owned, member) || earlier.some((body) => isIn(body, member));
  const nowOwned = applied && ourEntry(applied)?.fieldsV1;
  const stillOurs = (member: Member): boolean => reaches(nowOwned, member) || isIn(desired.body, member);
  const copiedSpec = (member: Member): boolean =>
    restored && member[0] === 'f:spec' && isBuiltIn(groupOf(live.apiVersion));

  const goes = (member: Member): boolean => {
    // An injector's certificate is in our entry only because we send back what we found.
    if (stillOurs(member) || member.at(-1) === 'f:caBundle') return false;
    // The backup may be of a release that is no longer stored. A pod's spec holds nothing that git lacks.
    if (
      applied &&
      !owned &&
      copiedSpec(member) &&
      POD_SPECS.some((spec) => member.join('/').startsWith(spec))
    )
      return true;
    // A list item or a structure goes whole, with the defaults that a restorer wrote out inside it.
    return member.some((step, index) => {
      const part = member.slice(0, index + 1);
      const whole = index === member.length - 1 || step.startsWith('k:') || (index > 0 && copiedSpec(part));
      return whole && wasOurs(part) && !stillOurs(part);
    });
  };
  // A manager that applies still wants its value, and a Secret's key may exist nowhere else.
  const hasNoSay = (entry: ManagedFieldsEntry): boolean =>
    isRestorer(entry) ||
    isByHand(entry) ||
    isOfAnyTool(entry) ||
    (entry.operation === 'Update' && !isSecret(live));
  const others = { ...live, metadata: { ...live.metadata, managedFields: otherEntries(live) } };
  return ownedOnlyBy(applied ?? others, hasNoSay, LEFT_ALONE, goes);
}
