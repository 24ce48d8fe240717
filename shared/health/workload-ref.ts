import { valueAt } from '../core/json.ts';
import { groupKind, idOf, nameOf, refOf } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import type { Cluster } from '../kube/cluster.ts';
import { progressing, type Health } from './health.ts';
import type { Subject } from './types.ts';

/**
 * An Argo Rollout can take its pod template from another workload. A change to that template leaves the Rollout's
 * own generation as it was, so its status looks current. Says "progressing" until its controller has seen the change.
 */
export async function behindItsWorkload(
  cluster: Cluster,
  rollout: KubeObject,
  subjects: Subject[],
): Promise<Health | undefined> {
  const target = valueAt<{ apiVersion?: string; kind?: string; name?: string }>(
    rollout,
    'spec',
    'workloadRef',
  );
  const observed = valueAt(rollout, 'status', 'workloadObservedGeneration');
  if (groupKind(refOf(rollout)) !== 'argoproj.io/Rollout' || !target || !observed) return undefined;
  const { apiVersion = '', kind = '', name = '' } = target;
  const ref = refOf({ apiVersion, kind, metadata: { name, namespace: rollout.metadata.namespace } });
  // A workload outside this wait was not changed by it, and we may not be allowed to read it.
  if (!subjects.some((subject) => idOf(subject.ref) === idOf(ref))) return undefined;
  const resource = (await cluster.discover()).find(ref);
  const { generation = 0 } = (resource && (await cluster.get(resource, ref)))?.metadata ?? {};
  return Number(observed) < generation
    ? progressing(`its controller has not yet seen generation ${generation} of ${nameOf(ref)}`)
    : undefined;
}
