import type { ApiError } from '../cluster/errors.ts';
import { mergePatch } from '../object/merge-patch.ts';
import { Failure, type Problem } from '../object/problem.ts';
import type { FieldPath, KubeObject, ManagedFieldsEntry } from '../object/types.ts';
import { isSecret } from '../report/scrub.ts';
import { outdatedDerivations } from './derived.ts';
import { additionsTo } from './additions.ts';
import { differences, overlay, without } from './diff.ts';
import { isIn, locate, outermost, overlap, type Member } from './fieldset.ts';
import { ignoredPaths } from './ignore.ts';
import { cannotChange, frozenFields, immutableCauses, irreplaceable } from './immutable.ts';
import { droppedByManifest, lackedByManifest, leftByTools } from './leftovers.ts';
import { applyManifest, emptiedMaps, isRefusedNull } from './nulls.ts';
import { guarded } from './preconditions.ts';
import { rejectionOf } from './rejection.ts';
import { droppedButShared } from './restored.ts';
import { staleFields } from './stale.ts';
import { faultAsNew, isFinal, isVerdict, notTried } from './trial.ts';
import { isConversionFault, movedTo, unservedVersions, versionsIn } from './versions.ts';
import type { Desired, PlanContext } from './work.ts';

/** What a dry run, or failing that an estimate, says the object becomes. */
export interface Outcome {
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
export async function tryOut(
  context: PlanContext,
  desired: Desired,
  live: KubeObject,
  body: KubeObject,
  isFormer: (entry: ManagedFieldsEntry) => boolean,
): Promise<Outcome> {
  try {
    const { after, outdated } = await dryRun(context, desired, live, body);
    const added = context.purpose === 'drift' ? additionsTo(context, after) : [];
    const seize = outermost([
      ...(await droppedButShared(context, desired, live, after)),
      ...leftByTools(after, isFormer),
      ...outdatedDerivations(live, body, after, isFormer),
      ...added,
    ]);
    return { after, seize, outdated };
  } catch (error) {
    if (!isVerdict(error)) throw error;
    const ignored = ignoredPaths(context, desired, live);
    const lacked =
      context.purpose === 'drift'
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
): Promise<Pick<Outcome, 'after' | 'outdated'>> {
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

/** What an apply would leave, by our own reckoning. */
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
): Promise<Outcome> {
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
  const fault = await faultAsNew(context, desired);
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
  const fault = await faultAsNew(context, desired);
  const remedy = await irreplaceable(context, desired, live);
  const problems = [
    ...(remedy ? [cannotChange(desired, fields, remedy)] : []),
    ...(fault && (!remedy || isFinal(context, desired, fault)) ? rejectionOf(desired, fault, 'plan') : []),
  ];
  if (problems.length > 0) throw new Failure(problems);
  return `${fields.join(', ')} cannot be changed in place`;
}

/** Healing leaves the keys that people added to a Secret. */
export function isSpared({ purpose }: PlanContext, live: KubeObject, path: FieldPath): boolean {
  return purpose === 'drift' && isSecret(live) && path[0] === 'data';
}
