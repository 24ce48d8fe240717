import { isMap, valueAt } from '../core/json.ts';
import type { KubeObject } from '../core/types.ts';

/** What an object's own status says of it. */
export type Health =
  /** `unverified` says why there is no evidence for it. It is stored, so it never quotes the object. */
  | { state: 'healthy'; note?: string; unverified?: string }
  | { state: 'progressing'; message: string }
  /** Waiting will not help. Unless it is `final`, a change to another object might. */
  | { state: 'failed'; message: string; final?: true }
  /** A custom resource whose status says nothing either way: its controller may be slow, or absent. */
  | { state: 'unreported'; reason: string };

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastUpdateTime?: string;
}

export const HEALTHY: Health = { state: 'healthy' };

export function progressing(message: string): Health {
  return { state: 'progressing', message };
}

export function noting(note: string): Health {
  return { state: 'healthy', note };
}

/** The last condition of each type, since some controllers append. A custom resource can put anything there. */
export function conditionsOf(holder: unknown): Condition[] {
  const conditions = valueAt(holder, 'conditions');
  const all = Array.isArray(conditions) ? (conditions.filter(isMap) as unknown as Condition[]) : [];
  return [...new Map(all.map((condition) => [condition.type, condition])).values()];
}

export function conditionOf(object: KubeObject, type: string, status?: string): Condition | undefined {
  return conditionsOf(object.status).find(
    (condition) => condition.type === type && (status === undefined || condition.status === status),
  );
}

/** The first of these states, such as `Stalled=True`, that the object is in at its present generation. */
export function firstCondition(object: KubeObject, states: string[]): Condition | undefined {
  const current = conditionsOf(object.status).filter((one) => !lagging(object, one.observedGeneration));
  return states.flatMap((state) => current.filter(({ type, status }) => `${type}=${status}` === state))[0];
}

/** `BackoffLimitExceeded: Job has reached the specified backoff limit` */
export function reasonOf({ reason, message }: { reason?: string; message?: string }): string {
  return [reason, message].filter(Boolean).join(': ');
}

/** `Ready is False (Pending: no such issuer)` */
export function describeCondition(condition: Condition): string {
  const reason = reasonOf(condition);
  return `${condition.type} is ${condition.status}${reason && ` (${reason})`}`;
}

/** Says "progressing" if the status describes an earlier generation of the object. */
export function lagging(object: KubeObject, observed: unknown): Health | undefined {
  const { generation = 0 } = object.metadata;
  return typeof observed === 'number' && observed < generation
    ? progressing(`its controller has not yet seen generation ${generation}`)
    : undefined;
}
