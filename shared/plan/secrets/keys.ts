import { storedData } from '../../core/secret.ts';
import type { FieldPath, KubeObject, Provenance } from '../../core/types.ts';
import { reaches } from '../../kube/ssa/fieldset.ts';
import { ourEntry } from '../../kube/ssa/managers.ts';

/** The keys of a Secret among these fields. */
export function keysIn(fields: FieldPath[] = []): string[] {
  return fields.flatMap(([field, key]) => (field === 'data' && key !== undefined ? [String(key)] : []));
}

/** Whether a key of a live Secret has the value that we applied. It needs the Secret's `managedFields`. */
export function isOurKey(live: KubeObject, key: string): boolean {
  return reaches(ourEntry(live)?.fieldsV1, ['f:data', `f:${key}`]);
}

/**
 * The keys of a live Secret whose values git cannot make again: generated, looked up, or written by others.
 * With no provenance on record, as for a Secret that an earlier version deployed, any key may be generated.
 */
export function irreproducibleKeys(live: KubeObject, provenance: Provenance | undefined): string[] {
  const fromChart = new Set([...keysIn(provenance?.generated), ...keysIn(provenance?.lookedUp)]);
  return Object.entries(storedData(live))
    .filter(([key, value]) => value && (!provenance || fromChart.has(key) || !isOurKey(live, key)))
    .map(([key]) => key);
}
