import { valueAt } from '../core/json.ts';
import type { ObjectRef } from '../core/types.ts';
import type { Cluster } from './cluster.ts';
import { hasStatus } from './errors.ts';
import { CRDS } from './resources.ts';

/**
 * For a kind that discovery does not list: why objects of it may exist all the same, or undefined if none can.
 * A CRD that serves no version keeps its objects, and answers 404 for each.
 */
export async function whyUnserved(
  cluster: Cluster,
  { group, kind }: Pick<ObjectRef, 'group' | 'kind'>,
): Promise<string | undefined> {
  if (!group.includes('.')) return undefined;
  try {
    const { items } = await cluster.list(CRDS, { metadataOnly: true });
    const ofGroup = items.filter(({ metadata: { name } }) => name.slice(name.indexOf('.') + 1) === group);
    const crds = await Promise.all(ofGroup.map(({ metadata }) => cluster.get(CRDS, metadata)));
    const crd = crds.find((one) => valueAt(one, 'spec', 'names', 'kind') === kind);
    return crd && `its CRD ${crd.metadata.name} serves no version`;
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return 'its kind is not served, and CRDs may not be listed to see whether it is gone';
  }
}
