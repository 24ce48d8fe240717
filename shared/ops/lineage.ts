import { shortHash } from '../core/hash.ts';
import { installHooksDoneBy } from '../plan/install-hooks.ts';
import type { ReleaseHistory } from '../plan/plan.ts';
import type { Desired } from '../plan/types.ts';
import { wasRolledOut } from '../store/releases.ts';
import { isRollingOut } from '../store/transitions.ts';
import type { RecordState, ReleaseSummary } from '../store/types.ts';

/** The release that these objects already are, if they are the newest one, and the hooks that they would owe. */
export function lineage(
  record: RecordState,
  desired: Desired[],
  rollbackOf?: number,
): { digest: string; same?: ReleaseSummary; history: ReleaseHistory } {
  const { releases, current, installed, restored } = record;
  const hashes = desired.map(({ hash }) => hash);
  const digest = shortHash(hashes.sort().join());
  const last = releases.at(-1);
  const isUnfinished = last !== undefined && isRollingOut(record, last.number);
  const continues =
    rollbackOf === undefined
      ? isUnfinished || last?.number === current
      : isUnfinished && last.rollbackOf === rollbackOf;
  const same = continues && last?.digest === digest ? last : undefined;
  const hooks = rollbackOf === undefined ? hooksOwed(record, same) : 'none';
  const installHooksDone = installHooksDoneBy(record);
  return { digest, same, history: { installed: installed === true, installHooksDone, hooks, restored } };
}

function hooksOwed(
  { phase, current }: RecordState,
  same: ReleaseSummary | undefined,
): ReleaseHistory['hooks'] {
  // A deletion that was refused or cut short has recorded its own hooks, and may have taken objects away.
  if (phase.name === 'deleting') return same && !wasRolledOut(same) ? 'owed' : 'if-changed';
  // A release that was undone whole is no longer the current one, and owes nothing to the next.
  if (phase.name === 'rolling-out' && phase.hooksDone && (same || phase.release === current)) return 'owed';
  return same ? 'none' : 'if-changed';
}
