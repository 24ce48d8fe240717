import { isDeepStrictEqual } from 'node:util';
import jsonPatch from 'fast-json-patch';
import type { KubeObject } from '../../shared/core/types.ts';

/** What each tool writes to say that an object is its own. */
const MARK = /^(pilotboat\.dev\/|meta\.helm\.sh\/|app\.kubernetes\.io\/managed-by$)/;
/** What the API server gives each Service anew. */
const ALLOCATED = new Set(['clusterIP', 'clusterIPs', 'nodePort', 'healthCheckNodePort']);

const unmarked = (map: Record<string, string> = {}): object =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !MARK.test(key)));

/** A live object, less what must differ between two copies of it. */
function essence({ metadata, status, ...rest }: KubeObject): object {
  const kept = { ...rest, labels: unmarked(metadata.labels), annotations: unmarked(metadata.annotations) };
  return JSON.parse(JSON.stringify(kept), (key, value: unknown) => {
    const allocated = rest.kind === 'Service' && ALLOCATED.has(key) && value !== 'None';
    // A Job's selector holds its own UID.
    return allocated || value === metadata.uid ? undefined : value;
  }) as object;
}

/** Throws unless every tool left every object, and left it alike. Each state is in the order of `wanted`. */
export function assertSameState(
  wanted: KubeObject[],
  states: Record<string, (KubeObject | undefined)[]>,
): void {
  for (const [index, { kind, metadata }] of wanted.entries()) {
    const [first, ...others] = Object.entries(states).map(([tool, state]) => {
      const live = state[index];
      if (!live) throw new Error(`${tool} left no ${kind} ${metadata.name}`);
      return { tool, found: essence(live) };
    });
    const other = others.find(({ found }) => !isDeepStrictEqual(found, first!.found));
    if (!other) continue;
    const paths = jsonPatch.compare(first!.found, other.found).map(({ path }) => path);
    throw new Error(
      `${first!.tool} and ${other.tool} differ on ${kind} ${metadata.name}, at ${paths.join(', ')}`,
    );
  }
}
