import { listRecords } from '../release/records.ts';
import { enqueue } from './queue.ts';
import type { Scope } from './scope.ts';
import type { TargetState } from './state.ts';

/**
 * `pilotboat rollback` reaches only the cluster, and leaves the head's check green. The deploy that this
 * queues skips the pinned app, and says so on that check.
 */
export async function reportNewPins(scope: Scope, { run, last }: TargetState): Promise<void> {
  if (run || !last?.succeeded) return;
  const { records } = await listRecords((await scope.session()).system, scope.target.name);
  // An app that has left the source has no bearing on the check.
  const pinned = records.some(
    ({ app, hold }) => hold?.kind === 'rollback' && (last.apps?.includes(app) ?? true),
  );
  if (pinned)
    await enqueue({ kind: 'deploy', target: scope.target.name, delivery: scope.delivery, again: true });
}
