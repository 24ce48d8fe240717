// Kubernetes' own kinds, other than workloads, whose status can report a failure.
// A state that passes, or that only says that an add-on is absent, is a note.
import { valueAt } from '../core/json.ts';
import type { KubeObject } from '../core/types.ts';
import {
  describeCondition,
  firstCondition,
  HEALTHY,
  noting,
  progressing,
  reasonOf,
  type Health,
} from './health.ts';

/** Reasons for `ScalingActive=False` that lie in the manifest. The others are about metrics, or zero replicas. */
const BROKEN_AUTOSCALER = ['InvalidSelector', 'AmbiguousSelector', 'InvalidMetricSourceType'];

export function pvcHealth(claim: KubeObject): Health {
  const phase = valueAt<string>(claim, 'status', 'phase');
  if (phase === 'Lost') return { state: 'failed', message: 'its volume is lost' };
  if (phase !== 'Bound') return progressing('it is not bound to a volume');
  const resize = valueAt<string>(claim, 'status', 'allocatedResourceStatuses', 'storage');
  const infeasible =
    resize?.match(/Infeasible|Failed/) ||
    valueAt(claim, 'status', 'modifyVolumeStatus', 'status') === 'Infeasible';
  const error = firstCondition(claim, [
    'ControllerResizeError=True',
    'NodeResizeError=True',
    'ModifyVolumeError=True',
  ]);
  const message = error ? describeCondition(error) : 'its volume cannot be changed as it asks';
  if (infeasible) return { state: 'failed', message };
  if (error) return progressing(message);
  return notes(claim, ['Resizing=True', 'FileSystemResizePending=True', 'ModifyingVolume=True']);
}

export function volumeHealth(volume: KubeObject): Health {
  const { phase, ...why } =
    valueAt<{ phase?: string; reason?: string; message?: string }>(volume, 'status') ?? {};
  if (phase === 'Failed') return { state: 'failed', message: `it failed (${reasonOf(why)})` };
  return phase === 'Released' ? noting('its PVC was deleted, and no other can bind to it') : HEALTHY;
}

export function attachmentHealth({ status }: KubeObject): Health {
  const error = valueAt(status, 'attachError') ?? valueAt(status, 'detachError');
  if (error) return progressing(`its driver reports an error (${reasonOf(error)})`);
  return valueAt(status, 'attached') ? HEALTHY : noting('it is not attached yet');
}

export function serviceHealth(service: KubeObject): Health {
  if (valueAt(service, 'spec', 'type') !== 'LoadBalancer') return HEALTHY;
  return (
    waitsOn(service, ['LoadBalancerPortsError=True']) ??
    addressHealth(service) ??
    progressing('its load balancer has no address')
  );
}

/** Some ingress controllers never publish an address, so none is waited for. */
export function ingressHealth(ingress: KubeObject): Health {
  return addressHealth(ingress) ?? noting('no ingress controller has given it an address yet');
}

export function definitionHealth(definition: KubeObject): Health {
  return (
    failsOn(definition, ['NamesAccepted=False']) ??
    (firstCondition(definition, ['Established=True']) ? HEALTHY : progressing('it is not established'))
  );
}

/** One that is down breaks discovery, and the deletion of every namespace. */
export function apiServiceHealth(service: KubeObject): Health {
  if (firstCondition(service, ['Available=True'])) return HEALTHY;
  return waitsOn(service, ['Available=False', 'Available=Unknown']) ?? progressing('it is not available');
}

/** Its controller looks every 15 seconds, so an error may be about the spec before, and is waited out. */
export function autoscalerHealth(autoscaler: KubeObject): Health {
  const inactive = firstCondition(autoscaler, ['ScalingActive=False']);
  const unable = firstCondition(autoscaler, ['AbleToScale=False']);
  if (unable?.reason === 'FailedGetScale') return progressing(describeCondition(unable));
  if (inactive && BROKEN_AUTOSCALER.includes(inactive.reason ?? ''))
    return progressing(describeCondition(inactive));
  const passing = unable ?? inactive;
  if (passing) return noting(describeCondition(passing));
  return firstCondition(autoscaler, ['AbleToScale=True'])
    ? HEALTHY
    : noting('its controller has not looked at it yet');
}

export function budgetHealth(budget: KubeObject): Health {
  const blocked = firstCondition(budget, ['DisruptionAllowed=False']);
  if (blocked?.reason === 'SyncFailed') return progressing(describeCondition(blocked));
  return blocked ? noting('it allows no disruption just now') : HEALTHY;
}

/** A past run says nothing of the spec that was just written. */
export function cronJobHealth({ status }: KubeObject): Health {
  const time = (field: string): number => Date.parse(valueAt<string>(status, field) ?? '') || 0;
  const missed = !valueAt(status, 'active', 0) && time('lastScheduleTime') > time('lastSuccessfulTime');
  return missed ? noting('its last run did not succeed') : HEALTHY;
}

export function signingRequestHealth(request: KubeObject): Health {
  const issued = valueAt(request, 'status', 'certificate') ?? valueAt(request, 'status', 'certificateChain');
  return (
    failsOn(request, ['Denied=True', 'Failed=True']) ?? (issued ? HEALTHY : noting('it is not signed yet'))
  );
}

/** The policy is enforced all the same, and type checking can be wrong. */
export function admissionPolicyHealth({ status }: KubeObject): Health {
  const field = valueAt<string>(status, 'typeChecking', 'expressionWarnings', 0, 'fieldRef');
  return field ? noting(`${field} does not pass type checking`) : HEALTHY;
}

export function deviceClaimHealth(claim: KubeObject): Health {
  const devices = valueAt<unknown[]>(claim, 'status', 'devices') ?? [];
  return devices.map((status) => waitsOn({ ...claim, status }, ['Ready=False'])).find(Boolean) ?? HEALTHY;
}

export function migrationHealth(migration: KubeObject): Health {
  return failsOn(migration, ['Failed=True']) ?? notes(migration, ['Running=True']);
}

/** The check for a kind that is healthy unless it has one of these conditions. */
export function healthyUnless(...states: string[]): (object: KubeObject) => Health {
  return (object) => waitsOn(object, states) ?? HEALTHY;
}

/** Undefined while a Service or an Ingress has no address. */
function addressHealth({ status }: KubeObject): Health | undefined {
  const addresses = valueAt<{ ports?: { port: number; error?: string }[] }[]>(
    status,
    'loadBalancer',
    'ingress',
  );
  if (!addresses?.length) return undefined;
  const broken = addresses.flatMap(({ ports = [] }) => ports).find(({ error }) => error);
  return broken ? progressing(`its load balancer reports ${broken.error} on port ${broken.port}`) : HEALTHY;
}

function failsOn(object: KubeObject, states: string[]): Health | undefined {
  const condition = firstCondition(object, states);
  return condition && { state: 'failed', message: describeCondition(condition) };
}

function waitsOn(object: KubeObject, states: string[]): Health | undefined {
  const condition = firstCondition(object, states);
  return condition && progressing(describeCondition(condition));
}

function notes(object: KubeObject, states: string[]): Health {
  const condition = firstCondition(object, states);
  return condition ? noting(describeCondition(condition)) : HEALTHY;
}
