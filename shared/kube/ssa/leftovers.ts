import type { KubeObject, ManagedFieldsEntry } from '../../core/types.ts';
import { LAST_APPLIED } from './diff.ts';
import { covers, isIn, membersOf, outermost, reaches, REPLICAS, setOf, type Member } from './fieldset.ts';
import { isByHand, otherEntries, ourEntry } from './managers.ts';

// An apply does not remove fields that another manager owns. These functions find such fields.

const fields = (...keys: string[]): Member => keys.map((key) => `f:${key}`);

/** Never taken from anyone: they are the cluster's, cannot change, or removing them would restart or harm. */
export const LEFT_ALONE: Member[] = [
  REPLICAS,
  fields('status'),
  fields('metadata', 'finalizers'),
  fields('metadata', 'ownerReferences'),
  fields('metadata', 'annotations', 'deployment.kubernetes.io/revision'),
  fields('metadata', 'annotations', 'deprecated.daemonset.template.generation'),
  fields('metadata', 'annotations', 'kubernetes.io/change-cause'),
  fields('metadata', 'labels', 'kubernetes.io/metadata.name'),
  fields('spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'),
  ...['clusterIP', 'clusterIPs', 'volumeName', 'storageClassName', 'claimRef', 'nodeName'].map((key) =>
    fields('spec', key),
  ),
];
const KUBECTL_COPY = fields('metadata', 'annotations', LAST_APPLIED);

/** What people added by hand, as by `kubectl set env`. It needs only metadata. */
export function handAdded(object: KubeObject): Member[] {
  return ownedOnlyBy(object, isByHand, [...LEFT_ALONE, KUBECTL_COPY]);
}

/** The fields that pass `only`, and that we do not own. It needs only metadata. */
export function addedByOthers(object: KubeObject, only: (member: Member) => boolean): Member[] {
  return ownedOnlyBy(object, () => true, [...LEFT_ALONE, KUBECTL_COPY], only);
}

/** What only the tools that made an object own, once we have applied ours. */
export function leftByTools(applied: KubeObject, isFormer: (entry: ManagedFieldsEntry) => boolean): Member[] {
  return ownedOnlyBy(applied, isFormer, LEFT_ALONE);
}

/** What only these managers own and a manifest lacks, for an apply that the server would not try. */
export function lackedByManifest(
  live: KubeObject,
  wanted: KubeObject,
  picks: (entry: ManagedFieldsEntry) => boolean,
): Member[] {
  return ownedOnlyBy(live, picks, [...LEFT_ALONE, KUBECTL_COPY], (member) => !isIn(wanted, member));
}

/** What we set before and a manifest lacks, for the same case. */
export function droppedByManifest(live: KubeObject, wanted: KubeObject): Member[] {
  const spared = setOf(LEFT_ALONE);
  return outermost(
    membersOf(ourEntry(live)).filter((member) => !covers(spared, member) && !isIn(wanted, member)),
  );
}

/** The outermost fields that no manager owns but those picked. */
export function ownedOnlyBy(
  object: KubeObject,
  picks: (entry: ManagedFieldsEntry) => boolean,
  spared: Member[],
  only: (member: Member) => boolean = () => true,
): Member[] {
  const others = otherEntries(object).filter((entry) => !entry.subresource);
  const picked = others.filter(picks);
  if (picked.length === 0) return [];
  const sparedSet = setOf(spared);
  const members = membersOf(...picked);
  const candidates = members.filter((member) => only(member) && !covers(sparedSet, member));
  const kept = setOf([
    ...membersOf(ourEntry(object), ...others.filter((entry) => !picks(entry))),
    ...members.filter((member) => !only(member) || covers(sparedSet, member)),
  ]);
  return outermost(candidates.filter((member) => !reaches(kept, member)));
}
