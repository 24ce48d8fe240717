import { ApiError, hasStatus } from '../cluster/errors.ts';
import type { Problem } from '../object/problem.ts';
import type { KubeObject } from '../object/types.ts';
import { applyManifest } from './nulls.ts';
import { guarded, ONLY_IF_ABSENT } from './preconditions.ts';
import { isDenial, isInvalid, lacksPermission, rejectionOf } from './rejection.ts';
import type { Desired, PlanContext } from './work.ts';

// Dry runs of an object as if it were new, which tell a fault of the object from a fault of the change.

/** Why the server would not create the object if its name were free, or undefined if it would. */
export async function faultAsNew(
  { cluster }: PlanContext,
  { resource, body }: Desired,
): Promise<ApiError | undefined> {
  try {
    const options = { dryRun: true, metadataOnly: true };
    // An apply is judged as the real write will be. Only a create gets as far as validation if the name is taken.
    await applyManifest(cluster, resource, guarded(body, ONLY_IF_ABSENT), options).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return cluster.create(resource, body, options);
    });
  } catch (error) {
    if (!isVerdict(error)) throw error;
    // The name is checked last. A port that is taken is taken by the object that this one would replace.
    const taken =
      error.causes.length > 0 && error.causes.every(({ message = '' }) => /already allocated/.test(message));
    if (error.reason !== 'AlreadyExists' && !taken) return error;
  }
  return undefined;
}

/** The object with the server's defaults filled in, if the server will take it under another name. */
export async function withDefaults(
  context: PlanContext,
  { resource, body }: Desired,
): Promise<KubeObject | undefined> {
  const name = `${body.metadata.name.slice(0, 40).replace(/\W+$/, '')}-dry-run`;
  const renamed = { ...body, metadata: { ...body.metadata, name } };
  return context.cluster.create(resource, renamed, { dryRun: true }).catch((error: unknown) => {
    if (!isVerdict(error)) throw error;
    return undefined;
  });
}

/** The server's answer about the object, as against a failure to get one. A dead webhook answers 500. */
export function isVerdict(error: unknown): error is ApiError {
  return error instanceof ApiError && !hasStatus(error, 401, 429, 502, 503, 504);
}

/** Whether a dry run's refusal means that the real write would be refused too. */
export function isFinal(context: PlanContext, desired: Desired, error: ApiError): boolean {
  if (context.dependsOnWrites?.(desired)) return false;
  return isInvalid(error) || lacksPermission(error) || isDenial(error);
}

/** The warning of a plan whose dry run was refused for a reason that may pass before the real write. */
export function notTried(desired: Desired, error: ApiError): Problem[] {
  return rejectionOf(desired, error, 'plan').map((problem) => ({
    ...problem,
    cause: `it could not be checked, and the deploy may be refused: ${problem.cause}`,
  }));
}
