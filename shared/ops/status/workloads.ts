import { valueAt } from '../../core/json.ts';
import { groupOf, idOf, refOf } from '../../core/ref.ts';
import { HIDDEN } from '../../core/scrub.ts';
import type { KubeObject } from '../../core/types.ts';
import { conditionOf } from '../../health/health.ts';
import { makesPods, troubleOf } from '../../health/pods.ts';
import { healthOf } from '../../health/readiness.ts';
import { replicasOf } from '../../health/workloads.ts';
import type { PodStatus, WorkloadStatus } from './types.ts';

interface Container {
  name: string;
  image: string;
}

const byName = new Intl.Collator('en', { numeric: true });

/** Keeps the little that `status` shows of an object. Its `summary` is worked out once, as it arrives. */
export function trimObject(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  const summary = makesPods(refOf(object)) ? summaryOf(object) : undefined;
  return { apiVersion, kind, metadata: { ...metadata, annotations: undefined }, summary };
}

export function trimPod(pod: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = pod;
  const { name, namespace, deletionTimestamp } = metadata;
  const phase = valueAt(pod, 'status', 'phase') === 'Succeeded' ? 'Completed' : 'Running';
  const status = deletionTimestamp ? 'Terminating' : (troubleOf(pod)?.reason ?? phase);
  const running = (valueAt<{ name: string }[]>(pod, 'status', 'containerStatuses') ?? [])
    .filter((container) => valueAt(container, 'state', 'running'))
    .map((container) => container.name);
  // A status names an image as the node knows it, which can be another tag than the one that was asked for.
  const images = imagesOf(containersOf(pod.spec).filter((container) => running.includes(container.name)));
  const summary: PodStatus = { name, ready: conditionOf(pod, 'Ready', 'True') !== undefined, status, images };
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
  const isIdle = workload.kind === 'Job' ? !valueAt(workload, 'status', 'active') : desired === 0;
  const images = isIdle ? [] : imagesOf(containersOf(valueAt(workload, 'spec', 'template', 'spec')));
  const healthy = health.state === 'healthy';
  return { ...refOf(workload), desired, ready, healthy, message, images, pendingImages: [] };
}

/** Whether only its pods can tell what a workload runs. Otherwise they all run its template. */
export function isInFlux({ healthy, message }: WorkloadStatus): boolean {
  return !healthy || message !== undefined;
}

/** A workload's summary with what its pods run, if they were read. An image may be secret in a `sensitive` one. */
export function withPods(
  summary: WorkloadStatus,
  pods: PodStatus[] | undefined,
  sensitive = false,
): WorkloadStatus {
  let { images } = summary;
  if (isInFlux(summary)) images = [...new Set(pods?.flatMap((pod) => pod.images))];
  const pendingImages = summary.images.filter((image) => !images.includes(image));
  const shown = (list: string[]): string[] => (sensitive && list.length > 0 ? [HIDDEN] : list);
  const shownPods = pods?.map((pod) => ({ ...pod, images: shown(pod.images) }));
  return { ...summary, images: shown(images), pendingImages: shown(pendingImages), pods: shownPods };
}

function containersOf(podSpec: unknown): Container[] {
  return valueAt<Container[]>(podSpec, 'containers') ?? [];
}

function imagesOf(containers: Container[]): string[] {
  return [...new Set(containers.map(({ image }) => image))];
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
