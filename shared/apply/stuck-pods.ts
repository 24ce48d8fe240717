import { setTimeout as sleep } from 'node:timers/promises';
import { valueAt } from '../core/json.ts';
import { messageOf } from '../core/problem.ts';
import { nameOf, refOf } from '../core/ref.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import { conditionOf } from '../health/health.ts';
import { controllerOf, troubleOf } from '../health/pods.ts';
import { setHealth } from '../health/workloads.ts';
import { hasStatus } from '../kube/errors.ts';
import { PODS, PVCS, STATEFUL_SETS } from '../kube/resources.ts';
import { podSelectorOf } from '../kube/selectors.ts';
import type { AppRun } from './run.ts';

// A StatefulSet waits for a pod to be ready before it replaces any, even if that pod is of a revision that
// can never be ready: kubernetes/kubernetes#67250. The only way on is to delete the pod.

/** Most waits are over by then, and so cost no request here. */
const FIRST_LOOK_MS = 1000;
const LOOK_EVERY_MS = 3000;
/** A pod that shows no error is given this long to start. */
const STARTING_MS = 10_000;
const STARTING = ['Pending', 'PodInitializing', 'ContainerCreating', 'NotReady'];

/** Deletes the pods that hold up these StatefulSets, until the signal fires. What goes wrong is a warning. */
export async function freeStuckPods(run: AppRun, sets: ObjectRef[], signal: AbortSignal): Promise<void> {
  await Promise.all(
    sets.map((object) =>
      watchOver(run, object, signal).catch((error: unknown) => {
        if (signal.aborted) return;
        const cause = `pods that are stuck on a replaced revision could not be deleted: ${messageOf(error)}`;
        run.result.warnings.push({ step: 'wait', object, cause });
      }),
    ),
  );
}

async function watchOver(run: AppRun, ref: ObjectRef, signal: AbortSignal): Promise<void> {
  const reader = run.cluster.until(signal);
  // If the controller makes a pod again at the same revision, deleting it once more would not help.
  const handled = new Set<string>();
  for (let delay = FIRST_LOOK_MS; ; delay = LOOK_EVERY_MS) {
    await sleep(delay, undefined, { signal });
    const set = await reader.get(STATEFUL_SETS, ref);
    if (!set || valueAt(set, 'spec', 'updateStrategy', 'type') === 'OnDelete') return;
    if (valueAt(set, 'status', 'observedGeneration') !== set.metadata.generation) continue;
    if (setHealth(set).state === 'healthy') return;
    if (valueAt(set, 'status', 'updatedReplicas') === valueAt(set, 'status', 'replicas')) continue;
    const { items } = await reader.list(PODS, {
      namespace: ref.namespace,
      labelSelector: podSelectorOf(set),
    });
    for (const pod of items.filter((one) => isStuck(one, set, reader.now()))) {
      const key = `${pod.metadata.name} ${revisionOf(pod)}`;
      if (!handled.has(key) && (await deletePod(run, pod))) handled.add(key);
    }
  }
}

/** Whether a pod of a StatefulSet was never ready, and is of a revision that the StatefulSet is due to replace. */
export function isStuck(pod: KubeObject, set: KubeObject, now: number): boolean {
  const { name, deletionTimestamp, creationTimestamp = '' } = pod.metadata;
  const wanted = valueAt<string>(set, 'status', 'updateRevision');
  if (deletionTimestamp || controllerOf(pod) !== set.metadata.uid) return false;
  if (!wanted || !revisionOf(pod) || revisionOf(pod) === wanted) return false;
  const index = Number(name.split('-').at(-1)) - (valueAt<number>(set, 'spec', 'ordinals', 'start') ?? 0);
  const partition = valueAt<number>(set, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  if (!(index >= partition && index < (valueAt<number>(set, 'spec', 'replicas') ?? 1))) return false;
  const trouble = troubleOf(pod);
  if (!trouble || !wasNeverReady(pod)) return false;
  return !STARTING.includes(trouble.reason) || now - Date.parse(creationTimestamp) >= STARTING_MS;
}

/** The kubelet's first report sets the start time and `Ready=False`. A later transition means that it was ready. */
function wasNeverReady(pod: KubeObject): boolean {
  const ready = conditionOf(pod, 'Ready');
  if (!ready) return valueAt(pod, 'status', 'phase') === 'Pending';
  const [changed, started] = [valueAt(ready, 'lastTransitionTime'), valueAt(pod, 'status', 'startTime')];
  return ready.status === 'False' && Date.parse(String(changed)) <= Date.parse(String(started));
}

/** Says whether the pod is dealt with. It is not if it has changed since it was judged: it may be ready now. */
async function deletePod({ cluster, result }: AppRun, pod: KubeObject): Promise<boolean> {
  const { namespace, uid, resourceVersion } = pod.metadata;
  const object = refOf(pod);
  const { items } = await cluster.list(PVCS, { namespace, metadataOnly: true });
  const owned = items.find(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
  if (owned) {
    const cause = `it is stuck on a replaced revision, and stays because ${nameOf(refOf(owned))} would go with it`;
    result.warnings.push({
      step: 'wait',
      object,
      cause,
      remedy: 'Delete the pod if that PVC is not needed.',
    });
    return true;
  }
  try {
    await cluster.delete(PODS, object, { uid: uid!, resourceVersion });
  } catch (error) {
    if (hasStatus(error, 409)) return false;
    throw error;
  }
  result.notes.push(`${nameOf(object)} was deleted: it was never ready, and its revision has been replaced.`);
  return true;
}

function revisionOf(pod: KubeObject): string | undefined {
  return pod.metadata.labels?.['controller-revision-hash'];
}
