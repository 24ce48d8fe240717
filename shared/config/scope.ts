import { SYSTEM_NAMESPACE } from '../core/names.ts';
import { matchesPattern } from '../core/pattern.ts';
import type { ObjectRef } from '../core/types.ts';

/** What the operator lets a target touch. */
export interface Scope {
  /** Names, in which `*` stands for any run of characters. */
  namespaces: string[];
  clusterScoped: boolean;
}

/** The CLI's scope: its user's RBAC is the only limit. */
export const FULL_SCOPE: Scope = { namespaces: ['*'], clusterScoped: true };

export function coversNamespace(scope: Scope, namespace: string): boolean {
  return (
    namespace !== SYSTEM_NAMESPACE && scope.namespaces.some((pattern) => matchesPattern(pattern, namespace))
  );
}

/** Why the scope does not cover an object, or undefined if it does. */
export function outsideScope(scope: Scope, ref: ObjectRef): string | undefined {
  if (!ref.namespace && !scope.clusterScoped)
    return "it is cluster-scoped, which is outside the target's scope";
  const namespace = ref.group === '' && ref.kind === 'Namespace' ? ref.name : ref.namespace;
  if (namespace === undefined || coversNamespace(scope, namespace)) return undefined;
  return namespace === SYSTEM_NAMESPACE
    ? `the namespace ${SYSTEM_NAMESPACE} is never in a target's scope`
    : `the namespace ${namespace} is outside the target's scope (${scope.namespaces.join(', ')})`;
}
