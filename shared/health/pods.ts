import { valueAt } from '../core/json.ts';
import { groupKind } from '../core/ref.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import { conditionOf, reasonOf } from './health.ts';

interface ContainerState {
  waiting?: { reason?: string; message?: string };
  terminated?: { reason?: string; exitCode: number };
}

interface ContainerStatus {
  name: string;
  ready?: boolean;
  state?: ContainerState;
  lastState?: ContainerState;
}

/** What is wrong with a pod. `reason` is one word, such as `CrashLoopBackOff`. */
export interface Trouble {
  reason: string;
  container?: string;
  detail?: string;
}

/** Reasons that every container passes through, which matter only if there is no other. */
const STARTING = ['PodInitializing', 'ContainerCreating'];

const WORKLOADS =
  /^(apps\/(Deployment|StatefulSet|DaemonSet|ReplicaSet)|batch\/Job|\/ReplicationController)$/;

export function makesPods(ref: Pick<ObjectRef, 'group' | 'kind'>): boolean {
  return WORKLOADS.test(groupKind(ref));
}

export function controllerOf({ metadata }: KubeObject): string | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller)?.uid;
}

/** Undefined for a pod that is ready or has succeeded. A container's own last words are left out: they can hold secrets. */
export function troubleOf(pod: KubeObject): Trouble | undefined {
  const status = (pod.status ?? {}) as { phase?: string; reason?: string; message?: string };
  if (status.phase === 'Succeeded' || conditionOf(pod, 'Ready', 'True')) return undefined;
  const unscheduled = conditionOf(pod, 'PodScheduled', 'False');
  if (unscheduled) return { reason: unscheduled.reason ?? 'Unschedulable', detail: unscheduled.message };
  if (status.reason) return { reason: status.reason, detail: status.message };
  const containers = ['initContainerStatuses', 'containerStatuses']
    .flatMap((field) => valueAt<ContainerStatus[]>(status, field) ?? [])
    .filter(({ ready, state }) => !ready && state?.terminated?.exitCode !== 0)
    .map(containerTrouble);
  const worst = containers.find(({ reason }) => ![...STARTING, 'NotReady'].includes(reason));
  return (
    worst ??
    containers[0] ?? { reason: status.phase === 'Running' ? 'NotReady' : (status.phase ?? 'Pending') }
  );
}

function containerTrouble({ name: container, state, lastState }: ContainerStatus): Trouble {
  if (state?.terminated) {
    const { reason = 'Error', exitCode } = state.terminated;
    return { container, reason, detail: `exit code ${exitCode}` };
  }
  const last = lastState?.terminated;
  const exit =
    last && `last ended with ${reasonOf({ reason: last.reason, message: `exit code ${last.exitCode}` })}`;
  // In a crash loop, the kubelet's message only repeats the names, and would push the exit code out of a title.
  const message = exit && state?.waiting?.reason === 'CrashLoopBackOff' ? undefined : state?.waiting?.message;
  const detail = [message, exit].filter(Boolean).join('; ');
  return { container, reason: state?.waiting?.reason ?? 'NotReady', detail };
}
