import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../cluster/errors.ts';
import { Failure, problemAt } from '../object/problem.ts';
import type { KubeObject } from '../object/types.ts';
import { anyOf, holds, markedBy, NO_APP, ownerOf } from '../plan/claims.ts';
import { contentOf } from '../plan/diff.ts';
import { applyManifest } from '../plan/nulls.ts';
import { Rank, rankOf } from '../plan/order.ts';
import { shrinksUnsafely } from '../plan/ordinals.ts';
import { guarded, ONLY_IF_ABSENT } from '../plan/preconditions.ts';
import type { Desired } from '../plan/work.ts';
import { asBefore, editManagedFields } from './managed-fields.ts';
import type { Run } from './run.ts';

/** A new CRD is served, and a new namespace gets its default ServiceAccount, a moment late. */
export const SETTLING_MS = [50, 100, 250, 500, 1000, 2000];

export interface Creation {
  /** The object as it is now. Absent for a shared one that someone made first. */
  live?: KubeObject;
  /** The name was taken by this object of ours, which was updated instead. Nothing proves who created it. */
  found?: KubeObject;
}

/** Creates an object if its name is free. */
export async function create(run: Run, desired: Desired, body: KubeObject): Promise<Creation> {
  const { cluster, context } = run;
  for (let tries = 0; ; tries++) {
    try {
      const sent = guarded(body, ONLY_IF_ABSENT);
      return { live: await applyManifest(cluster, desired.resource, sent) };
    } catch (error) {
      const live = hasStatus(error, 409) && (await cluster.get(desired.resource, desired.ref));
      if (live && desired.traits.shared) return {};
      // It may be our own write, if its answer was lost. It may as well be an object that the plan could not
      // see, one that was just restored, or a namespace that another app needed just now.
      const ours = live && (await holds(anyOf(markedBy(context.app.name), markedBy(NO_APP)), live));
      if (ours && !shrinksUnsafely(live, body)) {
        context.scrubber.learn([live]);
        const sent = guarded(body, { uid: live.metadata.uid });
        return { live: await applyManifest(cluster, desired.resource, sent), found: live };
      }
      if (live) {
        const cause = 'someone else created it while this deploy was under way';
        throw new Failure(
          problemAt(desired, { step: 'apply', cause, remedy: 'Deploy again to see whose it is.' }),
        );
      }
      const unserved = hasStatus(error, 404) && rankOf(desired.ref) === Rank.custom;
      const noAccount = hasStatus(error, 403) && error.message.includes('serviceaccount "default" not found');
      // A quota's own bookkeeping can conflict too.
      if (!(unserved || noAccount || hasStatus(error, 409)) || tries === SETTLING_MS.length) throw error;
      await sleep(SETTLING_MS[tries]);
    }
  }
}

/** Creates again an object that we deleted, as it was and with the same owners of its fields. */
export async function recreate({ cluster }: Run, desired: Desired, old: KubeObject): Promise<KubeObject> {
  const created = await cluster.create(desired.resource, contentOf(old)).catch(async (error: unknown) => {
    const live = hasStatus(error, 409) && (await cluster.get(desired.resource, desired.ref));
    if (!live || live.metadata.uid === old.metadata.uid || ownerOf(live) !== ownerOf(old)) throw error;
    return live;
  });
  const restored = await editManagedFields(cluster, desired, created.metadata.uid!, asBefore(old));
  return { ...created, metadata: (restored ?? created).metadata };
}
