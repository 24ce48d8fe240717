import type { Cluster } from '../../kube/cluster.ts';
import { SECRETS } from '../../kube/resources.ts';

/** Whether Helm itself has a release of this name in the namespace. A failed read throws. */
export async function hasHelmRelease(
  cluster: Cluster,
  namespace: string,
  releaseName: string,
): Promise<boolean> {
  const { items } = await cluster.list(SECRETS, {
    namespace,
    labelSelector: `owner=helm,name=${releaseName}`,
    metadataOnly: true,
  });
  const [latest] = items
    .map(({ metadata }) => metadata.labels ?? {})
    .sort((a, b) => Number(b.version) - Number(a.version));
  // `helm uninstall --keep-history` leaves the revisions behind.
  return latest !== undefined && latest.status !== 'uninstalled';
}
