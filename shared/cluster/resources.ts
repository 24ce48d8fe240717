import type { Resource } from './discovery.ts';

function stable(group: string, kind: string, plural: string, namespaced = true): Resource {
  return { group, version: 'v1', kind, plural, namespaced, verbs: [] };
}

// Kinds that every cluster serves, which can be used without waiting for discovery.
export const CONFIG_MAPS = stable('', 'ConfigMap', 'configmaps');
export const SECRETS = stable('', 'Secret', 'secrets');
export const NAMESPACES = stable('', 'Namespace', 'namespaces', false);
export const PODS = stable('', 'Pod', 'pods');
/** The built-in kinds that hold a template for pods. */
export const POD_MAKERS = [
  stable('', 'ReplicationController', 'replicationcontrollers'),
  stable('apps', 'Deployment', 'deployments'),
  stable('apps', 'ReplicaSet', 'replicasets'),
  stable('apps', 'StatefulSet', 'statefulsets'),
  stable('apps', 'DaemonSet', 'daemonsets'),
  stable('apps', 'ControllerRevision', 'controllerrevisions'),
  stable('batch', 'Job', 'jobs'),
  stable('batch', 'CronJob', 'cronjobs'),
];
export const EVENTS = stable('', 'Event', 'events');
export const CLAIMS = stable('', 'PersistentVolumeClaim', 'persistentvolumeclaims');
export const LEASES = stable('coordination.k8s.io', 'Lease', 'leases');
export const STORAGE_CLASSES = stable('storage.k8s.io', 'StorageClass', 'storageclasses', false);
export const CRDS = stable(
  'apiextensions.k8s.io',
  'CustomResourceDefinition',
  'customresourcedefinitions',
  false,
);
export const AUTOSCALERS = stable('autoscaling', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers');
