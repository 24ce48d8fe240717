import { FULL_SCOPE, outsideScope } from '../../config/scope.ts';
import type { ObjectRef } from '../../core/types.ts';
import type { AppRecord } from '../../store/types.ts';
import type { Session } from '../types.ts';
import type { SweepRequest } from './types.ts';

/**
 * As whom a sweep may change these objects, if at all. An app's objects need its own target's scope, as it is
 * now. What belongs to no target needs the scope of any.
 */
export function sweepSessionFor(
  { system, targets, actor }: SweepRequest,
  record: AppRecord | undefined,
  objects: ObjectRef[],
): Session | undefined {
  const candidates = targets?.filter(
    ({ name }) => record?.target === undefined || record.target === name,
  ) ?? [{ scope: FULL_SCOPE, cluster: system }];
  const found = candidates.find(({ scope }) => objects.every((ref) => !outsideScope(scope, ref)));
  return (
    found && { system, actor, cluster: found.cluster, scope: found.scope, target: targets && record?.target }
  );
}
