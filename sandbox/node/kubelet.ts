import { parseDuration } from '../../shared/core/duration.ts';
import { PODS } from '../../shared/kube/resources.ts';
import type { Component } from './api.ts';
import { DELAY, STOP_DELAY } from './names.ts';
import { simulate, type Pod, type PodStatus } from './pod-status.ts';

/** How often a Job's container is restarted, so that the Job reaches its backoff limit in seconds. */
const JOB_RESTART_MS = 500;
const MAX_JOB_RESTARTS = 100;
const LOOP_RESTARTS = 3;

const delayOf = (pod: Pod, annotation: string): number =>
  parseDuration(pod.metadata.annotations?.[annotation] ?? '0s') ?? 0;
const hasEnded = (pod: Pod): boolean => ['Succeeded', 'Failed'].includes(pod.status.phase);

/** Moves a pod on our node to its next state. Gives the milliseconds until the one after. */
export async function runPod(kubelet: Component, pod: Pod, ageMs: number): Promise<number | void> {
  if (pod.metadata.deletionTimestamp) return stopPod(kubelet, pod);
  if (hasEnded(pod)) return;
  const wait = delayOf(pod, DELAY) - ageMs;
  const retried = pod.spec.restartPolicy === 'OnFailure';
  const restarts = retried ? Math.min(Math.ceil(ageMs / JOB_RESTART_MS), MAX_JOB_RESTARTS) : LOOP_RESTARTS;
  const { status, events } = simulate(pod, { delayed: wait > 0, restarts });

  const differs = (counting: boolean): boolean => gist(status, counting) !== gist(pod.status, counting);
  // Events go first, so that whoever sees the status finds them.
  if (differs(false)) for (const event of events) await kubelet.record(pod, event);
  if (differs(true)) await kubelet.patch(PODS, pod.metadata, { status });
  if (wait > 0) return wait;
  if (retried && events.some(({ reason }) => reason === 'Started')) return JOB_RESTART_MS;
}

/** A status without its times. */
function gist(status: PodStatus, counting: boolean): string {
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  return JSON.stringify([
    status.phase,
    status.conditions?.find(({ type }) => type === 'Ready')?.status,
    containers.map(({ image, state, restartCount }) => [image, Object.keys(state), counting && restartCount]),
  ]);
}

async function stopPod(kubelet: Component, pod: Pod): Promise<number | void> {
  const { deletionTimestamp, deletionGracePeriodSeconds: grace = 0 } = pod.metadata;
  const deletedAt = Date.parse(deletionTimestamp!) - grace * 1000;
  const delay = Math.min(delayOf(pod, STOP_DELAY), grace * 1000);
  const wait = deletedAt + delay - Date.now();
  if (delay > 0 && wait > 0) return wait;
  // A pod that a finalizer keeps, as a Job's does, is seen to end.
  if (pod.metadata.finalizers?.length && !hasEnded(pod)) {
    const conditions = [{ type: 'Ready', status: 'False', reason: 'PodFailed' }];
    await kubelet.patch(PODS, pod.metadata, { status: { phase: 'Failed', conditions } });
  }
  if (grace > 0) await kubelet.remove(PODS, pod.metadata);
}
