import { traitsOf } from '../../core/annotations.ts';
import { idOf, nameOf, refOf } from '../../core/ref.ts';
import { isSecretRef } from '../../core/secret.ts';
import { PVCS, SECRETS } from '../../kube/resources.ts';
import { ON_PURPOSE } from '../data.ts';
import type { ConfigGuard } from './guard.ts';
import { irreproducibleKeys } from './keys.ts';
import { matchesPvc } from './pod-spec.ts';

/** The data on a PVC may be useless without the password or key that its workload had. */
export const opensPvc: ConfigGuard = async (live, entry, { context: { cluster }, going, users }) => {
  if (!isSecretRef(entry) || traitsOf(live).disposable) return undefined;
  const inUse = users.flatMap((user) => (user.configs.has(idOf(entry)) ? user.pvcs : []));
  const pvcs = [...new Set([...(entry.pvcs ?? []), ...inUse])];
  const whole = pvcs.length > 0 && (await cluster.get(SECRETS, entry));
  if (!whole || irreproducibleKeys(whole, entry.provenance).length === 0) return undefined;

  const { items } = await cluster.list(PVCS, { namespace: entry.namespace, metadataOnly: true });
  const staying = items.find(({ metadata: { name, uid, deletionTimestamp, ownerReferences = [] } }) => {
    const ownersGo = ownerReferences.length > 0 && ownerReferences.every((owner) => going.has(owner.uid));
    return matchesPvc(pvcs, name) && !deletionTimestamp && !going.has(uid!) && !ownersGo;
  });
  if (!staying) return undefined;
  const why = `git cannot make its values again, and ${nameOf(refOf(staying))}, which its workload used, stays`;
  return { reason: `${why}. ${ON_PURPOSE}`, pvcs };
};
