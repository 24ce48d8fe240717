import { gunzipSync, gzipSync } from 'node:zlib';
import { parseJson } from '../core/json.ts';
import { SYSTEM_NAMESPACE } from '../core/names.ts';
import { Failure } from '../core/problem.ts';
import type { KubeObject, Metadata } from '../core/types.ts';

/** The version of everything stored in the cluster. A later format must still open this one. */
const FORMAT = 1;
const FORMAT_ANNOTATION = 'pilotboat.dev/format';
export const STORES_LABEL = 'pilotboat.dev/stores';

/** The metadata of an object that stores something of ours. */
export function storedAs(what: string, name: string, labels: Record<string, string> = {}): Metadata {
  return {
    name,
    namespace: SYSTEM_NAMESPACE,
    labels: { [STORES_LABEL]: what, ...labels },
    annotations: { [FORMAT_ANNOTATION]: String(FORMAT) },
  };
}

/** Throws if a later Pilotboat wrote the object. */
export function checkFormat({ metadata }: KubeObject, what: string): void {
  const format = Number(metadata.annotations?.[FORMAT_ANNOTATION]);
  if (format > FORMAT) {
    throw new Failure({
      step: 'record',
      cause: `${what} has format ${format}, from a newer Pilotboat, and this one reads format ${FORMAT}`,
      remedy: 'Upgrade Pilotboat. Nothing was changed.',
    });
  }
}

/** The fastest level: a release is written on every deploy, and manifests shrink well at any level. */
export function pack(json: string): Buffer {
  return gzipSync(json, { level: 1 });
}

/** Gives undefined for damaged bytes, which gzip's checksum finds. */
export function unpack<T>(bytes: Buffer): T | undefined {
  try {
    return parseJson<T>(gunzipSync(bytes).toString());
  } catch {
    return undefined;
  }
}
