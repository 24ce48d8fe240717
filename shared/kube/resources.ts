import type { Resource } from './discovery.ts';

function stable(group: string, kind: string, namespaced = true): Resource {
  const plural = kind.toLowerCase() + (kind.endsWith('s') ? 'es' : 's');
  return { group, version: 'v1', kind, plural, namespaced, verbs: [] };
}

// Kinds that every cluster serves, which can be used without waiting for discovery.
export const CONFIG_MAPS = stable('', 'ConfigMap');
export const SECRETS = stable('', 'Secret');
export const NAMESPACES = stable('', 'Namespace', false);
export const PODS = stable('', 'Pod');
export const STATEFUL_SETS = stable('apps', 'StatefulSet');
/** The built-in kinds that run pods. Owners come before what they own. */
export const WORKLOADS = [
  stable('apps', 'Deployment'),
  STATEFUL_SETS,
  stable('apps', 'DaemonSet'),
  stable('batch', 'CronJob'),
  stable('batch', 'Job'),
  stable('apps', 'ReplicaSet'),
  stable('', 'ReplicationController'),
  PODS,
];
/** The built-in kinds that hold a template for pods. */
export const POD_MAKERS = [
  ...WORKLOADS.filter((kind) => kind !== PODS),
  stable('apps', 'ControllerRevision'),
];
export const EVENTS = stable('', 'Event');
export const PVCS = stable('', 'PersistentVolumeClaim');
export const LEASES = stable('coordination.k8s.io', 'Lease');
export const STORAGE_CLASSES = stable('storage.k8s.io', 'StorageClass', false);
export const CRDS = stable('apiextensions.k8s.io', 'CustomResourceDefinition', false);
export const AUTOSCALERS = stable('autoscaling', 'HorizontalPodAutoscaler');
const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = 'admissionregistration.k8s.io';

export const ROLES = [stable(RBAC, 'ClusterRole', false), stable(RBAC, 'Role')];
export const BINDINGS = [stable(RBAC, 'ClusterRoleBinding', false), stable(RBAC, 'RoleBinding')];
export const WEBHOOK_CONFIGURATIONS = [
  stable(ADMISSION, 'MutatingWebhookConfiguration', false),
  stable(ADMISSION, 'ValidatingWebhookConfiguration', false),
];
export const API_SERVICES = stable('apiregistration.k8s.io', 'APIService', false);
export const ENDPOINT_SLICES = stable('discovery.k8s.io', 'EndpointSlice');
export const NODES = stable('', 'Node', false);
export const SERVICES = stable('', 'Service');
export const VOLUMES = stable('', 'PersistentVolume', false);
