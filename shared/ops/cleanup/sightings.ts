import type { Cluster } from '../../kube/cluster.ts';
import { readState, writeState } from '../../store/state.ts';

const STATE = 'cleanup';
/** About half of what a ConfigMap holds. The rest are remembered as these go. */
const MAX_SIGHTINGS = 20_000;

/** The UIDs that earlier sweeps saw stuck. */
export async function readSightings(system: Cluster): Promise<Set<string>> {
  const stuck = (await readState<{ stuck?: unknown }>(system, STATE))?.stuck;
  return new Set(Array.isArray(stuck) ? (stuck as string[]) : []);
}

/** Writes only a change, so a sweep of a clean cluster writes nothing. The first UIDs matter most. */
export async function writeSightings(system: Cluster, before: Set<string>, uids: string[]): Promise<void> {
  const stuck = uids.slice(0, MAX_SIGHTINGS);
  if (stuck.length === before.size && stuck.every((uid) => before.has(uid))) return;
  await writeState(system, STATE, { stuck });
}
