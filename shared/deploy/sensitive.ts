import type { Cluster } from '../cluster/cluster.ts';
import { APP_LABEL } from '../object/names.ts';
import { idOf, refOf } from '../object/ref.ts';
import type { KubeObject } from '../object/types.ts';
import { ownerOf } from '../plan/claims.ts';
import { readRecord } from '../release/records.ts';

/**
 * Tells whether its app's inventory says that a live object holds decrypted or looked-up values. Each app's
 * record is read once. Where the record is gone, nothing shows that the object is harmless, so it counts.
 */
export function sensitivityIn(system: Cluster): (live: KubeObject) => Promise<boolean> {
  const inventories = new Map<string, Promise<Set<string> | undefined>>();
  const sensitiveIdsOf = async (app: string): Promise<Set<string> | undefined> => {
    const record = await readRecord(system, app);
    return record && new Set(record.objects.filter(({ sensitive }) => sensitive).map(idOf));
  };
  return async (live) => {
    const app = ownerOf(live) ?? live.metadata.labels?.[APP_LABEL];
    if (!app) return false;
    if (!inventories.has(app)) inventories.set(app, sensitiveIdsOf(app));
    return (await inventories.get(app))?.has(idOf(refOf(live))) ?? true;
  };
}
