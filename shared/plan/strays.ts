import { ApiError } from '../cluster/errors.ts';
import { scan } from '../cluster/scan.ts';
import { outsideGrant } from '../config/grant.ts';
import { APP_LABEL } from '../object/names.ts';
import type { Problem } from '../object/problem.ts';
import { bareRef, idOf, refOf } from '../object/ref.ts';
import type { KubeObject, ObjectRef } from '../object/types.ts';
import type { Owned } from '../release/types.ts';
import { traitsOf } from '../render/marks.ts';
import { ownerOf } from './claims.ts';
import type { PlanContext } from './work.ts';

const STRAY = "it has the app's annotation, but was not in its record";

export interface Strays {
  /** Inventory entries for the objects. */
  entries: Owned[];
  warnings: Problem[];
}

export function untracked(stray: Owned): Problem {
  return { step: 'plan', object: bareRef(stray), cause: STRAY, remedy: 'Deploy the app again.' };
}

/** Looks for strays if there is any sign of a restore. An app that shows none costs no request. */
export async function straysAfterRestore(
  context: PlanContext,
  rendered: ObjectRef[],
  suspected: boolean,
): Promise<Strays> {
  if (!suspected) return { entries: [], warnings: [] };
  const { entries, warnings } = await findStrays(context, rendered);
  // With a reason to be kept, they are deleted by a deploy but not by a rollback, which sees no source.
  return { entries: entries.map((entry) => ({ ...entry, kept: STRAY })), warnings };
}

/**
 * Searches every kind for objects that carry the app's annotation, and that it neither records nor renders.
 * They exist if the record was lost, or if it or they were restored from a backup.
 */
export async function findStrays(context: PlanContext, rendered: ObjectRef[]): Promise<Strays> {
  const { cluster, app, owned, grant } = context;
  const renderedIds = new Set(rendered.map(idOf));
  const homes = new Set([
    app.namespace,
    ...[...rendered, ...owned.values()].flatMap((ref) => ref.namespace ?? []),
  ]);
  const labelSelector = `${APP_LABEL}=${app.name}`;
  const found = new Map<string, Owned>();
  const take = (live: KubeObject): void => {
    const ref = refOf(live);
    const id = idOf(ref);
    if (renderedIds.has(id) || owned.has(id) || ownerOf(live) !== app.name || outsideGrant(grant, ref))
      return;
    found.set(id, { ...ref, uid: live.metadata.uid, ...(traitsOf(live).hook && { hook: true }) });
  };
  const discovery = await cluster.discover();
  const unread = discovery.failed.map(({ group }) => group);
  const listable = discovery
    .preferred()
    .filter(({ verbs }) => verbs.includes('list') && verbs.includes('patch'));
  await Promise.all(
    listable.map(async (resource) => {
      // Rights that end at the app's namespaces are enough to find what it could have written.
      for (const namespaces of resource.namespaced ? [[undefined], [...homes]] : [[undefined]]) {
        try {
          return await scan(cluster, resource, { namespaces, labelSelector }, take);
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          if (error.status !== 403) return void unread.push(resource.plural);
        }
      }
    }),
  );
  const cause = `the rebuilt record may lack objects of ${unread.join(', ')}, which could not be listed`;
  return { entries: [...found.values()], warnings: unread.length > 0 ? [{ step: 'record', cause }] : [] };
}
