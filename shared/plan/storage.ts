import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../core/json.ts';
import { mergePatch } from '../core/merge-patch.ts';
import { Failure, problemAt } from '../core/problem.ts';
import { quantity } from '../core/quantity.ts';
import { groupKind } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import { ApiError, isTransient } from '../kube/errors.ts';
import { PVCS } from '../kube/resources.ts';
import { podSelectorOf } from '../kube/selectors.ts';
import { overlay } from '../kube/ssa/diff.ts';
import { ownersAt } from '../kube/ssa/fieldset.ts';
import { isOurs } from '../kube/ssa/managers.ts';
import type { Desired, PlanContext, PvcResize } from './types.ts';
import { reconcilePvc, SIZE } from './volumes.ts';

export const PVC_KIND = '/PersistentVolumeClaim';
export const TEMPLATES = ['spec', 'volumeClaimTemplates'] as const;
const RECLAIM_POLICY = ['spec', 'persistentVolumeReclaimPolicy'];

/**
 * Checks a change to a PVC or to a StatefulSet's PVC templates, and throws if it cannot be made. It
 * respells `body` in place. If the templates differ in what their PVCs can follow, it says how.
 */
export async function reconcileStorage(
  context: PlanContext,
  desired: Desired,
  body: KubeObject,
  live: KubeObject,
): Promise<PvcResize | undefined> {
  const keepSize = context.policy.goesBack || context.inventory.get(desired.id)?.wrote === desired.hash;
  const kind = groupKind(desired.ref);
  if (kind === PVC_KIND) {
    const ours = live.metadata.managedFields?.filter(isOurs) ?? [];
    const refusals = reconcilePvc(body, live, {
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
    reconcilePvc(template, found[index], { keepSize, wasOurs: () => true }).map(({ field, problem }) => {
      const cause = `PVC template ${template.metadata.name}: ${problem.cause}`;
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
  const pvcs = await pvcPatches(context, desired, live, found, templates);
  return { templates, pvcs };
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

/** The PVCs that an earlier StatefulSet of this name left, and that must grow to fit the one about to be created. */
export async function leftoverPvcs(context: PlanContext, desired: Desired): Promise<PvcResize['pvcs']> {
  const templates = valueAt(desired.body, ...TEMPLATES);
  if (groupKind(desired.ref) !== 'apps/StatefulSet' || !Array.isArray(templates)) return [];
  const named = templates.filter((template) => typeof valueAt(template, 'metadata', 'name') === 'string');
  return named.length === 0 ? [] : pvcPatches(context, desired, desired.body, named, named);
}

/** A StatefulSet with other PVC templates. */
export function withTemplates(set: KubeObject, volumeClaimTemplates: unknown): KubeObject {
  return { ...set, spec: { ...(set.spec as object), volumeClaimTemplates } };
}

/** The parts of a template that its existing PVCs can be changed to follow. */
function followable(template: KubeObject): { size: number; metadata: object } {
  const { labels, annotations } = template.metadata;
  return {
    size: quantity(valueAt(template, ...SIZE)),
    metadata: { labels: labels ?? {}, annotations: annotations ?? {} },
  };
}

async function pvcPatches(
  { cluster }: PlanContext,
  desired: Desired,
  live: KubeObject,
  from: KubeObject[],
  to: KubeObject[],
): Promise<PvcResize['pvcs']> {
  const { namespace, name: set } = desired.ref;
  const labelSelector = podSelectorOf(live) || undefined;
  const { items } = await cluster.list(PVCS, { namespace, labelSelector });
  const patches = to.flatMap((template, index) => {
    const pattern = new RegExp(`^${RegExp.escape(`${template.metadata.name}-${set}-`)}\\d+$`);
    const metadata = mergePatch(followable(from[index]!).metadata, followable(template).metadata);
    return items
      .filter((pvc) => pattern.test(pvc.metadata.name))
      .flatMap((pvc) => {
        const grows = quantity(valueAt(pvc, ...SIZE)) < followable(template).size;
        if (!grows && Object.keys(metadata).length === 0) return [];
        const spec = grows ? { resources: { requests: { storage: valueAt(template, ...SIZE) } } } : {};
        return {
          name: pvc.metadata.name,
          patch: { metadata: { ...metadata, uid: pvc.metadata.uid }, spec },
        };
      });
  });
  await Promise.all(
    patches.map(({ name, patch }) =>
      cluster.patch(PVCS, { namespace, name }, patch, { dryRun: true }).catch((error: unknown) => {
        if (!(error instanceof ApiError) || isTransient(error)) throw error;
        const cause = `its PVC ${name} cannot follow the new template: ${error.message}`;
        throw new Failure(problemAt(desired, { step: 'plan', cause }, TEMPLATES));
      }),
    ),
  );
  return patches;
}
