import { isDeepStrictEqual } from 'node:util';
import { isMap, valueAt } from '../core/json.ts';
import { quantity } from '../core/quantity.ts';
import { groupKind, refOf } from '../core/ref.ts';
import type { FieldPath, KubeObject } from '../core/types.ts';
import { isBuiltIn } from '../kube/kinds.ts';
import { isEmpty } from '../kube/ssa/deviations.ts';
import { ownersAt, reaches } from '../kube/ssa/fieldset.ts';
import { isByHand, isOfAnyTool, otherEntries, ourEntry } from '../kube/ssa/managers.ts';

// What operators change in the very fields that a manifest sets, and that a deploy must not change back.

const ROLLOUTS_ANNOTATION = 'argo-rollouts.argoproj.io/managed-by-rollouts';
const ROLLOUTS_HASH = 'rollouts-pod-template-hash';
const QUANTITY = /\/(resources\/(limits|requests)\/.+|emptyDir\/sizeLimit)$/;
/** A Rollout's fields for which empty means the same as absent. That is not so of `autoPromotionEnabled` or `runAsUser`. */
const OMITTED_IF_EMPTY =
  /(spec\/(paused|minReadySeconds|host(Network|PID|IPC)|(serviceAccount|priorityClass)Name|nodeSelector)|metadata\/(annotations|labels)|Probe\/initialDelaySeconds|(env|tolerations)\/\d+\/value|\d\/(readOnly|subPath|hostPort|stdin|stdinOnce|tty))$/;

/**
 * Argo Rollouts routes traffic by a hash that it adds to a Service's selector, which an apply replaces whole.
 * Without the hash, the Service selects every revision, and a blue-green Rollout skips its promotion.
 * Returns whether the selector was left out of the body, so that no write can bring back an outdated hash.
 */
export function keepRolloutsHash(body: KubeObject, live: KubeObject): boolean {
  const [wanted, found] = [body, live].map((object) => valueAt(object, 'spec', 'selector'));
  if (groupKind(refOf(live)) !== '/Service' || !live.metadata.annotations?.[ROLLOUTS_ANNOTATION])
    return false;
  if (!isMap(body.spec) || !isMap(wanted) || !isMap(found) || !found[ROLLOUTS_HASH]) return false;
  body.spec.selector = { [ROLLOUTS_HASH]: found[ROLLOUTS_HASH], ...wanted };
  const owners = ownersAt(live, ['spec', 'selector'], otherEntries(live));
  const isLeft =
    isDeepStrictEqual(body.spec.selector, found) &&
    !reaches(ourEntry(live)?.fieldsV1, ['f:spec', 'f:selector']) &&
    owners.length > 0 &&
    !owners.some((owner) => isByHand(owner) || isOfAnyTool(owner));
  if (isLeft) delete body.spec.selector;
  return isLeft;
}

/**
 * The manifest's fields that the live custom resource has in another spelling. An operator that updates the whole
 * object passes it through Go's types, which turn `0.5` into `500m` and leave out empty values.
 */
export function respelledPaths(
  body: KubeObject,
  live: KubeObject,
  counterpart: (path: FieldPath) => FieldPath | undefined,
): FieldPath[] {
  const ref = refOf(live);
  if (isBuiltIn(ref.group)) return [];
  const omitsEmpty = groupKind(ref) === 'argoproj.io/Rollout';
  const isRespelled = (wanted: unknown, path: FieldPath): boolean => {
    const text = path.join('/');
    const mayBeOmitted =
      omitsEmpty && isBlank(wanted) && (Array.isArray(wanted) || OMITTED_IF_EMPTY.test(text));
    const livePath = mayBeOmitted || QUANTITY.test(text) ? counterpart(path) : undefined;
    if (!livePath) return false;
    const found = valueAt(live, ...livePath);
    if (found === undefined) return mayBeOmitted;
    const isSameAmount = Math.abs(quantity(wanted) - quantity(found)) <= Math.abs(quantity(found)) * 1e-14;
    return wanted !== found && isSameAmount && ownersAt(live, livePath, otherEntries(live)).length > 0;
  };
  const walk = (wanted: unknown, path: FieldPath): FieldPath[] => {
    if (isRespelled(wanted, path)) return [path];
    if (Array.isArray(wanted)) return wanted.flatMap((item, index) => walk(item, [...path, index]));
    return isMap(wanted) ? Object.keys(wanted).flatMap((key) => walk(wanted[key], [...path, key])) : [];
  };
  return walk(body.spec, ['spec']);
}

function isBlank(value: unknown): boolean {
  return isMap(value) ? Object.keys(value).length === 0 : isEmpty(value);
}
