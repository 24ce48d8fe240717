import { isDeepStrictEqual } from 'node:util';
import { isMap, valueAt } from '../../core/json.ts';
import type { FieldPath, FieldSet, KubeObject, ManagedFieldsEntry } from '../../core/types.ts';

/** One field of a `managedFields` entry: `['f:spec', 'f:ports', 'k:{"port":80}', 'f:name']`. */
export type Member = readonly string[];

export const REPLICAS: Member = ['f:spec', 'f:replicas'];

export function membersOf(...entries: (ManagedFieldsEntry | undefined)[]): Member[] {
  const members: Member[] = [];
  const walk = (set: FieldSet, path: Member): void => {
    const steps = Object.keys(set);
    if (path.length > 0 && (steps.length === 0 || '.' in set)) members.push(path);
    for (const step of steps) if (step !== '.') walk(set[step]!, [...path, step]);
  };
  for (const entry of entries) walk(entry?.fieldsV1 ?? {}, []);
  return members;
}

export function setOf(members: Member[]): FieldSet {
  const root: FieldSet = {};
  const nodes = members.map((member) => member.reduce((node, step) => (node[step] ??= {}), root));
  for (const node of nodes) if (Object.keys(node).length > 0) node['.'] = {};
  return root;
}

/** Every field that anyone owns. */
export function ownedFields({ metadata }: KubeObject): FieldSet {
  return setOf(membersOf(...(metadata.managedFields ?? [])));
}

/** Whether the set has the member, or anything inside it. */
export function reaches(set: FieldSet | undefined, member: Member): boolean {
  return valueAt(set, ...member) !== undefined;
}

/** Whether the set has the member as one of its leaves, or inside one. */
export function covers(set: FieldSet, member: Member): boolean {
  let node: FieldSet | undefined = set;
  return member.some((step) => (node = node?.[step]) !== undefined && Object.keys(node).length === 0);
}

/** The members that lie inside no other. */
export function outermost(members: Member[]): Member[] {
  const keys = new Set(members.map((member) => JSON.stringify(member)));
  const inside = (member: Member): boolean =>
    member.some((_, end) => keys.has(JSON.stringify(member.slice(0, end))));
  return [...keys].map((key) => JSON.parse(key) as Member).filter((member) => !inside(member));
}

/** Where a member is in an object, if the object has it. */
export function locate(object: unknown, member: Member): FieldPath | undefined {
  const path: (string | number)[] = [];
  let value = object;
  for (const step of member) {
    const key = step.startsWith('f:') ? step.slice(2) : Array.isArray(value) ? indexIn(value, step) : -1;
    value = valueAt(value, key);
    if (value === undefined) return undefined;
    path.push(key);
  }
  return path;
}

/** Where a member is in a manifest that sets it to null, which `locate` takes for absent. */
export function locateNull(manifest: unknown, member: Member): FieldPath | undefined {
  const [parent, key] = [locate(manifest, member.slice(0, -1)), member.at(-1)!.slice(2)];
  return parent && valueAt<Record<string, unknown>>(manifest, ...parent)![key] === null
    ? [...parent, key]
    : undefined;
}

/** Where a member is in a manifest, which may leave out a list's key that has a default, as it does a port's protocol. */
export function locateInManifest(manifest: unknown, member: Member): FieldPath | undefined {
  const lenient = member.map((step) => step.replace(',"protocol":"TCP"', ''));
  return locate(manifest, member) ?? locate(manifest, lenient);
}

export function isIn(manifest: unknown, member: Member): boolean {
  return locateInManifest(manifest, member) !== undefined;
}

/**
 * The member for a place in an object. Only the server knows a list's keys, so they are read from a set
 * that has the item. Undefined inside a list that no one owns by item.
 */
export function memberAt(object: unknown, path: FieldPath, known: FieldSet): Member | undefined {
  const member: string[] = [];
  for (const [depth, key] of path.entries()) {
    const list = valueAt<unknown[]>(object, ...path.slice(0, depth)) ?? [];
    const siblings = (): string[] => Object.keys(valueAt<FieldSet>(known, ...member) ?? {});
    const step =
      typeof key === 'string' ? `f:${key}` : siblings().find((item) => indexIn(list, item) === key);
    if (step === undefined) return undefined;
    member.push(step);
  }
  return member;
}

/** Whether one path is the other, or leads to it. */
export function overlap(a: FieldPath, b: FieldPath): boolean {
  return a.every((step, index) => index >= b.length || String(step) === String(b[index]));
}

/** The entries that own the value at a path, or a part of it, or the whole that it is part of. */
export function ownersAt(
  object: unknown,
  path: FieldPath,
  entries: ManagedFieldsEntry[],
): ManagedFieldsEntry[] {
  const owns = (set: FieldSet, value: unknown, depth: number): boolean => {
    const key = path[depth];
    const steps = Object.keys(set);
    if (key === undefined || steps.length === 0) return depth > 0;
    const step = Array.isArray(value)
      ? steps.find((item) => indexIn(value, item) === Number(key))
      : `f:${key}`;
    return step !== undefined && step in set && owns(set[step]!, valueAt(value, key), depth + 1);
  };
  return entries.filter((entry) => owns(entry.fieldsV1 ?? {}, object, 0));
}

function indexIn(list: unknown[], step: string): number {
  if (!/^[kvi]:/.test(step)) return -1;
  const wanted: unknown = JSON.parse(step.slice(2));
  if (step.startsWith('i:')) return wanted as number;
  if (step.startsWith('v:') || !isMap(wanted))
    return list.findIndex((item) => isDeepStrictEqual(item, wanted));
  return list.findIndex((item) =>
    Object.entries(wanted).every(([key, value]) => valueAt(item, key) === value),
  );
}
