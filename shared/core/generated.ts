import { groupKind, idOf } from './ref.ts';
import type { ObjectRef } from './types.ts';

/** Kustomize's hash, or a chart's hexadecimal one. Digits alone are more likely a date. */
const HASH_SUFFIX = /-([2456789bcdfghkmt]{10}|(?=\d*[a-f])[\da-f]{8,64})$/;

/** What all versions of a ConfigMap or Secret share, if its name ends in a hash of its content. */
export function generatorOf(ref: ObjectRef): string | undefined {
  const isGenerated = ['/ConfigMap', '/Secret'].includes(groupKind(ref)) && HASH_SUFFIX.test(ref.name);
  return isGenerated ? idOf({ ...ref, name: ref.name.replace(HASH_SUFFIX, '') }) : undefined;
}
