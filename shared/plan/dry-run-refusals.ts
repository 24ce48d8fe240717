import { MASK } from '../core/mask.ts';
import type { Problem } from '../core/problem.ts';
import type { ApiError } from '../kube/errors.ts';
import { isDenial, isInvalid, lacksPermission, rejectionOf } from '../kube/rejection.ts';
import type { Desired, PlanContext } from './types.ts';

/** Whether a dry run's refusal means that the real write would be refused too. */
export function isFinal(context: PlanContext, desired: Desired, error: ApiError): boolean {
  if (context.dependsOnWrites?.(desired)) return false;
  if (context.policy.hidesSecrets && refusesOnlyMasks(error)) return false;
  // A 404 is about a kind or a namespace that the deploy makes first.
  if (context.policy.needsDryRuns && error.status !== 404) return true;
  return isInvalid(error) || lacksPermission(error) || isDenial(error);
}

/** A mask is no address, URL or member of an enum, though the value that it stands for may be. */
function refusesOnlyMasks({ causes }: ApiError): boolean {
  return causes.length > 0 && causes.every(({ message }) => message?.includes(MASK));
}

/** The warning of a plan whose dry run was refused for a reason that may pass before the real write. */
export function notTried(desired: Desired, error: ApiError): Problem[] {
  return rejectionOf(desired, error, 'plan').map((problem) => ({
    ...problem,
    cause: `it could not be checked, and the deploy may be refused: ${problem.cause}`,
  }));
}
