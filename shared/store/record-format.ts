import type { AppRecord, Phase, Unfinished } from './types.ts';

/** A record as format 1 stores it: the phase is spread over `rollout` and `settled`. */
export type StoredRecord = Omit<AppRecord, 'phase'> & {
  rollout?: Unfinished & { release: number; rebuilt?: true };
  settled?: true;
};

/** Format 1 stores a deletion as the rollout of this release. */
const DELETION = 0;

export function fromStored({ rollout, settled, ...rest }: StoredRecord): AppRecord {
  if (!rollout) return { ...rest, phase: { name: settled ? 'settled' : 'idle' } };
  const { release, rebuilt, ...unfinished } = rollout;
  const phase: Phase =
    release === DELETION ? { name: 'deleting', ...unfinished } : { name: 'rolling-out', ...rollout };
  return { ...rest, phase };
}

export function toStored({ phase, ...rest }: AppRecord): StoredRecord {
  if (phase.name === 'idle') return rest;
  if (phase.name === 'settled') return { ...rest, settled: true };
  const { name, ...unfinished } = phase;
  return { ...rest, rollout: { release: DELETION, ...unfinished } };
}
