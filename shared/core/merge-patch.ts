import { isDeepStrictEqual } from 'node:util';
import { isMap } from './json.ts';

/** The JSON merge patch that turns one map into another. It keeps the long integers of `parseJson` whole. */
export function mergePatch(from: object, to: object): Record<string, unknown> {
  const [a, b] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
  const changes = [...new Set([...a.keys(), ...b.keys()])].flatMap((key) => {
    const [before, after]: unknown[] = [a.get(key), b.get(key)];
    if (isDeepStrictEqual(before, after)) return [];
    return [[key, isMap(before) && isMap(after) ? mergePatch(before, after) : (after ?? null)] as const];
  });
  return Object.fromEntries(changes);
}
