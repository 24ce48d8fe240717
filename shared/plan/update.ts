import { mergePatch } from '../core/merge-patch.ts';
import { Failure, type Problem } from '../core/problem.ts';
import { isSecret } from '../core/scrub.ts';
import type { FieldPath, KubeObject, ManagedFieldsEntry } from '../core/types.ts';
import type { ApiError } from '../kube/errors.ts';
import { rejectionOf } from '../kube/rejection.ts';
import { applyManifest, emptiedMaps, isRefusedNull } from '../kube/ssa/apply.ts';
import { outdatedDerivations } from '../kube/ssa/derived.ts';
import { differences, overlay, without } from '../kube/ssa/diff.ts';
import { faultAsNew, isServerVerdict } from '../kube/ssa/dry-run.ts';
import { isIn, locate, outermost, overlap, type Member } from '../kube/ssa/fieldset.ts';
import { droppedByManifest, lackedByManifest, leftByTools } from '../kube/ssa/leftovers.ts';
import { guarded } from '../kube/ssa/preconditions.ts';
import { staleFields } from '../kube/ssa/stale.ts';
import { additionsTo } from './additions.ts';
import { isFinal, notTried } from './dry-run-refusals.ts';
import { ignoredPaths } from './ignore.ts';
import { cannotChange, frozenFields, immutableCauses, irreplaceable } from './immutable.ts';
import { droppedButShared } from './restored.ts';
import type { Desired, PlanContext } from './types.ts';
import { isConversionFault, movedTo, unservedVersions, versionsIn } from './versions.ts';

/** What a dry run, or failing that an estimate, says the object becomes. */
export interface DryRunResult {
  after: KubeObject;
  seize: Member[];
  /** Why it must be deleted and created again. */
  replace?: string;
  /** The server could not try it, for these reasons. */
  untried?: Problem[];
  /** The API versions that `managedFields` must stop naming. */
  outdated?: string[];
  emptied?: FieldPath[];
  /** The apply fails unless `seize` goes, whatever the estimate in `after` makes of it. */
  repair?: true;
}

/** Asks the server what an update would do, and finds a way round a refusal. It throws if there is none. */
export async function tryUpdate(
  context: PlanContext,
  desired: Desired,
  live: KubeObject,
  body: KubeObject,
  isFormer: (entry: ManagedFieldsEntry) => boolean,
): Promise<DryRunResult> {
  try {
    const { after, outdated } = await dryRun(context, desired, live, body);
    const added = context.policy.removesAdditions ? additionsTo(context, after) : [];
    const seize = outermost([
      ...(await droppedButShared(context, desired, live, after)),
      ...leftByTools(after, isFormer),
      ...outdatedDerivations(live, body, after, isFormer),
      ...added,
    ]);
    return { after, seize, outdated };
  } catch (error) {
    if (!isServerVerdict(error)) throw error;
    const ignored = ignoredPaths(context, desired, live);
    const lacked = context.policy.removesAdditions
      ? additionsTo(context, live, (member) => !isIn(body, member))
      : lackedByManifest(live, body, isFormer);
    const shared = await droppedButShared(context, desired, live);
    const abandoned = outermost([...lacked, ...shared]).filter((member) => {
      const path = locate(live, member);
      return path && !isSpared(context, live, path) && !ignored.some((rule) => overlap(rule, path));
    });
    return afterRefusal(context, desired, live, body, error, abandoned);
  }
}

async function dryRun(
  { cluster }: PlanContext,
  desired: Desired,
  live: KubeObject,
  body: KubeObject,
): Promise<Pick<DryRunResult, 'after' | 'outdated'>> {
  const precise = guarded(body, { uid: live.metadata.uid });
  try {
    const after = await applyManifest(cluster, desired.resource, precise, { dryRun: true });
    return { after, outdated: unservedVersions(await cluster.discover(), after) };
  } catch (error) {
    const outdated = versionsIn(live);
    if (!isConversionFault(error) || outdated.length === 0) throw error;
    // An apply cannot carry `managedFields`. A patch can, so the server still defaults and validates the change.
    const managedFields = movedTo(body.apiVersion, live.metadata.managedFields!);
    const patch = mergePatch(live, estimate(live, body, desired));
    const metadata = { ...(patch.metadata as object), managedFields };
    const after = await cluster.patch(
      desired.resource,
      desired.ref,
      { ...patch, metadata },
      { dryRun: true },
    );
    return { after, outdated };
  }
}

/** Our own estimate of what an apply would leave. */
function estimate(live: KubeObject, body: KubeObject, desired: Desired): KubeObject {
  const merged = overlay(live, body);
  const dropped = droppedByManifest(live, desired.body).map((member) => locate(merged, member));
  return without(
    merged,
    dropped.filter((path) => path !== undefined),
  );
}

async function afterRefusal(
  context: PlanContext,
  desired: Desired,
  live: KubeObject,
  body: KubeObject,
  error: ApiError,
  abandoned: Member[],
): Promise<DryRunResult> {
  const after = estimate(live, body, desired);
  const frozen = immutableCauses(error);
  const emptied = emptiedMaps(live, body, error);
  if (frozen.length === 0 && !isFinal(context, desired, error))
    return { after, seize: abandoned, emptied, untried: notTried(desired, error) };
  const causes = error.causes.filter((cause) => !isRefusedNull(cause));
  const stale =
    error.status === 422 && frozen.length === 0
      ? outermost([...staleFields(live, body, causes), ...abandoned])
      : [];
  if (frozen.length + stale.length + emptied.length === 0)
    throw new Failure(rejectionOf(desired, error, 'plan'));

  if (frozen.length > 0) {
    const fields = frozenFields(live, frozen, differences(live, after));
    return { after, seize: [], replace: await replacementFor(context, desired, live, fields) };
  }
  // The stale fields are taken away before the apply, so the manifest must be known to be valid.
  const fault = await faultAsNew(context.cluster, desired);
  if (fault) throw new Failure(rejectionOf(desired, fault, 'plan'));
  return { after, seize: stale, emptied, repair: true };
}

/** The reason to replace an object whose fields cannot change. It throws if the object may not be replaced. */
export async function replacementFor(
  context: PlanContext,
  desired: Desired,
  live: KubeObject,
  fields: string[],
): Promise<string> {
  // The old object is deleted first, so the new one must be known to be valid.
  const fault = await faultAsNew(context.cluster, desired);
  const remedy = await irreplaceable(context, desired, live);
  const problems = [
    ...(remedy ? [cannotChange(desired, fields, remedy)] : []),
    ...(fault && (!remedy || isFinal(context, desired, fault)) ? rejectionOf(desired, fault, 'plan') : []),
  ];
  if (problems.length > 0) throw new Failure(problems);
  return `${fields.join(', ')} cannot be changed in place`;
}

/** Healing leaves the keys that people added to a Secret. */
export function isSpared({ policy }: PlanContext, live: KubeObject, path: FieldPath): boolean {
  return policy.removesAdditions && isSecret(live) && path[0] === 'data';
}
