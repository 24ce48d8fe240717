import { memoized } from '../core/memoized.ts';
import { Scrubber } from '../core/scrub.ts';
import type { Policy } from '../plan/policy.ts';
import type { PlanContext } from '../plan/types.ts';
import { storedBodies } from '../store/bodies.ts';
import { inventoryOf } from '../store/inventory.ts';
import { readRecord } from '../store/record-file.ts';
import type { AppRecord } from '../store/types.ts';
import type { Session } from './types.ts';

/** What planning needs for one app. Other apps' records are read once each, and only if asked for. */
export function contextFor(
  { cluster, system, scope }: Pick<Session, 'cluster' | 'system' | 'scope'>,
  parts: Pick<PlanContext, 'app' | 'inventory' | 'policy' | 'siblings'>,
): PlanContext {
  return {
    ...parts,
    cluster,
    scope,
    recordOf: memoized(String, (name: string) => readRecord(system, name)),
    earlierBodies: storedBodies(system, parts.app.name),
    scrubber: new Scrubber(),
  };
}

/** The same, for work that has only the app's record and no source. */
export function contextFromRecord(
  session: Pick<Session, 'cluster' | 'system' | 'scope'>,
  record: AppRecord,
  policy: Policy,
): PlanContext {
  return contextFor(session, {
    app: { name: record.app, ...record.settings },
    inventory: inventoryOf(record),
    policy,
  });
}
