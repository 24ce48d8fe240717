import pRetry from 'p-retry';
import { Failure, problemAt } from '../core/problem.ts';
import type { KubeObject } from '../core/types.ts';
import { hasStatus } from '../kube/errors.ts';
import { applyManifest } from '../kube/ssa/apply.ts';
import { contentOf } from '../kube/ssa/diff.ts';
import { asBefore, editManagedFields } from '../kube/ssa/managed-fields.ts';
import { guarded, ONLY_IF_ABSENT } from '../kube/ssa/preconditions.ts';
import { Rank, rankOf } from '../plan/order.ts';
import { shrinksUnsafely } from '../plan/ordinals.ts';
import { annotatedAs, anyOf, NO_APP, ownerOf, passes } from '../plan/ownership-checks.ts';
import type { Desired } from '../plan/types.ts';
import type { AppRun } from './run.ts';

/** A new CRD is served, and a new namespace gets its default ServiceAccount, a moment late. */
export const SETTLING = { retries: 6, minTimeout: 60 };

export interface Creation {
  /** The object as it is now. Absent for a shared one that someone made first. */
  live?: KubeObject;
  /** The name was taken by this object of ours, which was updated instead. Nothing proves who created it. */
  found?: KubeObject;
}

/** Creates an object if its name is free. */
export function create(run: AppRun, desired: Desired, body: KubeObject): Promise<Creation> {
  const shouldRetry = ({ error }: { error: unknown }): boolean => {
    const unserved = hasStatus(error, 404) && rankOf(desired.ref) === Rank.custom;
    const noAccount = hasStatus(error, 403) && error.message.includes('serviceaccount "default" not found');
    // A quota's own bookkeeping can conflict too.
    return unserved || noAccount || hasStatus(error, 409);
  };
  return pRetry(() => createOnce(run, desired, body), { ...SETTLING, shouldRetry });
}

async function createOnce(
  { cluster, context }: AppRun,
  desired: Desired,
  body: KubeObject,
): Promise<Creation> {
  try {
    return { live: await applyManifest(cluster, desired.resource, guarded(body, ONLY_IF_ABSENT)) };
  } catch (error) {
    const live = hasStatus(error, 409) && (await cluster.get(desired.resource, desired.ref));
    if (!live) throw error;
    if (desired.traits.shared || (desired.fromCrds && ownerOf(live) !== context.app.name)) return {};
    // It may be our own write, if its answer was lost. It may as well be an object that the plan could not
    // see, one that was just restored, or a namespace that another app needed just now.
    const isOurs = await passes(anyOf(annotatedAs(context.app.name), annotatedAs(NO_APP)), live);
    if (!isOurs || shrinksUnsafely(live, body)) {
      const cause = 'someone else created it while this deploy was under way';
      throw new Failure(
        problemAt(desired, { step: 'apply', cause, remedy: 'Deploy again to see whose it is.' }),
      );
    }
    context.scrubber.learn([live]);
    const sent = guarded(body, { uid: live.metadata.uid });
    return { live: await applyManifest(cluster, desired.resource, sent), found: live };
  }
}

/** Creates again an object that we deleted, as it was and with the same owners of its fields. */
export async function recreate({ cluster }: AppRun, desired: Desired, old: KubeObject): Promise<KubeObject> {
  const created = await cluster.create(desired.resource, contentOf(old)).catch(async (error: unknown) => {
    const live = hasStatus(error, 409) && (await cluster.get(desired.resource, desired.ref));
    if (!live || live.metadata.uid === old.metadata.uid || ownerOf(live) !== ownerOf(old)) throw error;
    return live;
  });
  const restored = await editManagedFields(cluster, desired, created.metadata.uid!, asBefore(old));
  return { ...created, metadata: (restored ?? created).metadata };
}
