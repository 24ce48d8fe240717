// What an object's own status cannot say about its health.
import { valueAt } from '../core/json.ts';
import { nameOf } from '../core/ref.ts';
import type { KubeObject, ManagedFieldsEntry } from '../core/types.ts';
import type { Cluster } from '../kube/cluster.ts';
import { apiVersionOf, type Resource } from '../kube/discovery.ts';
import { ConnectionError, hasStatus } from '../kube/errors.ts';
import { named } from '../kube/list-groups.ts';
import { EVENTS, STORAGE_CLASSES } from '../kube/resources.ts';
import { isOurs, writesStatus } from '../kube/ssa/managers.ts';
import { follow, watch } from '../kube/watch.ts';
import { namesGeneration } from './conventions.ts';
import type { Subject } from './types.ts';

/** How long to listen for something that, if it exists, the cluster sends at once. */
const LISTEN_MS = 5000;
/** Long enough to find that a watch is silent, and to open another. */
const REPLAY_MS = 20_000;

/** The last state of an object that is gone, if the cluster still remembers what followed our write. */
export async function lastStateOf(
  cluster: Cluster,
  resource: Resource,
  { ref, writtenAt }: Subject,
): Promise<KubeObject | undefined> {
  if (!writtenAt) return undefined;
  const selection = { namespace: ref.namespace, fieldSelector: named(ref.name) };
  try {
    for await (const change of watch(
      cluster,
      resource,
      selection,
      writtenAt,
      AbortSignal.timeout(REPLAY_MS),
    )) {
      if (change.type === 'deleted') return change.object;
    }
  } catch (error) {
    if (hasStatus(error, 410)) return undefined;
    throw error;
  }
  throw new ConnectionError(`the cluster did not say how ${nameOf(ref)} ended`);
}

/**
 * When we last changed an object, if its status is older than that. Where a status names no generation, only
 * the times in `managedFields` can tell. They are to the second, so a write of this deploy goes by its version.
 */
export function unansweredChangeOf(
  { justWritten, writtenAt }: Subject,
  live: KubeObject,
): number | undefined {
  const { generation = 1, managedFields = [], resourceVersion } = live.metadata;
  const reports = managedFields.filter(writesStatus);
  if (generation === 1 || namesGeneration(live) || reports.length === 0 || reports.some(isOurs))
    return undefined;
  const latest = (entries: ManagedFieldsEntry[]): number =>
    Math.max(0, ...entries.map(({ time = '' }) => Date.parse(time) || 0));
  const changedAt = latest(managedFields.filter(isOurs));
  return (justWritten && resourceVersion === writtenAt) || latest(reports) < changedAt
    ? changedAt
    : undefined;
}

/** The class of a PVC that no pod has been scheduled for, and that names no volume. */
export function classOfUnusedPvc(pvc: KubeObject): string | undefined {
  const { annotations, deletionTimestamp } = pvc.metadata;
  const inUse = annotations?.['volume.kubernetes.io/selected-node'] ?? valueAt(pvc, 'spec', 'volumeName');
  return inUse || deletionTimestamp ? undefined : valueAt<string>(pvc, 'spec', 'storageClassName');
}

/** Whether a PVC's class binds it only once a pod uses it. */
export async function bindsOnFirstUse(cluster: Cluster, pvc: KubeObject, name: string): Promise<boolean> {
  try {
    return (await cluster.get(STORAGE_CLASSES, { name }))?.volumeBindingMode === 'WaitForFirstConsumer';
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
  // An account that is confined to namespaces cannot read classes, but the PVC's events say the same.
  const { namespace, uid } = pvc.metadata;
  const selection = { namespace, fieldSelector: `involvedObject.uid=${uid}` };
  for await (const event of follow(cluster, EVENTS, selection, AbortSignal.timeout(LISTEN_MS))) {
    const events = event.type === 'listed' ? event.items : [event.object];
    if (events.length > 0) return events.some(({ reason }) => reason === 'WaitForFirstConsumer');
  }
  return false;
}

/** Whether a custom kind has a status subresource, which is the sign that a controller may report on it. */
export async function expectsStatus(cluster: Cluster, resource: Resource): Promise<boolean> {
  const { resources } = await cluster.request<{ resources: { name: string }[] }>({
    path: `/apis/${apiVersionOf(resource)}`,
  });
  return resources.some(({ name }) => name === `${resource.plural}/status`);
}
