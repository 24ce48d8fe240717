import type { Fault } from '../config/issues.ts';
import { isMap } from '../core/json.ts';
import { LIMITS } from '../core/limits.ts';
import { Failure, type Problem } from '../core/problem.ts';
import { refOf } from '../core/ref.ts';
import type { FieldPath, KubeObject, Manifest } from '../core/types.ts';
import type { YamlDocument } from '../core/yaml/read.ts';

/** The objects of a file's documents, with Lists opened. Throws if any document is not an object. */
export function manifestsOf(documents: YamlDocument[], file: string): Manifest[] {
  const manifests: Manifest[] = [];
  const problems: Problem[] = [];

  function add(value: unknown, document: YamlDocument, within: FieldPath): void {
    if (problems.length >= LIMITS.problems) return;
    if (isList(value))
      return itemsOf(value).forEach((item, index) => add(item, document, [...within, 'items', index]));
    const lineOf = (path: FieldPath): number => document.lineOf([...within, ...path]);
    const unnamed = identityFaults(value);
    const body = value as KubeObject;
    for (const { path, ...fault } of unnamed.length > 0 ? unnamed : textFaults(body)) {
      const object = unnamed.length === 0 && { object: refOf(body) };
      problems.push({ step: 'read', origin: { file, line: lineOf(path) }, ...object, ...fault });
    }
    manifests.push({ body, origin: { file, line: within.length > 0 ? lineOf([]) : document.line }, lineOf });
  }

  for (const document of documents) add(document.value, document, []);
  if (problems.length > 0) throw new Failure(problems);
  return manifests;
}

/** Whether a document was meant as a Kubernetes object, even if it lacks part of what makes one. */
export function looksLikeManifest(value: unknown): boolean {
  if (Array.isArray(value))
    return value.some((item) => isMap(item) && 'apiVersion' in item && 'kind' in item);
  // One stray line, such as a // comment above JSON, can make a whole manifest one string.
  if (typeof value === 'string') return value.includes('apiVersion');
  if (!isMap(value)) return false;
  const keys = new Set(Object.keys(value).map((key) => key.trim().toLowerCase()));
  const hasBody = ['spec', 'data', 'stringdata', 'items', 'rules'].some((key) => keys.has(key));
  const isVersioned = keys.has('apiversion') && typeof value.apiVersion !== 'number';
  if (isVersioned && /^([\w.-]+\/v\d\w*|v1)$/.test(`${value.apiVersion as string}`)) return true;
  return [isVersioned, keys.has('kind'), keys.has('metadata'), hasBody].filter(Boolean).length >= 2;
}

function isList(value: unknown): value is Record<string, unknown> {
  if (!isMap(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return false;
  // A custom resource may be called AllowList.
  return (
    Array.isArray(value.items) || (value.items == null && !(isMap(value.metadata) && value.metadata.name))
  );
}

/** The API server leaves the kind off the items of a list of one kind. */
function itemsOf({ apiVersion, kind, items }: Record<string, unknown>): unknown[] {
  const inherited = { apiVersion, kind: (kind as string).slice(0, -'List'.length) };
  return ((items ?? []) as unknown[]).map((item) =>
    isMap(item) && inherited.kind && !item.kind && !item.apiVersion ? { ...inherited, ...item } : item,
  );
}

function identityFaults(value: unknown): Fault[] {
  if (!isMap(value)) {
    const cause = `this document is ${typeName(value)}, not a Kubernetes object`;
    const remedy = Array.isArray(value)
      ? 'Put --- between objects.'
      : 'Look for a stray line, or a // comment.';
    return [{ path: [], cause, remedy }];
  }
  const metadata = isMap(value.metadata) ? value.metadata : {};
  const faults: Fault[] = [];
  const check = (found: unknown, required: boolean, ...path: string[]): void => {
    if (found != null && typeof found !== 'string') faults.push(notText(path, found));
    else if (required && !found) faults.push({ path, cause: `this object has no ${path.join('.')}` });
  };
  check(value.apiVersion, true, 'apiVersion');
  check(value.kind, true, 'kind');
  check(metadata.name, !metadata.generateName, 'metadata', 'name');
  check(metadata.generateName, false, 'metadata', 'generateName');
  check(metadata.namespace, false, 'metadata', 'namespace');
  if (faults.length === 0) metadata.name ??= '';
  return faults;
}

/** The maps of text that the engine reads or adds to. For a Secret, the API server's error would show the value. */
function textFaults(body: KubeObject): Fault[] {
  const faults: Fault[] = [];
  const check = (map: unknown, ...path: string[]): void => {
    if (map == null) return;
    if (!isMap(map))
      return void faults.push({ path, cause: `${path.join('.')} is ${typeName(map)}, not a map` });
    for (const key in map)
      if (map[key] !== null && typeof map[key] !== 'string') faults.push(notText([...path, key], map[key]));
  };
  check(body.metadata.labels, 'metadata', 'labels');
  check(body.metadata.annotations, 'metadata', 'annotations');
  if (body.kind === 'Secret' && body.apiVersion === 'v1') {
    check(body.data, 'data');
    check(body.stringData, 'stringData');
  }
  return faults;
}

function notText(path: string[], value: unknown): Fault {
  return {
    path,
    cause: `${path.join('.')} is ${typeName(value)}, not a string`,
    remedy: 'Put it in quotes.',
  };
}

function typeName(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return 'a list';
  return isMap(value) ? 'a map' : JSON.isRawJSON(value) ? 'a number' : `a ${typeof value}`;
}
