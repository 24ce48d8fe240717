import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { hashOf } from '../../core/hash.ts';
import { idOf } from '../../core/ref.ts';
import { storedData } from '../../core/secret.ts';
import type { KubeObject, ObjectRef } from '../../core/types.ts';
import { otherEntries, writesStatus } from '../../kube/ssa/managers.ts';
import { CONFIG_FILES } from '../../source/layout.ts';
import type { SeenLookup } from '../../store/charts.ts';
import { isCurrent, type InventoryEntry } from '../../store/inventory.ts';
import type { File } from '../tools/tree.ts';
import type { Capabilities } from './capabilities.ts';
import { familyOf, type Chart } from './chart.ts';
import type { Lookups } from './lookups.ts';

// All that decides what Helm makes of a chart, as hashes, so that a later render can tell that nothing has changed.

/** What a chart's templates can see, going by the words in them. */
export interface Reads {
  apis: boolean;
  revision: boolean;
  status: boolean;
}

/** Values count too, because `tpl` runs them. */
export function readsOf(chart: Chart, values: File[]): Reads {
  const texts = [...familyOf(chart).flatMap(({ files }) => [...files.values()]), ...values]
    .filter(({ name, bytes }) => !/(NOTES\.txt|README\.md|\.tgz)$/.test(name) && bytes.includes('{{'))
    .map(({ bytes }) => bytes.toString());
  const has = (words: RegExp): boolean => texts.some((text) => words.test(text));
  return {
    // Helm looks up nothing of a kind that is not served.
    apis: has(/Capabilities(?!\.(Kube|Helm)Version)|\blookup\b/),
    revision: has(/Revision|[."]Release\b(?!\.)/),
    status: has(/[."]status\b/),
  };
}

/** A hash of a chart's files, with those of its subcharts, and of what Helm is given with them. */
export function digestOfChart(chart: Chart, flags: string[], values: File[]): string {
  const family = familyOf(chart).map(({ files }) =>
    [...files]
      .filter(([path]) => !CONFIG_FILES.includes(path))
      .map(([path, { bytes }]) => `${path} ${hash('sha256', bytes)}`)
      .sort(),
  );
  return hashOf([family.map(hashOf).sort(), flags, digestOfValues(values)]);
}

export function digestOfValues(values: File[]): string {
  return hashOf(values.map(({ bytes }) => hash('sha256', bytes)));
}

/** The names of the CRDs and APIServices among these objects. */
export function providersAmong(refs: ObjectRef[]): string[] {
  return refs.flatMap(({ kind, name }) =>
    kind === 'CustomResourceDefinition' || kind === 'APIService' ? name : [],
  );
}

/** The APIs that others installed: all but those of these providers. */
export function apisOfOthers({ resources, unavailable }: Capabilities, providers: Set<string>): string[] {
  return [
    ...resources
      .filter(
        ({ group, version, plural }) =>
          ![plural, version].some((first) => providers.has(`${first}.${group}`)),
      )
      .map(({ group, version, kind }) => `${group}/${version}/${kind}`),
    ...unavailable.filter((apiVersion) => !providers.has(apiVersion.split('/').reverse().join('.'))),
  ].sort();
}

/** What a chart has looked up so far. */
export function seenBy(lookups: Lookups, reads: Reads): Promise<SeenLookup[]> {
  return Promise.all(
    lookups.asked().map(async (lookup) => {
      // Only a run that was made for comparison can have met a refusal.
      const objects = await lookups.find(lookup).catch(() => undefined);
      if (!objects) return [];
      const found = objects.map((live) => [idIn(lookup, live), hashesOf(live, lookups, reads)] as const);
      return [{ lookup, found: Object.fromEntries(found) }];
    }),
  ).then((seen) => seen.flat());
}

/** An app's own objects, and the release that last wrote them. */
export interface OwnObjects {
  inventory: ReadonlyMap<string, InventoryEntry>;
  bodies: Map<string, KubeObject>;
}

/** Whether each lookup finds what it found then, but for what the app itself has written since. */
export async function findsTheSame(
  seen: SeenLookup[],
  lookups: Lookups,
  reads: Reads,
  own: OwnObjects,
): Promise<boolean> {
  const verdicts = seen.map(async ({ lookup, found }) => {
    // The render that follows meets the same error, and reports it at the template's line.
    const objects = await lookups.find(lookup).catch(() => undefined);
    if (!objects) return false;
    const now = new Map(objects.map((live) => [idIn(lookup, live), live]));
    if (Object.keys(found).some((id) => !now.has(id)) || isDeleted(lookup, now, own)) return false;
    return [...now].every(([id, live]) => {
      const { whole, byOthers } = hashesOf(live, lookups, reads);
      if (whole === found[id]?.whole) return true;
      return [found[id]?.byOthers, BY_NOBODY].includes(byOthers) && isAsWritten(id, live, own);
    });
  });
  return (await Promise.all(verdicts)).every(Boolean);
}

/** Whether an object that the app wrote, and that this lookup would find, has gone. */
function isDeleted(
  { resource, namespace, name }: SeenLookup['lookup'],
  now: Map<string, KubeObject>,
  { inventory }: OwnObjects,
): boolean {
  return [...inventory].some(
    ([id, entry]) =>
      entry.wrote &&
      isCurrent(entry) &&
      !entry.finished &&
      !now.has(id) &&
      id === idOf({ ...resource, namespace: namespace || entry.namespace, name: name ?? entry.name }),
  );
}

function isAsWritten(id: string, live: KubeObject, { inventory, bodies }: OwnObjects): boolean {
  const [entry, body] = [inventory.get(id), bodies.get(id)];
  if (!entry || (entry.uid && entry.uid !== live.metadata.uid)) return false;
  // A heal keeps a looked-up value that someone rotated, so being the only writer does not show that it is the release's.
  return body ? isDeepStrictEqual(storedData(live), storedData(body)) : entry.shared === true;
}

const BY_NOBODY = hashOf([[], null]);

function hashesOf(live: KubeObject, lookups: Lookups, reads: Reads): SeenLookup['found'][string] {
  const { resourceVersion, generation, managedFields, ...metadata } = live.metadata;
  const status = reads.status ? live.status : undefined;
  const others = otherEntries(live).filter(
    (entry) => !writesStatus(entry) || Object.keys(entry.fieldsV1!).length > 1,
  );
  return {
    whole: hashOf([{ ...live, metadata, status }, lookups.withheld.has(live)]),
    byOthers: hashOf([others, status]),
  };
}

/** The items of a list do not name their kind. */
function idIn({ resource }: SeenLookup['lookup'], { metadata }: KubeObject): string {
  return idOf({ ...resource, namespace: metadata.namespace, name: metadata.name });
}
