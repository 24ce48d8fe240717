import { PODS, PVCS } from '../../shared/kube/resources.ts';
import { timestamp, type Component } from './api.ts';
import { NODE_NAME } from './names.ts';
import type { Pod } from './pod-status.ts';
import { SELECTED_NODE, type Claim } from './storage.ts';

/** Binds a pod once its PVCs are bound. Selectors, affinity, taints and resources hold no pod back. */
export async function schedule(
  scheduler: Component,
  pod: Pod,
  claimNamed: (name: string) => Claim | undefined,
): Promise<void> {
  const { schedulerName, schedulingGates, volumes = [], affinity } = pod.spec;
  if (pod.metadata.deletionTimestamp || schedulerName !== 'default-scheduler' || schedulingGates?.length)
    return;

  const obstacles: string[] = [];
  for (const volume of volumes) {
    const name = volume.ephemeral
      ? `${pod.metadata.name}-${volume.name}`
      : volume.persistentVolumeClaim?.claimName;
    if (!name) continue;
    const claim = claimNamed(name);
    if (!claim) obstacles.push(`persistentvolumeclaim "${name}" not found`);
    else if (claim.metadata.deletionTimestamp)
      obstacles.push(`persistentvolumeclaim "${name}" is being deleted`);
    else if (claim.status.phase !== 'Bound') {
      obstacles.push('pod has unbound immediate PersistentVolumeClaims');
      // This is what a WaitForFirstConsumer claim waits for.
      if (!claim.metadata.annotations?.[SELECTED_NODE]) {
        await scheduler.patch(PVCS, claim.metadata, {
          metadata: { annotations: { [SELECTED_NODE]: NODE_NAME } },
        });
      }
    }
  }

  if (obstacles.length === 0) {
    // A DaemonSet names each pod's node in this way.
    const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
    const named = terms?.[0]?.matchFields?.find(({ operator }) => operator === 'In')?.values[0];
    await scheduler.bind(PODS, pod.metadata, named ?? NODE_NAME);
    return;
  }
  const message = `0/1 nodes are available: ${obstacles[0]}.`;
  if (pod.status.conditions?.some((condition) => condition.message === message)) return;
  await scheduler.record(pod, { type: 'Warning', reason: 'FailedScheduling', message });
  const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message };
  await scheduler.patch(PODS, pod.metadata, {
    status: { conditions: [{ ...condition, lastTransitionTime: timestamp() }] },
  });
}
