import { isBuiltIn } from '../cluster/kinds.ts';
import { isMap, valueAt } from '../object/json.ts';
import { groupKind, refOf } from '../object/ref.ts';
import type { KubeObject, ObjectRef } from '../object/types.ts';
import {
  conditionOf,
  conditionsOf,
  describeCondition,
  HEALTHY,
  lagging,
  progressing,
  type Health,
} from './health.ts';
import { deploymentHealth, jobHealth, podHealth, replicaSetHealth, setHealth } from './workloads.ts';

/** A kind's rule. `hook` says that the object must run to its end. */
export type Check = (object: KubeObject, hook: boolean) => Health;

const BUILT_IN: Record<string, Check> = {
  'apps/Deployment': deploymentHealth,
  'apps/StatefulSet': setHealth,
  'apps/DaemonSet': setHealth,
  'apps/ReplicaSet': replicaSetHealth,
  '/ReplicationController': replicaSetHealth,
  'batch/Job': jobHealth,
  '/Pod': podHealth,
  '/PersistentVolumeClaim': claimHealth,
  '/Service': serviceHealth,
  'apiextensions.k8s.io/CustomResourceDefinition': definitionHealth,
};

/** Whether Pilotboat, with no rule given, needs to read an object to tell that it is healthy. */
export function hasHealth(ref: ObjectRef, body?: KubeObject): boolean {
  const key = groupKind(ref);
  if (key === '/Service' && body) return valueAt(body, 'spec', 'type') === 'LoadBalancer';
  return key in BUILT_IN || !isBuiltIn(ref.group);
}

/** The health of an object, from the object alone. */
export function healthOf(
  object: KubeObject,
  { rule, hook = false }: { rule?: Check; hook?: boolean } = {},
): Health {
  const ref = refOf(object);
  const key = groupKind(ref);
  const check = rule ?? BUILT_IN[key] ?? (hasHealth(ref) ? conventionalHealth : () => HEALTHY);
  const health = check(object, hook);
  // A Job's end counts even while it deletes itself.
  const ended = key === 'batch/Job' && health.state !== 'progressing';
  return object.metadata.deletionTimestamp && !ended ? progressing('it is terminating') : health;
}

function claimHealth(claim: KubeObject): Health {
  const phase = valueAt<string>(claim, 'status', 'phase');
  if (phase === 'Lost') return { state: 'failed', message: 'its volume is lost' };
  return phase === 'Bound' ? HEALTHY : progressing('it is not bound to a volume');
}

function serviceHealth(service: KubeObject): Health {
  const waits = valueAt(service, 'spec', 'type') === 'LoadBalancer';
  return waits && !valueAt(service, 'status', 'loadBalancer', 'ingress', 0)
    ? progressing('its load balancer has no address')
    : HEALTHY;
}

function definitionHealth(definition: KubeObject): Health {
  const conflict = conditionOf(definition, 'NamesAccepted', 'False');
  if (conflict) return { state: 'failed', message: describeCondition(conflict) };
  return conditionOf(definition, 'Established', 'True') ? HEALTHY : progressing('it is not established');
}

/** The conditions that most controllers set, by kstatus's convention and its neighbours. */
function conventionalHealth(object: KubeObject): Health {
  if (!isMap(object.status) || Object.keys(object.status).length === 0) return { state: 'unreported' };
  const behind = lagging(object, object.status.observedGeneration);
  if (behind) return behind;
  const main = ['Ready', 'Available', 'Succeeded'].map((type) => conditionOf(object, type)).find(Boolean);
  const current = conditionsOf(object.status).filter((one) => !lagging(object, one.observedGeneration));
  const among = (...states: string[]): string | undefined =>
    current.filter(({ type, status }) => states.includes(`${type}=${status}`)).map(describeCondition)[0];
  const failure = among('Stalled=True') ?? (main?.type === 'Succeeded' && among('Succeeded=False'));
  if (failure) return { state: 'failed', message: failure };
  const stale = lagging(object, main?.observedGeneration);
  if (stale) return stale;
  if (main && main.status !== 'True') return progressing(describeCondition(main));
  const trouble =
    among('Reconciling=True', 'Synced=False') ?? (!main && among('Failed=True', 'Degraded=True'));
  return trouble ? progressing(trouble) : HEALTHY;
}
