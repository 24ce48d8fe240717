import type { Resource } from '../cluster/discovery.ts';
import type { Kind } from '../cluster/kinds.ts';
import { NAMESPACES } from '../cluster/resources.ts';
import { groupKind } from '../object/ref.ts';
import type { ObjectRef } from '../object/types.ts';

function builtIn(group: string, kind: string, namespaced: boolean): Resource {
  return { group, version: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced, verbs: [] };
}

const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = 'admissionregistration.k8s.io';

export const ROLES = [builtIn(RBAC, 'ClusterRole', false), builtIn(RBAC, 'Role', true)];
export const BINDINGS = [builtIn(RBAC, 'ClusterRoleBinding', false), builtIn(RBAC, 'RoleBinding', true)];
export const WEBHOOK_CONFIGURATIONS = [
  builtIn(ADMISSION, 'MutatingWebhookConfiguration', false),
  builtIn(ADMISSION, 'ValidatingWebhookConfiguration', false),
];
/** Owners come before what they own. */
export const WORKLOADS = [
  builtIn('apps', 'Deployment', true),
  builtIn('apps', 'StatefulSet', true),
  builtIn('apps', 'DaemonSet', true),
  builtIn('batch', 'CronJob', true),
  builtIn('batch', 'Job', true),
  builtIn('apps', 'ReplicaSet', true),
  builtIn('', 'ReplicationController', true),
  builtIn('', 'Pod', true),
];
export const API_SERVICES = builtIn('apiregistration.k8s.io', 'APIService', false);
export const CRDS = builtIn('apiextensions.k8s.io', 'CustomResourceDefinition', false);
export const ENDPOINT_SLICES = builtIn('discovery.k8s.io', 'EndpointSlice', true);
export const NODES = builtIn('', 'Node', false);
export const SERVICES = builtIn('', 'Service', true);
export const VOLUMES = builtIn('', 'PersistentVolume', false);

export function isKind(object: Kind, kind: Kind): boolean {
  return groupKind(object) === groupKind(kind);
}

/** The namespace whose bindings and labels apply to an object. For a Namespace that is itself. */
export function scopeOf(ref: ObjectRef): string | undefined {
  return isKind(ref, NAMESPACES) ? ref.name : ref.namespace;
}

/** `widgets.example.com`, which is also the name of the kind's CRD, or `secrets`. */
export function resourceName({ plural, group }: Resource): string {
  return group ? `${plural}.${group}` : plural;
}
