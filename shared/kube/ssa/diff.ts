import { isDeepStrictEqual } from 'node:util';
import type { FieldChange } from '../../core/changes.ts';
import { cloneJson, isMap, valueAt } from '../../core/json.ts';
import { VERSION_ANNOTATION } from '../../core/names.ts';
import { HIDDEN, isSecret } from '../../core/scrub.ts';
import type { FieldPath, KubeObject } from '../../core/types.ts';
import { ourEntry } from './managers.ts';

/** A changed field, and its place in the object that it was changed from. */
export interface Difference extends FieldChange {
  at: FieldPath;
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** Annotations that change as a side effect of a write. The first holds a copy of the whole object. */
const SIDE_EFFECTS = [LAST_APPLIED, VERSION_ANNOTATION, 'deprecated.daemonset.template.generation'];

/** An object without its status and the metadata that the server maintains. */
export function contentOf({ status, metadata, ...rest }: KubeObject): KubeObject {
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, ...kept } = metadata;
  return { ...rest, metadata: kept };
}

export function differences(from: KubeObject, to: KubeObject): Difference[] {
  const found: Difference[] = [];
  const walk = (a: unknown, b: unknown, at: FieldPath, path: string): void => {
    if (a === b || (isEmpty(a) && isEmpty(b))) return;
    // A whole list item that comes or goes is shown as one change, and a map key by key.
    const byKey =
      (isMap(a) && isMap(b)) || (typeof at.at(-1) !== 'number' && isMap(a ?? {}) && isMap(b ?? {}));
    if (byKey) {
      for (const key of new Set([...Object.keys(a ?? {}), ...Object.keys(b ?? {})])) {
        if (path === 'metadata.annotations' && SIDE_EFFECTS.includes(key)) continue;
        walk(valueAt(a, key), valueAt(b, key), [...at, key], path + stepText(key, path));
      }
    } else if (isListOfMaps(a) && isListOfMaps(b)) {
      walkList(a ?? [], b ?? [], at, path);
    } else if (!isDeepStrictEqual(a, b)) {
      found.push({ path, at, from: a, to: b });
    }
  };
  const walkList = (a: unknown[], b: unknown[], at: FieldPath, path: string): void => {
    const [namesA, namesB] = [namesIn(a), namesIn(b)];
    if (!namesA || !namesB) {
      for (let i = 0; i < Math.max(a.length, b.length); i++) walk(a[i], b[i], [...at, i], `${path}[${i}]`);
      return;
    }
    for (const name of new Set([...namesA.keys(), ...namesB.keys()])) {
      const index = namesA.get(name) ?? a.length;
      walk(a[index], b[namesB.get(name) ?? b.length], [...at, index], `${path}[name=${name}]`);
    }
    const [orderA, orderB] = [
      [...namesA.keys()].filter((name) => namesB.has(name)),
      [...namesB.keys()].filter((name) => namesA.has(name)),
    ];
    if (!isDeepStrictEqual(orderA, orderB))
      found.push({ path: `${path} (order)`, at, from: orderA, to: orderB });
  };
  walk(contentOf(from), contentOf(to), [], '');
  // In a kind with no status subresource, a manifest can set `status` like any other field.
  if (ourEntry(to)?.fieldsV1?.['f:status']) walk(from.status, to.status, ['status'], 'status');
  return found;
}

/** The differences as people may see them. Of a Secret, only names and labels are not secret. */
export function shown(
  found: Difference[],
  { body, sensitive }: { body: KubeObject; sensitive?: boolean },
): FieldChange[] {
  return found.map(({ at, path, from, to }) => {
    const isLabel = at[0] === 'metadata' && at[1] === 'labels';
    const open = !sensitive && (!isSecret(body) || at[0] === 'type' || at[0] === 'immutable' || isLabel);
    if (open) return { path, from, to };
    return {
      path,
      from: from === undefined ? from : HIDDEN,
      to: to === undefined ? to : HIDDEN,
      hidden: true,
    };
  });
}

/** A copy of an object without the values at these paths, none of which lies inside another. */
export function without(object: KubeObject, paths: FieldPath[]): KubeObject {
  const copy = cloneJson(object);
  const places = paths.map((path) => ({ parent: valueAt(copy, ...path.slice(0, -1)), key: path.at(-1)! }));
  // Later items first, so that removing one does not move the next.
  for (const { parent, key } of places.sort((a, b) => (Number(b.key) || 0) - (Number(a.key) || 0))) {
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else if (isMap(parent)) delete parent[key];
  }
  return copy;
}

/** What an apply would leave, as near as we can tell where the server cannot be asked. */
export function overlay<T>(live: T, wanted: T): T {
  if (isMap(live) && isMap(wanted)) {
    const merged = Object.entries(wanted).map(([key, value]) => [key, overlay(live[key], value)]);
    return { ...live, ...Object.fromEntries(merged) } as T;
  }
  if (!Array.isArray(live) || !Array.isArray(wanted)) return wanted ?? live;
  const names = namesIn(live);
  return wanted.map((item: unknown, index) =>
    overlay(live[names ? (names.get(valueAt<string>(item, 'name') ?? '') ?? -1) : index], item),
  ) as T;
}

export function pathText(path: FieldPath): string {
  return path.reduce<string>(
    (text, key) => text + (typeof key === 'number' ? `[${key}]` : stepText(key, text)),
    '',
  );
}

function stepText(key: string, before: string): string {
  return /^[\w-]+$/.test(key) ? `${before && '.'}${key}` : `[${JSON.stringify(key)}]`;
}

function isEmpty(value: unknown): boolean {
  return value == null || (Array.isArray(value) && value.length === 0);
}

function isListOfMaps(value: unknown): value is unknown[] | undefined {
  return value === undefined || (Array.isArray(value) && value.every(isMap));
}

/** The index of each item by its name, if every item has a name of its own. */
function namesIn(list: unknown[]): Map<string, number> | undefined {
  const names = new Map(list.map((item, index) => [valueAt<string>(item, 'name'), index]));
  const named = names.size === list.length && [...names.keys()].every((name) => typeof name === 'string');
  return named ? (names as Map<string, number>) : undefined;
}
