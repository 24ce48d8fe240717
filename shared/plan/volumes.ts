import { isDeepStrictEqual } from 'node:util';
import { isMap, valueAt } from '../core/json.ts';
import type { Problem } from '../core/problem.ts';
import { quantity } from '../core/quantity.ts';
import { showValue } from '../core/show-value.ts';
import type { FieldPath } from '../core/types.ts';
import { pathText } from '../kube/ssa/diff.ts';

export const SIZE = ['spec', 'resources', 'requests', 'storage'] as const;
const MODES = ['spec', 'accessModes'] as const;

/** What a PVC keeps for life, and how to spell each so that equal values compare equal. */
const FIXED: [FieldPath, (value: unknown) => unknown][] = [
  [MODES, (modes) => (Array.isArray(modes) ? modes.toSorted() : modes)],
  [['spec', 'resources', 'limits', 'storage'], quantity],
  [['spec', 'selector'], (selector) => selector],
  [['spec', 'volumeName'], (name) => name],
  [['spec', 'storageClassName'], (name) => name],
  [['spec', 'volumeMode'], (mode) => mode ?? 'Filesystem'],
];

export interface PvcRules {
  /** Whether we set this field before, so that leaving it out is a change. The cluster fills in the others. */
  wasOurs: (path: FieldPath) => boolean;
  /** Take the live size in place of a smaller one, rather than refuse. */
  keepSize: boolean;
}

/**
 * Compares a PVC, or a PVC template, with its live self. It gives what cannot be done, and respells
 * `wanted` in place where the two agree in all but spelling.
 */
export function reconcilePvc(
  wanted: unknown,
  live: unknown,
  { wasOurs, keepSize }: PvcRules,
): { field: FieldPath; problem: Problem }[] {
  const refusal = (field: FieldPath, verb: string): { field: FieldPath; problem: Problem } => {
    const [from, to] = [live, wanted].map((pvc) => valueAt(pvc, ...field));
    const values = [from, to].map((value) => (value === undefined ? 'unset' : showValue(value)));
    const cause = `${pathText(field)} of a PVC cannot ${verb} (from ${values[0]} to ${values[1]})`;
    const remedy = 'Put the old value back, or add a PVC with a new name and move the data.';
    return { field, problem: { step: 'plan', cause, remedy } };
  };
  const takeLive = (path: FieldPath): void => {
    const parent = valueAt(wanted, ...path.slice(0, -1));
    if (isMap(parent)) parent[path.at(-1)!] = valueAt(live, ...path);
  };

  const refusals = FIXED.filter(([path, spell]) => {
    const [from, to] = [valueAt(live, ...path), valueAt(wanted, ...path)];
    // Charts often write `volumeName: ""` for none.
    const unset = to === undefined || (to === '' && path.at(-1) === 'volumeName');
    if (unset && to !== undefined) takeLive(path);
    else if (!unset || wasOurs(path)) return !isDeepStrictEqual(spell(from), spell(to));
    return false;
  }).map(([path]) => refusal(path, 'change'));
  if (refusals.length === 0) takeLive(MODES);
  if (quantity(valueAt(wanted, ...SIZE)) < quantity(valueAt(live, ...SIZE))) {
    if (keepSize) takeLive(SIZE);
    else refusals.push(refusal(SIZE, 'shrink'));
  }
  return refusals;
}
