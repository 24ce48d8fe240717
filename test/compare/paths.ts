import { isMap } from '../../shared/core/json.ts';
import type { FieldPath } from '../../shared/core/types.ts';

/** The API server leaves these maps out when they are empty, so a missing one is compared as an empty one. */
const OPTIONAL = ['labels', 'annotations'];

/** The paths at which two values differ. Order in a list counts, and so does empty against missing. */
export function differingPaths(one: unknown, other: unknown, path: FieldPath = []): FieldPath[] {
  if (path.length === 2 && path[0] === 'metadata' && OPTIONAL.includes(path[1] as string))
    [one, other] = [one ?? {}, other ?? {}];
  if (isMap(one) && isMap(other))
    return Object.keys({ ...one, ...other }).flatMap((key) =>
      differingPaths(one[key], other[key], [...path, key]),
    );
  if (Array.isArray(one) && Array.isArray(other) && one.length === other.length)
    return one.flatMap((item, index) => differingPaths(item, other[index], [...path, index]));
  return JSON.stringify(one) === JSON.stringify(other) ? [] : [path];
}
