import { Failure, messageOf } from '../core/problem.ts';
import { bareRef, idOf, nameOf } from '../core/ref.ts';
import { isSecretRef, storedData } from '../core/secret.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import { SECRETS } from '../kube/resources.ts';
import { isServerVerdict } from '../kube/ssa/dry-run.ts';
import { irreproducibleKeys, isOurKey, keysIn } from '../plan/secrets/keys.ts';
import { needsOf } from '../plan/secrets/pod-spec.ts';
import type { Desired, Write } from '../plan/types.ts';
import { saveCopy, trimCopies } from '../store/copies.ts';
import type { AppRun } from './run.ts';

/**
 * Records what a later prune must know of a release's Secrets, when their chart and workloads are gone. A Secret
 * that is still to be written keeps the provenance of its live values until then.
 */
export function recordSecrets(run: AppRun, desired: Desired[], writes: ReadonlyMap<string, Write>): void {
  const { inventory } = run;
  const secrets = desired.filter(({ id, ref }) => isSecretRef(ref) && inventory.has(id));
  if (secrets.length === 0) return;
  const stateful = desired.map(({ body }) => needsOf(body)).filter(({ pvcs }) => pvcs.length > 0);
  for (const secret of secrets) {
    const { id, ref, traits } = secret;
    const used = stateful.flatMap(({ configs, pvcs }) => (configs.has(id) ? pvcs : []));
    const pvcs = [...new Set([...(inventory.get(id)!.pvcs ?? []), ...used])];
    if (pvcs.length > 0) inventory.amend(ref, { pvcs });
    if (!writes.has(id) && !traits.hook) recordProvenance(run, secret);
  }
}

/** Call before a write. If it overwrites a Secret value that git cannot make again, this saves and names a copy. */
export async function saveBeforeWrite(
  run: AppRun,
  { desired, body, before, takeover, change }: Write,
): Promise<string | undefined> {
  // A plain apply leaves the keys that others wrote and that it does not set.
  const merges = !takeover && change?.action !== 'replace';
  // A create can find the Secret of an earlier try in its way, with other random values.
  const overwrites = before !== undefined || keysIn(desired.provenance?.generated).length > 0;
  const copy = overwrites ? await saveValues(run, desired.ref, body, merges) : undefined;
  recordProvenance(run, desired);
  return copy;
}

/** Records where a Secret's values come from, once its old ones need no more saving. */
export function recordProvenance({ inventory }: AppRun, { id, ref, provenance }: Desired): void {
  if (provenance && isSecretRef(ref) && inventory.has(id)) inventory.amend(ref, { provenance });
}

/** Saves a copy of a Secret that is about to be deleted, or to become `next`, if that loses such a value. */
export async function saveValues(
  run: AppRun,
  ref: ObjectRef,
  next?: KubeObject,
  merges = false,
): Promise<string | undefined> {
  if (!isSecretRef(ref)) return undefined;
  try {
    // It is read now, because a value may have been rotated since the plan.
    const live = await run.cluster.get(SECRETS, ref);
    if (!live) return undefined;
    const [now, then] = [storedData(live), next ? storedData(next) : {}];
    const lost = irreproducibleKeys(live, run.inventory.get(idOf(ref))?.provenance).filter((key) =>
      key in then ? then[key] !== now[key] : !merges || isOurKey(live, key),
    );
    if (lost.length === 0) return undefined;

    const event = next ? 'overwritten' : 'deleted';
    const reason = `the app ${run.context.app.name} had it ${event}, and git may not be able to make ${lost.join(', ')} again`;
    const copy = await saveCopy(run.system, live, { reason, by: run.actor });
    await trimCopies(run.system, ref);
    run.result.notes.push(
      `Saved a copy of ${nameOf(ref)} before it was ${event}. \`pilotboat cleanup --copy ${copy}\` prints it.`,
    );
    return copy;
  } catch (error) {
    if (!isServerVerdict(error)) throw error;
    const cause = `it was left as it is, because a copy of its values could not be saved: ${messageOf(error)}`;
    throw new Failure({ step: 'record', object: bareRef(ref), cause });
  }
}
