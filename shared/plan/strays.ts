import { outsideScope } from '../config/scope.ts';
import { traitsOf } from '../core/annotations.ts';
import { APP_LABEL } from '../core/names.ts';
import type { Problem } from '../core/problem.ts';
import { bareRef, idOf, refOf } from '../core/ref.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import { ApiError } from '../kube/errors.ts';
import { scan } from '../kube/scan.ts';
import type { InventoryEntry } from '../store/inventory.ts';
import { ownerOf } from './ownership-checks.ts';
import type { PlanContext } from './types.ts';

const STRAY = "it has the app's annotation, but was not in its record";

export interface Strays {
  /** Inventory entries for the objects. */
  entries: InventoryEntry[];
  warnings: Problem[];
}

export function untracked(stray: InventoryEntry): Problem {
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

/** Looks for strays if the record has neither an object nor a release, as when it was lost. */
export function straysOfLostRecord(context: PlanContext, releases: readonly unknown[] = []): Promise<Strays> {
  return straysAfterRestore(context, [], context.inventory.size === 0 && releases.length === 0);
}

/**
 * Searches every kind for objects that carry the app's annotation, and that it neither records nor renders.
 * They exist if the record was lost, or if it or they were restored from a backup.
 */
export async function findStrays(context: PlanContext, rendered: ObjectRef[]): Promise<Strays> {
  const { cluster, app, inventory, scope } = context;
  const renderedIds = new Set(rendered.map(idOf));
  const homes = new Set([
    app.namespace,
    ...[...rendered, ...inventory.values()].flatMap((ref) => ref.namespace ?? []),
  ]);
  const labelSelector = `${APP_LABEL}=${app.name}`;
  const found = new Map<string, InventoryEntry>();
  const take = (live: KubeObject): void => {
    const ref = refOf(live);
    const id = idOf(ref);
    if (renderedIds.has(id) || inventory.has(id) || ownerOf(live) !== app.name || outsideScope(scope, ref))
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
