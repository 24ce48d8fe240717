import type { KubeObject } from '../../core/types.ts';
import type { Cluster } from '../cluster.ts';
import type { Resource } from '../discovery.ts';
import { ApiError, hasStatus } from '../errors.ts';
import { applyManifest } from './apply.ts';
import { guarded, ONLY_IF_ABSENT } from './preconditions.ts';

// Dry runs of an object as if it were new, which tell a fault of the object from a fault of the change.

interface Placed {
  resource: Resource;
  body: KubeObject;
}

/** Why the server would not create the object if its name were free, or undefined if it would. */
export async function faultAsNew(
  cluster: Cluster,
  { resource, body }: Placed,
): Promise<ApiError | undefined> {
  try {
    const options = { dryRun: true, metadataOnly: true };
    // An apply is judged as the real write will be. Only a create gets as far as validation if the name is taken.
    await applyManifest(cluster, resource, guarded(body, ONLY_IF_ABSENT), options).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return cluster.create(resource, body, options);
    });
  } catch (error) {
    if (!isServerVerdict(error)) throw error;
    // The server checks the name last, so "AlreadyExists" means valid. An allocated port belongs to the object being replaced.
    const taken =
      error.causes.length > 0 && error.causes.every(({ message = '' }) => /already allocated/.test(message));
    if (error.reason !== 'AlreadyExists' && !taken) return error;
  }
  return undefined;
}

/** The object with the server's defaults filled in, if the server will take it under another name. */
export async function withDefaults(
  cluster: Cluster,
  { resource, body }: Placed,
): Promise<KubeObject | undefined> {
  const name = `${body.metadata.name.slice(0, 40).replace(/\W+$/, '')}-dry-run`;
  const renamed = { ...body, metadata: { ...body.metadata, name } };
  return cluster.create(resource, renamed, { dryRun: true }).catch((error: unknown) => {
    if (!isServerVerdict(error)) throw error;
    return undefined;
  });
}

/** The server's answer about the object, as opposed to a failure to get one. A dead webhook answers 500. */
export function isServerVerdict(error: unknown): error is ApiError {
  return error instanceof ApiError && !hasStatus(error, 401, 429, 502, 503, 504);
}
