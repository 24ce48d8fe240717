import { valueAt } from '../../core/json.ts';
import type { FieldPath, KubeObject } from '../../core/types.ts';
import type { Cluster, WriteOptions } from '../cluster.ts';
import type { Resource } from '../discovery.ts';
import { hasStatus, type ApiError, type StatusCause } from '../errors.ts';
import { pathIn } from '../rejection.ts';
import { without } from './diff.ts';
import { locate, memberAt, ownedFields } from './fieldset.ts';

// A CRD's schema refuses a null in an apply. Any other kind of write has its nulls dropped first.

export function isRefusedNull({ message = '' }: StatusCause): boolean {
  return / must be of type \S+: "null"$/.test(message);
}

function refusedNulls(body: KubeObject, error: unknown): FieldPath[] {
  const causes = hasStatus(error, 422) ? error.causes.filter(isRefusedNull) : [];
  return causes
    .map(({ field = '' }) => pathIn(body, field))
    .flatMap(({ path, whole }) => (whole ? [path] : []));
}

/** Applies a manifest without the nulls that its schema refuses. Charts leave them wherever a value is unset. */
export async function applyManifest(
  cluster: Cluster,
  resource: Resource,
  body: KubeObject,
  options?: WriteOptions,
): Promise<KubeObject> {
  try {
    return await cluster.apply(resource, body, options);
  } catch (error) {
    const written = refusedNulls(body, error).filter(
      (path) => typeof path.at(-1) === 'string' && valueAt(body, ...path) === undefined,
    );
    if (written.length === 0) throw error;
    return applyManifest(cluster, resource, without(body, written), options);
  }
}

/**
 * The live maps that a manifest empties. An apply turns such a map into null, which the schema then refuses
 * (kubernetes/kubernetes#117447), so another kind of write has to empty it first.
 */
export function emptiedMaps(live: KubeObject, wanted: KubeObject, error: ApiError): FieldPath[] {
  const known = ownedFields(live);
  return refusedNulls(wanted, error).flatMap((path) => {
    const member = valueAt(wanted, ...path) === undefined ? undefined : memberAt(wanted, path, known);
    const found = member && locate(live, member);
    return found ? [found] : [];
  });
}
