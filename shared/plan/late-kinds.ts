import { traitsOf } from '../core/annotations.ts';
import { idOf, refOf } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import type { Discovery, Resource } from '../kube/discovery.ts';
import { isBuiltIn } from '../kube/kinds.ts';
import type { PlanContext } from './types.ts';

// A controller or a hook may make a CRD while the deploy is under way. Objects of such a late kind get a
// stand-in for their resource, and are planned again when their turn comes.

/** Gives the stand-in for an object whose kind the cluster lacks, if it may yet come in time. */
export function lateKindsAmong(
  { inventory, policy }: PlanContext,
  bodies: KubeObject[],
  discovery: Discovery,
): (body: KubeObject) => Resource | undefined {
  let firstWave: number | undefined;
  return (body) => {
    const ref = refOf(body);
    const { group, kind } = ref;
    // A heal has no waves, so nothing in it can make a kind.
    if (!policy.fromGit && !policy.goesBack) return undefined;
    if (isBuiltIn(group) || discovery.find(ref) || discovery.hasFailed(group)) return undefined;
    firstWave ??= Math.min(...new Set(bodies.map(turnOf).filter(Number.isFinite)));
    const { awaitsKind, dependsOn } = traitsOf(body);
    if (!awaitsKind && !dependsOn && turnOf(body) <= firstWave) return undefined;
    // Only the CRD will say whether the kind has namespaces, unless the inventory remembers.
    const namespaced = !inventory.has(idOf({ ...ref, namespace: undefined }));
    return { group, version: body.apiVersion.split('/').at(-1)!, kind, plural: '', namespaced, verbs: [] };
  };
}

export function isLate({ resource }: { resource: Resource }): boolean {
  return resource.plural === '';
}

/** An object's wave. A hook is before or after all waves, unless it runs among them. */
function turnOf(body: KubeObject): number {
  const { hook, wave } = traitsOf(body);
  const phases = hook?.runs.map(({ phase }) => phase);
  if (!phases || phases.includes('sync')) return wave;
  return phases.includes('pre') ? -Infinity : Infinity;
}
