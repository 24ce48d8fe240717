import { isMap, valueAt } from '../core/json.ts';
import { count } from '../core/numbers.ts';
import { groupKind, refOf } from '../core/ref.ts';
import type { FieldPath, KubeObject } from '../core/types.ts';
import { overlap } from '../kube/ssa/fieldset.ts';

// What a StatefulSet's spec says about its pods and their PVCs.

export const REPLICAS_PATH = ['spec', 'replicas'];
export const START_PATH = ['spec', 'ordinals', 'start'];
export const WHEN_SCALED_PATH = ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled'];

/** The ordinals of a StatefulSet's pods: `replicas` of them, counting from `start`. */
export interface Range {
  start: number;
  replicas: number;
}

export function rangeOf(set: KubeObject): Range {
  return {
    start: valueAt<number>(set, ...START_PATH) ?? 0,
    replicas: valueAt<number>(set, ...REPLICAS_PATH) ?? 1,
  };
}

export function setsRange(field: FieldPath): boolean {
  return [REPLICAS_PATH, START_PATH].some((path) => overlap(path, field));
}

export function ordinalsIn({ start, replicas }: Range): number[] {
  return Array.from({ length: replicas }, (_, index) => start + index);
}

export function includes({ start, replicas }: Range, ordinal: number): boolean {
  return ordinal >= start && ordinal < start + replicas;
}

/** The names of its PVC templates. Any other kind of object has none. */
export function templateNamesOf(set: KubeObject): string[] {
  const templates = valueAt(set, 'spec', 'volumeClaimTemplates');
  if (groupKind(refOf(set)) !== 'apps/StatefulSet' || !Array.isArray(templates)) return [];
  return templates.filter(isMap).flatMap((template) => valueAt<string>(template, 'metadata', 'name') ?? []);
}

/** Whether it is a StatefulSet whose PVCs Kubernetes deletes at this event. */
export function deletesPvcs(set: KubeObject, event: 'whenScaled' | 'whenDeleted'): boolean {
  const policy = valueAt(set, 'spec', 'persistentVolumeClaimRetentionPolicy', event);
  return policy === 'Delete' && templateNamesOf(set).length > 0;
}

/** Whether going from one spec to the other removes a pod, while either has `whenScaled: Delete`. */
export function shrinksUnsafely(from: KubeObject, to: KubeObject): boolean {
  return (
    [from, to].some((set) => deletesPvcs(set, 'whenScaled')) &&
    ordinalsIn(rangeOf(from)).some((ordinal) => !includes(rangeOf(to), ordinal))
  );
}

/** Says that a StatefulSet was not scaled down, and why. */
export function describeKeptRange({ start, replicas }: Range): string {
  const pods = `${count(replicas, 'replica')}${start > 0 ? ` from ordinal ${start}` : ''}`;
  return `it keeps its ${pods}, because with \`whenScaled: Delete\` a scale-down deletes PVCs`;
}
