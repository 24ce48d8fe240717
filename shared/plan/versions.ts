import { refOf } from '../core/ref.ts';
import type { KubeObject, ManagedFieldsEntry } from '../core/types.ts';
import type { Discovery } from '../kube/discovery.ts';
import { hasStatus } from '../kube/errors.ts';
import { membersOf, setOf } from '../kube/ssa/fieldset.ts';

// Each `managedFields` entry names an API version, and an apply converts the object to every one of them. It
// fails if a CRD has dropped that version (kubernetes/kubernetes#111937), or if the object has a field which
// that version lacks (fluxcd/flux2#5715).

const CONVERSION_FAULT =
  /invalid group\/version|failed to (convert|prune)|no corresponding type|field not declared in schema/;

/** The API versions in an object's `managedFields` that the cluster does not serve. */
export function unservedVersions(discovery: Discovery, object: KubeObject): string[] {
  const ref = refOf(object);
  return versionsIn(object).filter((apiVersion) => !discovery.find(ref, apiVersion.split('/').at(-1)));
}

/** The API versions in an object's `managedFields`, other than the one that it was read at. */
export function versionsIn({ apiVersion: own, metadata }: KubeObject): string[] {
  const named = (metadata.managedFields ?? []).flatMap(({ apiVersion = own }) =>
    apiVersion === own ? [] : [apiVersion],
  );
  return [...new Set(named)];
}

/** Whether an apply failed on converting the object, rather than on the manifest. */
export function isConversionFault(error: unknown): boolean {
  if (!hasStatus(error, 500) || error.isSchemaError) return false;
  // A conversion webhook that is down will be back, and is no reason to rewrite anyone's entry.
  return CONVERSION_FAULT.test(error.message) && !/conversion webhook/.test(error.message);
}

/** The entries, with those of the versions in `from` moved to another. */
export function movedTo(
  apiVersion: string,
  entries: ManagedFieldsEntry[],
  from?: string[],
): ManagedFieldsEntry[] {
  const moved = entries.map((entry) =>
    !from || from.includes(entry.apiVersion!) ? { ...entry, apiVersion } : entry,
  );
  // A manager that updates has an entry for each version, and the server would keep only one of two alike.
  const alike = Map.groupBy(moved, (entry) =>
    JSON.stringify([entry.manager, entry.operation, entry.subresource, entry.apiVersion]),
  );
  return [...alike.values()].map((group) => ({ ...group.at(-1)!, fieldsV1: setOf(membersOf(...group)) }));
}
