import { traitsOf } from '../../core/annotations.ts';
import { bareRef, groupKind, idOf } from '../../core/ref.ts';
import type { KubeObject, ObjectRef } from '../../core/types.ts';
import { classOfUnusedPvc } from '../../health/evidence.ts';
import { hasHealth, healthOf, type HealthCheck } from '../../health/readiness.ts';
import { rulesFor } from '../../health/rules.ts';
import { isCurrent } from '../../store/inventory.ts';
import type { AppRecord } from '../../store/types.ts';
import type { Mirror } from './mirror.ts';
import type { HealthStatus } from './types.ts';

/** An object's own messages are left out: they can quote secret values, which `status` has no means to scrub. */
export type ObjectHealth = 'healthy' | 'progressing' | 'failed' | 'unreported';

/** The health rule of each object that has one, by `idOf`. */
export async function rulesOf(records: AppRecord[]): Promise<Map<string, HealthCheck>> {
  const rules = new Map<string, HealthCheck>();
  for (const { objects, settings } of records) {
    const byKind = await rulesFor(objects, settings.health);
    for (const entry of objects) {
      const rule = byKind.get(groupKind(entry));
      if (rule) rules.set(idOf(entry), rule);
    }
  }
  return rules;
}

export function judge(object: KubeObject, rule: HealthCheck | undefined): ObjectHealth {
  if (traitsOf(object).healthy) return 'healthy';
  const { state } = healthOf(object, { rule });
  // Its StorageClass may bind it only when a pod first uses it.
  const mayWait = object.kind === 'PersistentVolumeClaim' && classOfUnusedPvc(object) !== undefined;
  return state === 'progressing' && mayWait ? 'unreported' : state;
}

/** An app's health as its objects show it now. */
export function healthOfApp(record: AppRecord, mirror: Mirror, missing: ObjectRef[]): HealthStatus {
  const { current, attempt, settings } = record;
  if (current === undefined) return { state: 'not-checked', unhealthy: [], unchecked: [] };
  const entries = record.objects.filter(isCurrent);
  const those = (...states: ObjectHealth[]): ObjectRef[] =>
    entries
      .filter((entry) => states.includes(mirror.objects.get(idOf(entry))?.health as ObjectHealth))
      .map(bareRef);
  const unread = entries.filter((entry) => hasHealth(entry) && mirror.unread(entry)).map(bareRef);
  const broken = [...missing, ...those('failed')];
  const unhealthy = [...broken, ...those('progressing')];
  const isRollingOut =
    (attempt?.outcome === 'pending' || attempt?.outcome === 'applied') &&
    Date.now() < Date.parse(attempt.at) + settings.timeoutMs;

  let state: HealthStatus['state'] = unread.length > 0 ? 'not-checked' : 'healthy';
  if (unhealthy.length > 0) state = isRollingOut && broken.length === 0 ? 'progressing' : 'unhealthy';
  return { state, unhealthy, unchecked: [...unread, ...those('unreported')] };
}
