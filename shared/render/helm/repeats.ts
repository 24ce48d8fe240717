// Helm's client-side requests may repeat an object, or a key of a list. Server-side apply may do neither, so a
// chart's output is reduced to what Helm would end with.
import { isDeepStrictEqual } from 'node:util';
import { identityOf } from '../../core/duplicates.ts';
import { isMap, valueAt } from '../../core/json.ts';
import { problemAt, type Problem } from '../../core/problem.ts';
import { groupOf } from '../../core/ref.ts';
import type { KubeObject, Manifest } from '../../core/types.ts';
import { isBuiltIn } from '../../kube/kinds.ts';
import { podTemplateOf } from '../../kube/pod-template.ts';
import { withoutShadowed } from './repeated-env.ts';
import { renamePort } from './repeated-ports.ts';

type Entry = Record<string, unknown>;
type KeyOf = (entry: Entry) => unknown;

/** The objects of a release, each once and with no key twice in a list. Bodies are changed in place. */
export function withoutRepeats(
  rendered: Manifest[],
  { namespace, isInstall }: { namespace: string; isInstall: boolean },
  warnings: Problem[],
): Manifest[] {
  const warn = (manifest: Manifest, cause: string): void =>
    void warnings.push(problemAt(manifest, { step: 'render', cause }));
  const manifests = lastCopies(rendered, namespace, warn);
  const builtIn = manifests.filter(({ body }) => isBuiltIn(groupOf(body.apiVersion)));
  const neighboursOf = ({ metadata }: KubeObject): KubeObject[] =>
    manifests
      .map(({ body }) => body)
      .filter((other) => (other.metadata.namespace || namespace) === (metadata.namespace || namespace));

  for (const manifest of builtIn) {
    const { body } = manifest;
    // The API server refuses these repeats in a new object. Only the patch of an upgrade merges them.
    const mergeOnUpgrade = (holder: unknown, field: string, keyOf: KeyOf): void =>
      reduce(holder, field, keyOf, (copies) => {
        if (isInstall) return copies;
        warn(manifest, `${field} has ${keyOf(copies[0]!)} more than once, so the entries are merged`);
        return [copies.reduce(mergedUnder)];
      });
    const template = podTemplateOf(body);
    const pod = template?.spec;
    for (const container of ['initContainers', 'containers'].flatMap((list) => entriesAt(pod, list))) {
      if (entriesAt(container, 'env').length > 1) container.env = withoutShadowed(container.env as Entry[]);
      reduce(container, 'ports', portKey('containerPort'), (copies) => {
        const port = copies.reduce(mergedUnder);
        for (const { name } of copies.filter(({ name }) => name && name !== port.name)) {
          renamePort(name, port.name, container, template!.metadata?.labels, neighboursOf(body));
          const cause = `port ${port.containerPort} is named both ${port.name} and ${name}, and keeps only the first name`;
          warn(manifest, cause);
        }
        return [port];
      });
      mergeOnUpgrade(container, 'volumeMounts', ({ mountPath }) => mountPath);
      mergeOnUpgrade(container, 'volumeDevices', ({ devicePath }) => devicePath);
    }
    mergeOnUpgrade(pod, 'volumes', nameOf);
    reduce(pod, 'imagePullSecrets', nameOf, first);
    reduce(pod, 'hostAliases', ({ ip }) => ip, allHostnames);
    if (body.kind === 'Service') mergeOnUpgrade(body.spec, 'ports', portKey('port'));
    if (body.kind === 'ServiceAccount') reduce(body, 'secrets', nameOf, first);
  }
  for (const { metadata } of manifests.map(({ body }) => body)) {
    if (Array.isArray(metadata.finalizers)) metadata.finalizers = [...new Set(metadata.finalizers)];
  }
  return manifests;
}

/** Helm patches an object once for each copy, and each patch takes out what the first copy had. */
function lastCopies(
  manifests: Manifest[],
  namespace: string,
  warn: (manifest: Manifest, cause: string) => void,
): Manifest[] {
  const placed = ({ body }: Manifest): KubeObject => ({
    ...body,
    metadata: { ...body.metadata, namespace: body.metadata.namespace || namespace },
  });
  const groups = Map.groupBy(manifests, (manifest) => identityOf(placed(manifest)) ?? manifest);
  return [...groups.values()].map((copies) => {
    const last = copies.at(-1)!;
    for (const copy of copies.slice(0, -1)) {
      if (isDeepStrictEqual(placed(copy), placed(last))) continue;
      warn(
        copy,
        `a different copy at ${last.origin.file}:${last.origin.line} comes later, and is used instead`,
      );
    }
    return last;
  });
}

/** Replaces the entries of a list that share a key by what `resolve` makes of them, or by one if they are equal. */
function reduce(holder: unknown, field: string, keyOf: KeyOf, resolve: (copies: Entry[]) => Entry[]): void {
  const entries = entriesAt(holder, field);
  const groups = [...Map.groupBy(entries, keyOf).values()];
  if (groups.length === entries.length) return;
  (holder as Entry)[field] = groups.flatMap((copies) =>
    copies.every((copy) => isDeepStrictEqual(copy, copies[0])) ? first(copies) : resolve(copies),
  );
}

/** None if it is not a list of maps, which the API server will report. */
function entriesAt(holder: unknown, field: string): Entry[] {
  const list = valueAt(holder, field);
  return Array.isArray(list) && list.every(isMap) ? list : [];
}

/** As in a strategic merge patch, a later entry adds the fields that the earlier one lacks. */
function mergedUnder(earlier: Entry, later: Entry): Entry {
  const merged = Object.entries(later).map(([key, value]): [string, unknown] => {
    const kept = valueAt(earlier, key);
    return [key, isMap(kept) && isMap(value) ? mergedUnder(kept, value) : (kept ?? value)];
  });
  return { ...earlier, ...Object.fromEntries(merged) };
}

function allHostnames(copies: Entry[]): Entry[] {
  return [{ ...copies[0], hostnames: [...new Set(copies.flatMap(({ hostnames }) => hostnames ?? []))] }];
}

function first(copies: Entry[]): Entry[] {
  return copies.slice(0, 1);
}

function nameOf({ name }: Entry): unknown {
  return name;
}

function portKey(field: string): KeyOf {
  return (port) => `${port[field]}/${port.protocol || 'TCP'}`;
}
