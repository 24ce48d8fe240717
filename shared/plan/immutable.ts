import { traitsOf } from '../core/annotations.ts';
import { problemAt, type Problem } from '../core/problem.ts';
import { groupKind } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import type { ApiError, StatusCause } from '../kube/errors.ts';
import { pathIn } from '../kube/rejection.ts';
import type { Difference } from '../kube/ssa/diff.ts';
import { overlap } from '../kube/ssa/fieldset.ts';
import { dataHeldBy } from './data.ts';
import { PVC_KIND } from './storage.ts';
import type { Desired, PlanContext } from './types.ts';

// The server has no code for this: an immutable field is `Invalid` or `Forbidden` like any other fault.
const IMMUTABLE =
  /immutable|(may not|cannot|can't|must not) (be )?(change|update|modif)|updates to .* are forbidden/i;
/** A StatefulSet's error names only `spec`, and lists these as what may change. */
const MUTABLE_IN_STATEFUL_SET =
  /^spec\.(replicas|ordinals|template|updateStrategy|revisionHistoryLimit|persistentVolumeClaimRetentionPolicy|minReadySeconds)\b/;
const NAMED_FIELDS = 5;

export function immutableCauses(error: ApiError): StatusCause[] {
  // The text before the last colon can hold the user's own values.
  const verdict = (message = ''): string => message.replace(/^Invalid value: .*[}"\]]: /s, '');
  return error.status === 422 ? error.causes.filter(({ message }) => IMMUTABLE.test(verdict(message))) : [];
}

/** The changed fields that the server will not let change, named as closely as we can. */
export function frozenFields(live: KubeObject, causes: StatusCause[], changed: Difference[]): string[] {
  const names = causes.flatMap(({ field = '' }) => {
    const inside = changed
      .filter(({ at }) => overlap(at, pathIn(live, field).path))
      .filter(({ path }) => live.kind !== 'StatefulSet' || !MUTABLE_IN_STATEFUL_SET.test(path));
    return field === 'spec' && inside.length > 0 ? inside.map(({ path }) => path) : [field];
  });
  return [...new Set(names)].slice(0, NAMED_FIELDS);
}

/** Why the object may not be deleted and created again, if it may not. */
export async function irreplaceable(
  context: PlanContext,
  desired: Desired,
  live: KubeObject,
): Promise<string | undefined> {
  if (groupKind(desired.ref) === PVC_KIND) return 'A PVC is never replaced.';
  const disposable = desired.traits.disposable || traitsOf(live).disposable;
  const data = disposable ? undefined : (await dataHeldBy(context.cluster, [live])).get(live.metadata.uid!);
  if (data) return `It is not replaced, because ${data.reason}`;
  // A release from before the annotation was added can still be restored.
  if (desired.traits.replace || (context.policy.goesBack && traitsOf(live).replace)) return undefined;
  return 'Put the old value back, or annotate the object `pilotboat.dev/replace: "true"` to have it deleted and created again.';
}

export function cannotChange(desired: Desired, fields: string[], remedy: string): Problem {
  const cause = `${fields.join(', ')} cannot be changed: the field is immutable`;
  return problemAt(desired, { step: 'plan', cause, remedy }, pathIn(desired.body, fields[0]!).path);
}
