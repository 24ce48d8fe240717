import type { ObjectRef } from '../../core/types.ts';
import { assetOf, assetOfDomain, inDomains } from '../../kube/kinds.ts';
import { API_SERVICES, WEBHOOK_CONFIGURATIONS } from '../../kube/resources.ts';
import { isKind } from './kinds.ts';

const BARE_NAMES = ['kubernetes', 'orphan', 'foregroundDeletion'];

export function isKubernetesOwn(finalizer: string): boolean {
  return BARE_NAMES.includes(finalizer) || inDomains(finalizer, ['kubernetes.io', 'k8s.io']);
}

/** Why no setting lets a sweep remove this finalizer, or undefined if one may. */
export function protection(object: ObjectRef, finalizer: string): string | undefined {
  const names = [finalizer, object.group];
  const mentions = (words: RegExp): boolean => names.some((name) => words.test(name));
  if (isKubernetesOwn(finalizer)) return "it is Kubernetes' own";
  const asset = assetOf(object) ?? assetOfDomain(finalizer) ?? assetOfDomain(object.group);
  if (asset) return `it guards ${asset}`;
  if (mentions(/(^|[^a-z])(csi|longhorn)/i)) return 'it guards storage';
  if (mentions(/load-?balancer|crossplane|karpenter/i)) return 'it guards a cloud resource';
  if ([API_SERVICES, ...WEBHOOK_CONFIGURATIONS].some((kind) => isKind(object, kind))) {
    return 'a sweep changes no webhook or APIService';
  }
  return undefined;
}
