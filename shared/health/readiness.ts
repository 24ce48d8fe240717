import { valueAt } from '../core/json.ts';
import { groupKind, refOf } from '../core/ref.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import { hasNoStatus, isBuiltIn } from '../kube/kinds.ts';
import {
  admissionPolicyHealth,
  apiServiceHealth,
  attachmentHealth,
  autoscalerHealth,
  budgetHealth,
  cronJobHealth,
  definitionHealth,
  deviceClaimHealth,
  healthyUnless,
  ingressHealth,
  migrationHealth,
  pvcHealth,
  serviceHealth,
  signingRequestHealth,
  volumeHealth,
} from './built-in.ts';
import { conventionalHealth } from './conventions.ts';
import { HEALTHY, progressing, type Health } from './health.ts';
import { deploymentHealth, jobHealth, podHealth, replicaSetHealth, setHealth } from './workloads.ts';

/** A kind's rule. `hook` says that the object must run to its end. */
export type HealthCheck = (object: KubeObject, hook: boolean) => Health;

const BUILT_IN: Record<string, HealthCheck> = {
  'apps/Deployment': deploymentHealth,
  'apps/StatefulSet': setHealth,
  'apps/DaemonSet': setHealth,
  'apps/ReplicaSet': replicaSetHealth,
  '/ReplicationController': replicaSetHealth,
  'batch/Job': jobHealth,
  '/Pod': podHealth,
  '/PersistentVolumeClaim': pvcHealth,
  '/Service': serviceHealth,
  'apiextensions.k8s.io/CustomResourceDefinition': definitionHealth,
  'apiregistration.k8s.io/APIService': apiServiceHealth,
  'autoscaling/HorizontalPodAutoscaler': autoscalerHealth,
  'policy/PodDisruptionBudget': budgetHealth,
  'batch/CronJob': cronJobHealth,
  'networking.k8s.io/Ingress': ingressHealth,
  'networking.k8s.io/ServiceCIDR': healthyUnless('Ready=False'),
  '/Node': healthyUnless('Ready=False', 'Ready=Unknown'),
  '/PersistentVolume': volumeHealth,
  'storage.k8s.io/VolumeAttachment': attachmentHealth,
  'certificates.k8s.io/CertificateSigningRequest': signingRequestHealth,
  'certificates.k8s.io/PodCertificateRequest': signingRequestHealth,
  'admissionregistration.k8s.io/ValidatingAdmissionPolicy': admissionPolicyHealth,
  'flowcontrol.apiserver.k8s.io/FlowSchema': healthyUnless('Dangling=True'),
  'resource.k8s.io/ResourceClaim': deviceClaimHealth,
  'storagemigration.k8s.io/StorageVersionMigration': migrationHealth,
};

/** Whether Pilotboat, with no rule given, needs to read an object to tell that it is healthy. */
export function hasHealth(ref: ObjectRef, body?: KubeObject): boolean {
  const key = groupKind(ref);
  if (key === '/Service' && body) return valueAt(body, 'spec', 'type') === 'LoadBalancer';
  return key in BUILT_IN || !(isBuiltIn(ref.group) || hasNoStatus(ref));
}

/** The health of an object, from the object alone. */
export function healthOf(
  object: KubeObject,
  { rule, hook = false }: { rule?: HealthCheck; hook?: boolean } = {},
): Health {
  const ref = refOf(object);
  const key = groupKind(ref);
  const check = rule ?? BUILT_IN[key] ?? (hasHealth(ref) ? conventionalHealth : () => HEALTHY);
  const health = check(object, hook);
  // A Job's end counts even while it deletes itself.
  const ended = key === 'batch/Job' && health.state !== 'progressing';
  return object.metadata.deletionTimestamp && !ended ? progressing('it is terminating') : health;
}
