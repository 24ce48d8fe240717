import { Failure, problemAt } from '../core/problem.ts';
import { groupKind, idOf, nameOf } from '../core/ref.ts';
import type { ObjectRef } from '../core/types.ts';
import { isBuiltIn } from '../kube/kinds.ts';
import type { Desired } from './types.ts';

export const NAMESPACE_KIND = '/Namespace';
export const CRD_KIND = 'apiextensions.k8s.io/CustomResourceDefinition';

/** The order within a wave. Deletion runs it backwards. */
export const Rank = {
  foundation: 0,
  /** What a pod or a PVC is checked against when it is admitted. */
  policy: 1,
  support: 2,
  workload: 3,
  custom: 4,
  /** Last, however long a chain of `depends-on` is: these can refuse the app's own objects. */
  interceptor: 1_000_000,
} as const;

const RANKS = new Map<string, number>([
  ...[NAMESPACE_KIND, CRD_KIND].map((kind) => [kind, Rank.foundation] as const),
  ...[
    '/LimitRange',
    '/ResourceQuota',
    '/PersistentVolume',
    'storage.k8s.io/StorageClass',
    'scheduling.k8s.io/PriorityClass',
    'rbac.authorization.k8s.io/Role',
    'rbac.authorization.k8s.io/ClusterRole',
    // A Secret of a ServiceAccount's token is deleted if the account does not exist yet.
    '/ServiceAccount',
  ].map((kind) => [kind, Rank.policy] as const),
  ...[
    '/Pod',
    '/ReplicationController',
    'apps/Deployment',
    'apps/StatefulSet',
    'apps/DaemonSet',
    'apps/ReplicaSet',
    'batch/Job',
    'batch/CronJob',
    'autoscaling/HorizontalPodAutoscaler',
  ].map((kind) => [kind, Rank.workload] as const),
  ...[
    'apiregistration.k8s.io/APIService',
    'admissionregistration.k8s.io/MutatingWebhookConfiguration',
    'admissionregistration.k8s.io/ValidatingWebhookConfiguration',
    'admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding',
    'admissionregistration.k8s.io/MutatingAdmissionPolicyBinding',
  ].map((kind) => [kind, Rank.interceptor] as const),
]);

export function rankOf(ref: ObjectRef): number {
  return RANKS.get(groupKind(ref)) ?? (isBuiltIn(ref.group) ? Rank.support : Rank.custom);
}

/** Whether creating the object does a piece of work, so that it must not be done twice. */
export function runsOnce(ref: ObjectRef): boolean {
  return groupKind(ref) === 'batch/Job' || groupKind(ref) === '/Pod';
}

/** Objects that may be written at the same time. */
export interface Stage {
  wave: number;
  objects: Desired[];
  /** What must be healthy first, because one of them says that it depends on it. */
  after: Desired[];
}

/** Cuts objects into stages: by wave, then by rank, with each after what it depends on. */
export function stagesOf(objects: Desired[]): Stage[] {
  const byId = new Map(objects.map((object) => [object.id, object]));
  const dependenciesOf = (object: Desired): Desired[] =>
    object.traits.dependsOn?.flatMap((ref) => byId.get(idOf(ref)) ?? []) ?? [];
  const places = new Map<Desired, { wave: number; level: number }>();
  const place = (object: Desired, chain: Desired[]): { wave: number; level: number } => {
    const known = places.get(object);
    if (known) return known;
    if (chain.includes(object)) throw cycle([...chain.slice(chain.indexOf(object)), object]);
    const before = dependenciesOf(object).map((dependency) => place(dependency, [...chain, object]));
    const wave = Math.max(object.traits.wave, ...before.map((other) => other.wave));
    const levels = before.filter((other) => other.wave === wave).map((other) => other.level + 1);
    const found = { wave, level: Math.max(rankOf(object.ref), ...levels) };
    places.set(object, found);
    return found;
  };
  return inOrder(objects, (object) => place(object, [])).map((stage) => ({
    wave: places.get(stage[0]!)!.wave,
    objects: stage,
    after: [...new Set(stage.flatMap(dependenciesOf))],
  }));
}

/** Groups items that have the same place, earliest first. */
export function inOrder<T>(items: T[], placeOf: (item: T) => { wave: number; level: number }): T[][] {
  const groups = Map.groupBy(items, (item) => Object.values(placeOf(item)).join());
  return [...groups.values()].sort((first, second) => {
    const [a, b] = [placeOf(first[0]!), placeOf(second[0]!)];
    return a.wave - b.wave || a.level - b.level;
  });
}

function cycle(path: Desired[]): Failure {
  const cause = `its dependencies form a cycle: ${path.map((object) => nameOf(object.ref)).join(' -> ')}`;
  return new Failure(problemAt(path[0]!, { step: 'plan', cause, remedy: 'Remove one of them.' }));
}
