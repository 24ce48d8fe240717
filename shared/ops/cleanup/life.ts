// Signs that a finalizer's controller is at work, although no role or workload shows it.
import { FIELD_MANAGER } from '../../core/names.ts';
import type { ManagedFieldsEntry, Metadata, ObjectRef } from '../../core/types.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { inDomains } from '../../kube/kinds.ts';
import { isByHand, writesStatus } from '../../kube/ssa/managers.ts';

export interface ControllerWrite {
  manager: string;
  /** Milliseconds since the epoch, by the API server's clock. */
  at: number;
}

const ALIVE_FOR_HOURS = 24;

/** These write to terminating objects of their own accord, and do no other controller's work. */
const KUBERNETES = /^(kube-(controller-manager|scheduler|apiserver)|kubelet)$/;

/** The latest write that a controller made to an object since its deletion began. */
export function lastWriteDuringDeletion(metadata: Metadata): ControllerWrite | undefined {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0, managedFields = [] } = metadata;
  if (!deletionTimestamp) return undefined;
  const began = Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000;
  const timeOf = ({ time = '' }: ManagedFieldsEntry): number => Date.parse(time);
  return (
    managedFields
      .filter(isOfController)
      // Times are to the second, and a controller often reports within the second of the deletion.
      .filter((entry) => timeOf(entry) > began || (timeOf(entry) === began && writesStatus(entry)))
      .map((entry) => ({ manager: entry.manager ?? 'a controller', at: timeOf(entry) }))
      .sort((a, b) => b.at - a.at)[0]
  );
}

export function describeRecentWrite(write: ControllerWrite | undefined, now: number): string | undefined {
  return write && now - write.at < ALIVE_FOR_HOURS * 3_600_000
    ? `${write.manager} wrote to the object during its deletion, within the last ${ALIVE_FOR_HOURS} hours`
    : undefined;
}

/** The finalizer's controller, if it is one that EKS can run outside the cluster. ACK's are protected anyway. */
export function eksCapabilityOf({ group, kind }: ObjectRef, finalizer: string): string | undefined {
  if (inDomains(finalizer, ['kro.run']) || inDomains(group, ['kro.run'])) return 'kro';
  const isArgoKind = group === 'argoproj.io' && /^(Application(Set)?|AppProject)$/.test(kind);
  return isArgoKind || inDomains(finalizer, ['argocd.argoproj.io']) ? 'Argo CD' : undefined;
}

/** EKS gives its version as `v1.33.1-eks-595af52`. */
export async function isEks(cluster: Cluster): Promise<boolean> {
  const { gitVersion } = await cluster.request<{ gitVersion: string }>({ path: '/version' });
  return gitVersion.includes('-eks-');
}

/** A script may report status through kubectl, so that counts whoever writes it. */
function isOfController(entry: ManagedFieldsEntry): boolean {
  const { manager = '' } = entry;
  if (manager === FIELD_MANAGER || KUBERNETES.test(manager)) return false;
  return writesStatus(entry) || !isByHand(entry);
}
