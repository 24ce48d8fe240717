import type { Operation } from 'fast-json-patch';
import { valueAt } from '../core/json.ts';
import type { FieldPath } from '../core/types.ts';

export function pointerTo(path: FieldPath): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** The operation that sets a field, making the maps on the way to it that the object lacks. */
export function setField(object: unknown, path: FieldPath, value: unknown): Operation {
  const parent = path.slice(0, -1);
  return valueAt(object, ...parent) === undefined
    ? setField(object, parent, { [path.at(-1)!]: value })
    : { op: 'add', path: pointerTo(path), value };
}
