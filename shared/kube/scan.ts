import type { KubeObject } from '../core/types.ts';
import { restartingList, type Cluster } from './cluster.ts';
import type { Resource } from './discovery.ts';
import { byListGroup } from './list-groups.ts';

/**
 * Shows `visit` the metadata of a kind's objects in these namespaces, a page at a time, so that little is
 * held at once. It may also be shown objects of other namespaces, and an object twice.
 */
export async function scan(
  cluster: Cluster,
  resource: Resource,
  where: { namespaces: (string | undefined)[]; labelSelector?: string },
  visit: (object: KubeObject) => void,
): Promise<void> {
  const { namespaces, labelSelector } = where;
  const list = (namespace: string | undefined): Promise<void> =>
    restartingList(async () => {
      for await (const page of cluster.pages(resource, { namespace, labelSelector, metadataOnly: true }))
        page.items.forEach((object) => visit(object));
    });
  await byListGroup(
    namespaces,
    (namespace) => ({ ...resource, namespace }),
    (_, namespace) => list(namespace),
  );
}
