import { valueAt } from '../../core/json.ts';
import { isSecret } from '../../core/scrub.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../core/types.ts';
import { isIn, locate, membersOf, ownedFields, reaches, type Member } from './fieldset.ts';
import { otherEntries, ourEntry } from './managers.ts';

// The server derives some fields from others, once, and records no owner for them. They outlive a change to
// what they came from unless we take them and apply without them.

const ACCOUNT_NAMES = ['f:serviceAccount', 'f:serviceAccountName'];

/** The derived fields that are out of date in `applied`, the answer to the dry run of `body`. */
export function outdatedDerivations(
  live: KubeObject,
  body: KubeObject,
  applied: KubeObject,
  isFormer: (entry: ManagedFieldsEntry) => boolean,
): Member[] {
  const ofFormer = membersOf(...otherEntries(applied).filter(isFormer));
  const candidates = [
    ...outdatedPullPolicies(live, applied),
    ...ofFormer.flatMap((member): Member[] => {
      if (isSecret(live)) return member[0] === 'f:stringData' && member[1] ? [['f:data', member[1]]] : [];
      if (!ACCOUNT_NAMES.includes(member.at(-1)!) || !hasPodTemplate(live)) return [];
      return ACCOUNT_NAMES.map((name) => [...member.slice(0, -1), name]);
    }),
  ];
  if (candidates.length === 0) return [];
  const owned = ownedFields(applied);
  return candidates.filter((member) => !reaches(owned, member) && !isIn(body, member));
}

/** Without this, an image that moves to `latest` would never be pulled again. */
function outdatedPullPolicies(live: KubeObject, applied: KubeObject): Member[] {
  if (!hasPodTemplate(live)) return [];
  const images = membersOf(ourEntry(applied)).filter((member) => member.at(-1) === 'f:image');
  return images.flatMap((image) => {
    const container = image.slice(0, -1);
    const [before, after] = [live, applied].map((object) => {
      const path = locate(object, container);
      return path && valueAt<{ image?: unknown; imagePullPolicy?: string }>(object, ...path);
    });
    if (typeof before?.image !== 'string' || typeof after?.image !== 'string') return [];
    const wasDerived = after.imagePullPolicy === pullPolicyFor(before.image);
    return wasDerived && after.imagePullPolicy !== pullPolicyFor(after.image)
      ? [[...container, 'f:imagePullPolicy']]
      : [];
  });
}

function pullPolicyFor(image: string): string {
  const [name = '', digest] = image.split('@');
  const tag = /:([^/:]+)$/.exec(name)?.[1] ?? (digest ? undefined : 'latest');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}

/** A Job has one too, but it cannot change. */
function hasPodTemplate({ apiVersion, kind }: KubeObject): boolean {
  return apiVersion === 'apps/v1' || (apiVersion === 'batch/v1' && kind === 'CronJob');
}
