import pRetry from 'p-retry';
import { FIELD_MANAGER, OWNER_ANNOTATION } from '../../core/names.ts';
import type { KubeObject, ManagedFieldsEntry, ObjectRef } from '../../core/types.ts';
import type { Cluster } from '../cluster.ts';
import type { Resource } from '../discovery.ts';
import { hasStatus } from '../errors.ts';
import { covers, membersOf, setOf, type Member } from './fieldset.ts';
import { isOurs } from './managers.ts';

/** A controller that writes status during a rollout can win several times in a row. */
const RETRIES = 9;

/** An edit of `managedFields` that must come before an apply. */
export interface Takeover {
  /** Fields to own alone, so that an apply which leaves them out removes them. */
  seize: Member[];
  /** Fields to stop owning, so that an apply which leaves them out keeps them. */
  disown: Member[];
  /** Managers whose entries go. */
  retire: string[];
}

/** Rewrites who owns which fields of the object with this UID, and nothing else. */
export async function editManagedFields(
  cluster: Cluster,
  { resource, ref }: { resource: Resource; ref: ObjectRef },
  uid: string,
  edit: (entries: ManagedFieldsEntry[]) => ManagedFieldsEntry[],
): Promise<KubeObject | undefined> {
  const attempt = async (): Promise<KubeObject | undefined> => {
    const live = await cluster.get(resource, ref, { metadataOnly: true });
    if (live?.metadata.uid !== uid) return undefined;
    const entries = edit(live.metadata.managedFields ?? []);
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: live.metadata.resourceVersion },
      // The server reads an empty list as "no change", and a list of one empty entry as "none".
      { op: 'add', path: '/metadata/managedFields', value: entries.length > 0 ? entries : [{}] },
    ];
    return cluster.patch(resource, ref, patch, { metadataOnly: true });
  };
  return pRetry(attempt, {
    retries: RETRIES,
    minTimeout: 0,
    shouldRetry: ({ error }) => hasStatus(error, 409),
  });
}

export function takeOver(
  entries: ManagedFieldsEntry[],
  { seize, disown, retire }: Takeover,
  apiVersion: string,
): ManagedFieldsEntry[] {
  const [seized, disowned] = [setOf(seize), setOf(disown)];
  const ours = entries.find(isOurs);
  const others = entries
    .filter((entry) => entry !== ours && (entry.subresource || !retire.includes(entry.manager!)))
    .map((entry) => ({ entry, members: membersOf(entry).filter((member) => !covers(seized, member)) }));
  const entry: ManagedFieldsEntry = ours ?? {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion,
    fieldsType: 'FieldsV1',
  };
  // The server drops an empty entry, and with none left it would give every field to `before-first-apply`.
  const annotation = ['f:metadata', 'f:annotations', `f:${OWNER_ANNOTATION}`];
  const members = [...membersOf(ours), ...seize, annotation].filter((member) => !covers(disowned, member));
  return [
    { ...entry, fieldsV1: setOf(members) },
    ...others
      .filter((other) => other.members.length > 0)
      .map((other) => ({ ...other.entry, fieldsV1: setOf(other.members) })),
  ];
}

/** Gives back the ownership that an object had. Status has gone on since, and keeps its owners. */
export function asBefore(before: KubeObject): (entries: ManagedFieldsEntry[]) => ManagedFieldsEntry[] {
  const isStatus = (entry: ManagedFieldsEntry): boolean => entry.subresource === 'status';
  return (entries) => [
    ...(before.metadata.managedFields ?? []).filter((e) => !isStatus(e)),
    ...entries.filter(isStatus),
  ];
}
