import { matchesPattern } from '../../core/pattern.ts';
import { inDomains, isBuiltIn } from '../../kube/kinds.ts';
import type { AccountRight, PersonRight } from './rbac.ts';

interface Tool {
  accounts: string[];
  /** The domains of the tool's own kinds and finalizers. For those it does count as the controller. */
  domains: string[];
}

const TOOLS: Record<string, Tool> = {
  argocd: {
    accounts: ['*/*argocd-application-controller', '*/*argocd-server', 'argocd/argocd-*'],
    domains: ['argoproj.io'],
  },
  flux: {
    // Rancher has a helm-controller too, so that name counts only in Flux's namespace.
    accounts: [
      '*/kustomize-controller',
      ...[
        'helm-controller',
        'source-*',
        'notification-controller',
        'image-*-controller',
        'flux-operator',
      ].map((name) => `flux*/${name}`),
    ],
    domains: ['fluxcd.io', 'fluxcd.controlplane.io'],
  },
  velero: { accounts: ['*/velero', '*/*velero-server'], domains: ['velero.io'] },
};

const PILOTBOAT = /^pilotboat($|[:-])/;
/** The parts of Kubernetes and of EKS, whose roles name the built-in groups in every cluster. */
const CONTROL_PLANE = /^(eks:|system:(kube-|node|bootstrap|masters$|monitoring$|apiserver$))/;

/**
 * Whether a workload's right says nothing, because its account is a listed tool's. Such a tool still counts
 * for its own kinds and finalizers, and for a custom kind that its role names.
 */
export function disregardsAccount(
  list: string[],
  account: string,
  right: AccountRight,
  { group, finalizer }: { group: string; finalizer: string },
): boolean {
  if (right.named && !isBuiltIn(group)) return false;
  const tools = list
    .map((entry) => TOOLS[entry] ?? { accounts: [entry], domains: [] })
    .filter(({ accounts }) => accounts.some((pattern) => matchesPattern(pattern, account)));
  return (
    tools.length > 0 &&
    !tools.some(({ domains }) => inDomains(group, domains) || inDomains(finalizer, domains))
  );
}

export function disregardsPerson(list: string[], { holder, name }: PersonRight, group: string): boolean {
  return (
    PILOTBOAT.test(name) ||
    (isBuiltIn(group) && CONTROL_PLANE.test(name)) ||
    list.some((entry) => entry.startsWith(`${holder}:`) && matchesPattern(entry, `${holder}:${name}`))
  );
}
