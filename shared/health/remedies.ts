import { valueAt } from '../core/json.ts';
import { groupKind } from '../core/ref.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import type { Trouble } from './pods.ts';

export function remedyForPod({ metadata }: KubeObject, { reason, container, detail = '' }: Trouble): string {
  const pod = `${metadata.name} -n ${metadata.namespace}`;
  const logs = `kubectl logs ${pod}${container ? ` -c ${container}` : ''}`;
  if (`${reason} ${detail}`.includes('OOMKilled'))
    return "Raise the container's memory limit, or make it use less.";
  switch (reason) {
    case 'ErrImagePull':
    case 'ImagePullBackOff':
    case 'InvalidImageName':
    case 'ErrImageNeverPull':
      return "Check the image's name and tag, and the pod's imagePullSecrets.";
    case 'CreateContainerConfigError':
      return 'Check that the Secrets and ConfigMaps that the container uses exist and have its keys.';
    case 'CrashLoopBackOff':
      return `See why it exits: ${logs} --previous`;
    case 'Error':
      return `See why it exited: ${logs}`;
    case 'NotReady':
      return `Check its readiness probe, and its log: ${logs}`;
    case 'Unschedulable':
      return "Add nodes, or change the pod's requests, node selector, tolerations or PVCs.";
    default:
      return `See what it waits for: kubectl describe pod ${pod}`;
  }
}

export function remedyFor(ref: ObjectRef, live: KubeObject | undefined): string {
  if (!live || live.metadata.deletionTimestamp) return 'Find out what deleted it, then deploy again.';
  const kind = groupKind(ref);
  if (kind === '/PersistentVolumeClaim')
    return 'Check that its StorageClass exists and that its provisioner runs.';
  if (kind === 'apiregistration.k8s.io/APIService')
    return 'Check that its Service exists and has a ready pod.';
  if (kind === 'autoscaling/HorizontalPodAutoscaler')
    return 'Check its scaleTargetRef and metrics, and that no other autoscaler selects the same pods.';
  if (kind === '/Service') return 'Check that the cluster runs a load balancer controller.';
  if (kind === 'apps/Deployment' && valueAt(live, 'spec', 'paused')) {
    return `Resume it: kubectl rollout resume deployment ${ref.name} -n ${ref.namespace}`;
  }
  // A Certificate's own status does not say that its issuer is missing or not ready.
  if (kind === 'cert-manager.io/Certificate')
    return `Check that its issuer exists and is ready: kubectl describe certificaterequests -n ${ref.namespace}`;
  if (kind === 'argoproj.io/Rollout') {
    const [phase, rollout] = [valueAt(live, 'status', 'phase'), `${ref.name} -n ${ref.namespace}`];
    if (phase === 'Paused')
      return `Promote it with kubectl argo rollouts promote ${rollout}, or raise the timeout.`;
    if (phase === 'Degraded')
      return `Deploy a fix, or see why it stopped: kubectl argo rollouts get rollout ${rollout}`;
  }
  return ref.group.includes('.')
    ? 'Check that its controller runs, and read its log. If it only needs longer, raise the timeout.'
    : 'If it only needs longer, raise the timeout.';
}
