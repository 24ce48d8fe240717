import { shortHash } from '../object/hash.ts';
import { installHooksDoneBy } from '../plan/install-hooks.ts';
import type { History } from '../plan/plan.ts';
import type { Desired } from '../plan/work.ts';
import { wasRolledOut } from '../release/releases.ts';
import { DELETION, type AppRecord, type ReleaseSummary } from '../release/types.ts';

/** The release that these objects already are, if they are the newest one, and the hooks that they would owe. */
export function lineage(
  record: Pick<AppRecord, 'releases' | 'rollout' | 'current' | 'installed' | 'restored' | 'installHooksDone'>,
  desired: Desired[],
  rollbackOf?: number,
): { digest: string; same?: ReleaseSummary; history: History } {
  const { releases, rollout, current, installed, restored } = record;
  const digest = shortHash(
    desired
      .map(({ hash }) => hash)
      .sort()
      .join(),
  );
  const last = releases.at(-1);
  const unfinished = last !== undefined && rollout?.release === last.number;
  const continues =
    rollbackOf === undefined
      ? unfinished || last?.number === current
      : unfinished && last.rollbackOf === rollbackOf;
  const same = continues && last?.digest === digest ? last : undefined;
  // A deletion that was refused or cut short has its own hooks in the rollout, and may have taken objects away.
  const deleting = rollout?.release === DELETION;
  // A release that was undone whole owes nothing to the one after it.
  const owed = deleting
    ? same !== undefined && !wasRolledOut(same)
    : rollout?.hooksDone !== undefined && (same !== undefined || rollout.release === current);
  const hooks = rollbackOf !== undefined ? 'none' : owed ? 'owed' : same && !deleting ? 'none' : 'if-changed';
  const installHooksDone = installHooksDoneBy(record);
  return { digest, same, history: { installed: installed === true, installHooksDone, hooks, restored } };
}
