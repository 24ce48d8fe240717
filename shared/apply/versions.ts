import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster/cluster.ts';
import { hasStatus } from '../cluster/errors.ts';
import { parseJson } from '../object/json.ts';
import type { KubeObject } from '../object/types.ts';
import { applyManifest } from '../plan/nulls.ts';
import { guarded } from '../plan/preconditions.ts';
import { isConversionFault, movedTo } from '../plan/versions.ts';
import type { Desired, Write } from '../plan/work.ts';
import { SETTLING_MS } from './create.ts';
import { editManagedFields } from './managed-fields.ts';
import type { Run } from './run.ts';

/**
 * The object to update, at the manifest's API version. If the plan had to read another, this deploy's CRD has
 * only just added that version, and the server starts to serve it a moment late.
 */
export async function whenServed(
  { cluster }: Run,
  { desired, before }: Write,
): Promise<NonNullable<Write['before']>> {
  const { apiVersion } = desired.body;
  if (parseJson<KubeObject>(before!.json).apiVersion === apiVersion) return before!;
  for (const pause of SETTLING_MS) {
    const live = await cluster.get(desired.resource, desired.ref).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
    if (live?.apiVersion === apiVersion) return { ...before!, json: JSON.stringify(live) };
    await sleep(pause);
  }
  return before!;
}

/** Applies to a live object. A CRD written since the plan may have dropped a version that `managedFields` names. */
export async function applyUpdate(
  cluster: Cluster,
  desired: Desired,
  body: KubeObject,
  uid: string,
): Promise<KubeObject> {
  const apply = (): Promise<KubeObject> => applyManifest(cluster, desired.resource, guarded(body, { uid }));
  return apply().catch(async (error: unknown) => {
    if (!isConversionFault(error)) throw error;
    await moveManagedFields(cluster, desired, uid);
    return apply();
  });
}

/** Moves the `managedFields` entries of these API versions, or of all, to the manifest's. */
export async function moveManagedFields(
  cluster: Cluster,
  desired: Desired,
  uid: string,
  from?: string[],
): Promise<void> {
  await editManagedFields(cluster, desired, uid, (entries) =>
    movedTo(desired.body.apiVersion, entries, from),
  );
}
