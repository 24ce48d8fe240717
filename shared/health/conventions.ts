// The health of a custom resource that has no rule, by the conventions that controllers follow.
import { isMap, valueAt } from '../core/json.ts';
import type { KubeObject } from '../core/types.ts';
import { hasCrossplaneFinalizer } from '../kube/kinds.ts';
import {
  conditionOf,
  conditionsOf,
  describeCondition,
  firstCondition,
  HEALTHY,
  lagging,
  progressing,
  type Health,
} from './health.ts';

/** The first of these that an object has is its main condition. */
const MAIN = ['Ready', 'Available', 'Succeeded', 'ACK.ResourceSynced', 'Healthy', 'Established'];
const FAILURES = ['Stalled=True', 'ACK.Terminal=True'];
/** Controllers try again after these. Crossplane leaves `Ready` true while an update keeps failing. */
const TROUBLES = [
  'ACK.Recoverable=True',
  'ACK.ReferencesResolved=False',
  'ACK.ResourceSynced=False',
  'ACK.ResourceSynced=Unknown',
  'Synced=False',
  'LastAsyncOperation=False',
  'Offered=False',
  'Reconciling=True',
];
/** These count only where there is no main condition. */
const LESSER_TROUBLES = ['Failed=True', 'Error=True', 'Degraded=True', 'Accepted=False', 'Reconciled=False'];
const LESSER_SUCCESSES = [
  'Synced',
  'Accepted',
  'Reconciled',
  'Programmed',
  'Complete',
  'Completed',
  'Deployed',
].map((type) => `${type}=True`);

/** `Failed`, `PartiallyFailed`, `create-failed`, `ERROR`; but not `Failover` or `NoError`. */
const FAILED_PHASE = /fail(ed|ure)|^error|(?<!no[ _-]?)error$|unrecoverable|^invalid$/i;
const TROUBLED_PHASE = /^(degraded|unhealthy|not[ _-]?ready|unavailable)$/i;
const GOOD_PHASE =
  /^(ready|running|active|available|healthy|bound|succe(ss|ssful|eded)|completed?|deployed|provisioned|created|synced|enabled|valid|online|ok|green)$/i;

export function conventionalHealth(object: KubeObject): Health {
  const { status } = object;
  if (!isMap(status) || Object.keys(status).length === 0)
    return { state: 'unreported', reason: 'no controller has reported on it' };
  const behind = lagging(object, status.observedGeneration);
  if (behind) return behind;

  const main = MAIN.map((type) => conditionOf(object, type)).find(Boolean);
  const failure = firstCondition(
    object,
    main?.type === 'Succeeded' ? [...FAILURES, 'Succeeded=False'] : FAILURES,
  );
  if (failure) return { state: 'failed', message: describeCondition(failure) };
  const stale = lagging(object, main?.observedGeneration);
  if (stale) return stale;
  const failedPhase = phaseMatching(status, FAILED_PHASE);
  if (failedPhase) return { state: 'failed', message: failedPhase };

  if (main && main.status !== 'True') return progressing(describeCondition(main));
  const trouble = firstCondition(object, main ? TROUBLES : [...TROUBLES, ...LESSER_TROUBLES]);
  if (trouble) return progressing(describeCondition(trouble));
  return main ? HEALTHY : healthWithNoMainCondition(object, status);
}

/** Whether the status says which generation it is about. */
export function namesGeneration({ status }: KubeObject): boolean {
  return [status, ...conditionsOf(status)].some(
    (part) => typeof valueAt(part, 'observedGeneration') === 'number',
  );
}

function healthWithNoMainCondition(object: KubeObject, status: Record<string, unknown>): Health {
  // Crossplane sets `Synced` before it knows whether the resource is ready.
  if (hasCrossplaneFinalizer(object.metadata.finalizers)) return progressing('it is not ready yet');
  const troubledPhase = phaseMatching(status, TROUBLED_PHASE);
  if (troubledPhase) return progressing(troubledPhase);
  // A VolumeSnapshot has `error` and `readyToUse`.
  const error = valueAt(status, 'error', 'message');
  if (typeof error === 'string') return progressing(`it reports an error (${error})`);
  const ready = status.readyToUse ?? status.ready;
  const saysNothingElse = ready !== false && !phaseMatching(status, /./) && conditionsOf(status).length === 0;
  const isWell =
    ready === true ||
    phaseMatching(status, GOOD_PHASE) ||
    firstCondition(object, LESSER_SUCCESSES) ||
    (saysNothingElse && namesGeneration(object));
  return isWell ? HEALTHY : { state: 'unreported', reason: 'its status does not say that it is ready' };
}

/** `its phase is Failed (no such disk)`, if its `phase` or `state` matches. */
function phaseMatching(status: Record<string, unknown>, pattern: RegExp): string | undefined {
  const field = ['phase', 'state'].find(
    (name) => typeof status[name] === 'string' && pattern.test(status[name]),
  );
  const why = [status.message, status.reason].find((text) => typeof text === 'string' && text);
  return field && `its ${field} is ${status[field]}${why ? ` (${why})` : ''}`;
}
