import { valueAt } from '../core/json.ts';
import { FIELD_MANAGER } from '../core/names.ts';
import type { KubeObject, ManagedFieldsEntry } from '../core/types.ts';
import { conditionOf, HEALTHY, lagging, progressing, reasonOf, type Health } from './health.ts';

export interface Replicas {
  /** For a DaemonSet, the nodes that it should run on. */
  desired: number;
  existing: number;
  updated: number;
  ready: number;
  available: number;
}

export function replicasOf(workload: KubeObject): Replicas {
  const count = (field: string): number => valueAt<number>(workload, 'status', field) ?? 0;
  return workload.kind === 'DaemonSet'
    ? {
        desired: count('desiredNumberScheduled'),
        existing: count('currentNumberScheduled'),
        updated: count('updatedNumberScheduled'),
        ready: count('numberReady'),
        available: count('numberAvailable'),
      }
    : {
        desired: valueAt<number>(workload, 'spec', 'replicas') ?? 1,
        existing: count('replicas'),
        updated: count('updatedReplicas'),
        ready: count('readyReplicas'),
        available: count('availableReplicas'),
      };
}

export function deploymentHealth(deployment: KubeObject): Health {
  const behind = unobserved(deployment);
  if (behind) return behind;
  const replicas = replicasOf(deployment);
  const rollout = outdated(replicas, replicas.desired) ?? surplus(replicas) ?? unavailable(replicas);
  if (!rollout) return HEALTHY;
  if (valueAt(deployment, 'spec', 'paused')) {
    const asked = specWriters(deployment).some(
      ({ manager, fieldsV1 }) => manager === FIELD_MANAGER && fieldsV1?.['f:spec']?.['f:paused'],
    );
    return asked
      ? { state: 'healthy', note: `its manifest pauses it, and ${rollout}` }
      : progressing(`someone paused its rollout, and ${rollout}`);
  }
  return missedDeadline(deployment)
    ? { state: 'failed', message: `its progress deadline passed (ProgressDeadlineExceeded): ${rollout}` }
    : progressing(rollout);
}

/** For a StatefulSet or a DaemonSet, either of which can be told to leave some pods as they are. */
export function setHealth(set: KubeObject): Health {
  const behind = unobserved(set);
  if (behind) return behind;
  const replicas = replicasOf(set);
  const onDelete = valueAt(set, 'spec', 'updateStrategy', 'type') === 'OnDelete';
  const partition = valueAt<number>(set, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  const due = onDelete ? 0 : replicas.desired - partition;
  const rollout = outdated(replicas, due) ?? surplus(replicas) ?? unavailable(replicas);
  if (rollout) return progressing(rollout);
  const old = replicas.desired - replicas.updated;
  if (old > 0) {
    const why = onDelete ? 'until they are deleted (OnDelete)' : `below partition ${partition}`;
    return { state: 'healthy', note: `${old} of ${replicas.desired} pods stay on the old revision ${why}` };
  }
  return set.kind === 'DaemonSet' && replicas.desired === 0
    ? { state: 'healthy', note: 'no node matches it, so it runs no pods' }
    : HEALTHY;
}

export function replicaSetHealth(set: KubeObject): Health {
  const replicas = replicasOf(set);
  const rollout = surplus(replicas) ?? unavailable(replicas);
  return unobserved(set) ?? (rollout ? progressing(rollout) : HEALTHY);
}

export function jobHealth(job: KubeObject, hook: boolean): Health {
  if (conditionOf(job, 'Complete', 'True')) return HEALTHY;
  const failure = conditionOf(job, 'Failed', 'True') ?? conditionOf(job, 'FailureTarget', 'True');
  if (failure) return { state: 'failed', message: `it failed (${reasonOf(failure)})`, final: true };
  if (!valueAt(job, 'spec', 'suspend')) return progressing('it has not finished');
  return hook ? progressing('it is suspended') : { state: 'healthy', note: 'it is suspended' };
}

export function podHealth(pod: KubeObject, hook: boolean): Health {
  const phase = valueAt<string>(pod, 'status', 'phase');
  if (phase === 'Succeeded') return HEALTHY;
  if (phase === 'Failed') return { state: 'failed', message: 'it failed', final: true };
  if (hook) return progressing('it has not finished');
  const resize = conditionOf(pod, 'PodResizePending', 'True');
  if (resize?.reason === 'Infeasible' && !lagging(pod, resize.observedGeneration))
    return { state: 'failed', message: `it cannot be resized (${reasonOf(resize)})` };
  const ready = conditionOf(pod, 'Ready', 'True');
  if (!ready) return progressing('it is not ready');
  return lagging(pod, valueAt(pod, 'status', 'observedGeneration')) ?? HEALTHY;
}

function unobserved(workload: KubeObject): Health | undefined {
  return lagging(workload, valueAt(workload, 'status', 'observedGeneration') ?? 0);
}

function outdated({ updated }: Replicas, due: number): string | undefined {
  return updated < due ? `${updated} of ${due} replicas are updated` : undefined;
}

function surplus({ existing, desired }: Replicas): string | undefined {
  const extra = existing - desired;
  return extra > 0 ? `${extra} old ${extra === 1 ? 'replica is' : 'replicas are'} still running` : undefined;
}

function unavailable({ available, desired }: Replicas): string | undefined {
  return available < desired ? `${available} of ${desired} replicas are available` : undefined;
}

function specWriters({ metadata }: KubeObject): ManagedFieldsEntry[] {
  return (metadata.managedFields ?? []).filter((entry) => !entry.subresource && entry.fieldsV1?.['f:spec']);
}

/**
 * The controller leaves ProgressDeadlineExceeded standing, even once it has observed a fix, until it counts
 * some progress. So the condition is about this spec only if it was set well after the spec was written.
 * Half the deadline leaves room for the two clocks to differ.
 */
function missedDeadline(deployment: KubeObject): boolean {
  const condition = conditionOf(deployment, 'Progressing', 'False');
  if (condition?.reason !== 'ProgressDeadlineExceeded') return false;
  const written = Math.max(0, ...specWriters(deployment).map(({ time }) => Date.parse(time ?? '') || 0));
  const deadlineMs = (valueAt<number>(deployment, 'spec', 'progressDeadlineSeconds') ?? 600) * 1000;
  const stale = Date.parse(condition.lastUpdateTime ?? '') < written + deadlineMs / 2;
  return !stale;
}
