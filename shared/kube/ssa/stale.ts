import { valueAt } from '../../core/json.ts';
import type { FieldPath, KubeObject } from '../../core/types.ts';
import type { StatusCause } from '../errors.ts';
import { pathIn } from '../rejection.ts';
import { isIn, memberAt, outermost, ownedFields, type Member } from './fieldset.ts';
import { handAdded } from './leftovers.ts';

/**
 * The live fields that make a valid object's apply fail: defaults, and fields that another manager also
 * owns, which stay although the manifest has moved on. A `rollingUpdate` beside `type: Recreate` is one
 * (kubernetes/kubernetes#100151), and so is a probe's old handler beside its new one.
 */
export function staleFields(live: KubeObject, wanted: KubeObject, causes: StatusCause[]): Member[] {
  const known = ownedFields(live);
  const unwanted = (path: FieldPath): Member[] => {
    const member = memberAt(live, path, known);
    return member && !isIn(wanted, member) ? [member] : [];
  };
  const childrenOf = (path: FieldPath): FieldPath[] => {
    const value = valueAt<object>(live, ...path) ?? {};
    return Object.keys(value).map((key) => [...path, Array.isArray(value) ? Number(key) : key]);
  };
  const stale = causes.flatMap(({ field = '', reason }) => {
    const { path, whole } = pathIn(live, field);
    const itemAt = path.findLastIndex((step) => typeof step === 'number');
    if (reason === 'FieldValueDuplicate')
      return childrenOf(whole ? path.slice(0, itemAt) : path).flatMap(unwanted);
    const [onTheWay] = path.slice(1).flatMap((_, depth) => unwanted(path.slice(0, depth + 2)));
    if (onTheWay) return [onTheWay];
    const parent = whole ? path.slice(0, -1) : path;
    if (parent.length > 1) return childrenOf(parent).flatMap(unwanted);
    if (path[0] !== 'spec') return [];
    // The rest of `spec` is too much to sweep away for one field's sake, so only what people set goes.
    return handAdded(live).filter(
      (member) => member.length === 2 && member[0] === 'f:spec' && !isIn(wanted, member),
    );
  });
  return outermost(stale);
}
