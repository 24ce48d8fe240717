import { isDeepStrictEqual } from 'node:util';
import { ApiError, isTransient } from '../cluster/errors.ts';
import { CLAIMS } from '../cluster/resources.ts';
import { valueAt } from '../object/json.ts';
import { mergePatch } from '../object/merge-patch.ts';
import { Failure, problemAt } from '../object/problem.ts';
import { quantity } from '../object/quantity.ts';
import { groupKind } from '../object/ref.ts';
import type { KubeObject } from '../object/types.ts';
import { overlay } from './diff.ts';
import { ownersAt } from './fieldset.ts';
import { isOurs } from './managers.ts';
import { reconcileClaim, SIZE } from './volumes.ts';
import type { Desired, PlanContext, Regrowth } from './work.ts';

export const CLAIM_KIND = '/PersistentVolumeClaim';
export const TEMPLATES = ['spec', 'volumeClaimTemplates'] as const;
const RECLAIM_POLICY = ['spec', 'persistentVolumeReclaimPolicy'];

/**
 * Checks a change to a claim or to a StatefulSet's claim templates, and throws if it cannot be made. It
 * respells `body` in place. If the templates differ in what their claims can follow, it says how.
 */
export async function reconcileStorage(
  context: PlanContext,
  desired: Desired,
  body: KubeObject,
  live: KubeObject,
): Promise<Regrowth | undefined> {
  const keepSize = context.purpose === 'rollback' || context.owned.get(desired.id)?.wrote === desired.hash;
  const kind = groupKind(desired.ref);
  if (kind === CLAIM_KIND) {
    const ours = live.metadata.managedFields?.filter(isOurs) ?? [];
    const refusals = reconcileClaim(body, live, {
      keepSize,
      wasOurs: (path) => ownersAt(live, path, ours).length > 0,
    });
    if (refusals.length > 0)
      throw new Failure(refusals.map(({ field, problem }) => problemAt(desired, problem, field)));
  }
  if (kind === '/PersistentVolume') refuseReclaim(desired, body, live);
  if (kind !== 'apps/StatefulSet') return undefined;

  const [wanted = [], found = []] = [body, live].map((set) => valueAt<KubeObject[]>(set, ...TEMPLATES));
  const namesOf = (templates: KubeObject[]): unknown[] =>
    templates.map((t) => valueAt(t, 'metadata', 'name'));
  // Adding, dropping or renaming a template is for the server to refuse.
  if (!Array.isArray(wanted) || !isDeepStrictEqual(namesOf(wanted), namesOf(found))) return undefined;
  const refusals = wanted.flatMap((template, index) =>
    reconcileClaim(template, found[index], { keepSize, wasOurs: () => true }).map(({ field, problem }) => {
      const cause = `claim template ${template.metadata.name}: ${problem.cause}`;
      return problemAt(desired, { ...problem, cause }, [...TEMPLATES, index, ...field]);
    }),
  );
  if (refusals.length > 0) throw new Failure(refusals);
  if (wanted.every((template, index) => isDeepStrictEqual(followable(template), followable(found[index]!)))) {
    return undefined;
  }
  const templates = wanted.map((template, index) => ({
    ...overlay(found[index]!, template),
    metadata: template.metadata,
  }));
  const claims = await claimPatches(context, desired, live, found, templates);
  return { templates, claims };
}

/** People set `Retain` by hand in order to delete a PVC safely. Putting `Delete` back would then delete the volume. */
function refuseReclaim(desired: Desired, body: KubeObject, live: KubeObject): void {
  const [wanted, found] = [body, live].map((volume) => valueAt(volume, ...RECLAIM_POLICY));
  const released = valueAt(live, 'status', 'phase') === 'Released';
  if (
    !released ||
    found !== 'Retain' ||
    wanted === undefined ||
    wanted === found ||
    desired.traits.disposable
  )
    return;
  const cause = `it is Released, so with the reclaim policy ${String(wanted)} Kubernetes would erase it at once`;
  const remedy =
    'Bind it to a PVC first, or annotate it `pilotboat.dev/prune: "true"` to erase it on purpose.';
  throw new Failure(problemAt(desired, { step: 'plan', cause, remedy }, RECLAIM_POLICY));
}

/** The claims that an earlier StatefulSet of this name left, and that must grow to fit the one about to be created. */
export async function leftoverClaims(context: PlanContext, desired: Desired): Promise<Regrowth['claims']> {
  const templates = valueAt(desired.body, ...TEMPLATES);
  if (groupKind(desired.ref) !== 'apps/StatefulSet' || !Array.isArray(templates)) return [];
  const named = templates.filter((template) => typeof valueAt(template, 'metadata', 'name') === 'string');
  return named.length === 0 ? [] : claimPatches(context, desired, desired.body, named, named);
}

/** A StatefulSet with other claim templates. */
export function withTemplates(set: KubeObject, volumeClaimTemplates: unknown): KubeObject {
  return { ...set, spec: { ...(set.spec as object), volumeClaimTemplates } };
}

/** The parts of a template that its existing claims can be changed to follow. */
function followable(template: KubeObject): { size: number; metadata: object } {
  const { labels, annotations } = template.metadata;
  return {
    size: quantity(valueAt(template, ...SIZE)),
    metadata: { labels: labels ?? {}, annotations: annotations ?? {} },
  };
}

async function claimPatches(
  { cluster }: PlanContext,
  desired: Desired,
  live: KubeObject,
  from: KubeObject[],
  to: KubeObject[],
): Promise<Regrowth['claims']> {
  const { namespace, name: set } = desired.ref;
  const selector = Object.entries(valueAt<object>(live, 'spec', 'selector', 'matchLabels') ?? {});
  const labelSelector = selector.map(([key, value]) => `${key}=${value}`).join() || undefined;
  const { items } = await cluster.list(CLAIMS, { namespace, labelSelector });
  const patches = to.flatMap((template, index) => {
    const pattern = new RegExp(`^${RegExp.escape(`${template.metadata.name}-${set}-`)}\\d+$`);
    const metadata = mergePatch(followable(from[index]!).metadata, followable(template).metadata);
    return items
      .filter((claim) => pattern.test(claim.metadata.name))
      .flatMap((claim) => {
        const grows = quantity(valueAt(claim, ...SIZE)) < followable(template).size;
        if (!grows && Object.keys(metadata).length === 0) return [];
        const spec = grows ? { resources: { requests: { storage: valueAt(template, ...SIZE) } } } : {};
        return {
          name: claim.metadata.name,
          patch: { metadata: { ...metadata, uid: claim.metadata.uid }, spec },
        };
      });
  });
  await Promise.all(
    patches.map(({ name, patch }) =>
      cluster.patch(CLAIMS, { namespace, name }, patch, { dryRun: true }).catch((error: unknown) => {
        if (!(error instanceof ApiError) || isTransient(error)) throw error;
        const cause = `its claim ${name} cannot follow the new template: ${error.message}`;
        throw new Failure(problemAt(desired, { step: 'plan', cause }, TEMPLATES));
      }),
    ),
  );
  return patches;
}
