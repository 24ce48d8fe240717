import { valueAt } from '../../core/json.ts';
import { groupOf, idOf, refOf } from '../../core/ref.ts';
import type { KubeObject } from '../../core/types.ts';
import { conditionOf } from '../../health/health.ts';
import { makesPods, troubleOf } from '../../health/pods.ts';
import { healthOf } from '../../health/readiness.ts';
import { replicasOf } from '../../health/workloads.ts';
import type { PodStatus, WorkloadStatus } from './types.ts';

const byName = new Intl.Collator('en', { numeric: true });

/** Keeps the little that `status` shows of an object. Its `summary` is worked out once, as it arrives. */
export function trimObject(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  const { name, namespace, deletionTimestamp, finalizers } = metadata;
  const summary = makesPods(refOf(object)) ? summaryOf(object) : undefined;
  return { apiVersion, kind, metadata: { name, namespace, deletionTimestamp, finalizers }, summary };
}

export function trimPod(pod: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = pod;
  const { name, namespace, deletionTimestamp } = metadata;
  const phase = valueAt(pod, 'status', 'phase') === 'Succeeded' ? 'Completed' : 'Running';
  const status = deletionTimestamp ? 'Terminating' : (troubleOf(pod)?.reason ?? phase);
  const summary: PodStatus = { name, ready: conditionOf(pod, 'Ready', 'True') !== undefined, status };
  return { apiVersion, kind, metadata: { name, namespace }, summary, workloads: workloadsOf(pod) };
}

/** Trimmed pods, in order, by the `idOf` of their workload. */
export function podsByWorkload(pods: Iterable<KubeObject>): Map<string, PodStatus[]> {
  const pairs = [...pods]
    .sort((a, b) => byName.compare(a.metadata.name, b.metadata.name))
    .flatMap((pod) => (pod.workloads as string[]).map((id) => ({ id, pod: pod.summary as PodStatus })));
  const groups = Map.groupBy(pairs, ({ id }) => id);
  return new Map(groups.entries().map(([id, group]) => [id, group.map(({ pod }) => pod)]));
}

function summaryOf(workload: KubeObject): WorkloadStatus {
  const { desired, ready } =
    workload.kind === 'Job'
      ? {
          desired: valueAt<number>(workload, 'spec', 'completions') ?? 1,
          ready: valueAt<number>(workload, 'status', 'succeeded') ?? 0,
        }
      : replicasOf(workload);
  const health = healthOf(workload);
  const message = health.state === 'healthy' ? health.note : valueAt<string>(health, 'message');
  return { ...refOf(workload), desired, ready, healthy: health.state === 'healthy', message };
}

/** A pod's controller and, if that is a Deployment's ReplicaSet, the Deployment, whose name it starts with. */
function workloadsOf({ metadata: { namespace, labels, ownerReferences } }: KubeObject): string[] {
  const owner = ownerReferences?.find(({ controller }) => controller);
  if (!owner) return [];
  const { apiVersion, kind, name } = owner;
  const ids = [idOf({ group: groupOf(apiVersion), kind, namespace, name })];
  const suffix = `-${labels?.['pod-template-hash']}`;
  if (kind !== 'ReplicaSet' || !name.endsWith(suffix)) return ids;
  return [
    ...ids,
    idOf({ group: 'apps', kind: 'Deployment', namespace, name: name.slice(0, -suffix.length) }),
  ];
}
