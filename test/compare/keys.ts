import { groupKind } from '../../shared/core/ref.ts';
import type { Address } from '../../shared/kube/cluster.ts';
import type { Discovery, Resource } from '../../shared/kube/discovery.ts';

// One request to etcd names every new object, of any kind. Listing each kind would double the cost of a chart.

const PREFIX = '/registry/';

/** The keys that were created at this revision or later, such as `secrets/shop/password`, and etcd's revision. */
export async function keysCreated(
  etcdUrl: string,
  since: number,
): Promise<{ keys: string[]; revision: number }> {
  const range = {
    key: btoa(PREFIX),
    range_end: btoa('/registry0'),
    keys_only: true,
    min_create_revision: since,
  };
  const response = await fetch(`${etcdUrl}/v3/kv/range`, { method: 'POST', body: JSON.stringify(range) });
  if (!response.ok) throw new Error(`etcd answered ${response.status}`);
  const { header, kvs = [] } = await response.json();
  return { keys: kvs.map(({ key }) => atob(key).slice(PREFIX.length)), revision: Number(header.revision) };
}

/** The kinds whose folder in etcd is not named after them. */
const FOLDERS = {
  '/Service': 'services/specs',
  '/Endpoints': 'services/endpoints',
  '/Node': 'minions',
  '/ReplicationController': 'controllers',
  'networking.k8s.io/Ingress': 'ingress',
};

/** The object that a key stands for, unless its kind is not served. */
export function locate(
  discovery: Discovery,
  key: string,
): { resource: Resource; address: Address } | undefined {
  // Built-in kinds come first in discovery, so a custom kind with the same plural does not take their keys.
  for (const resource of discovery.preferred()) {
    const folders = [`${resource.group}/${resource.plural}`, FOLDERS[groupKind(resource)] ?? resource.plural];
    if (!folders.some((folder) => key.startsWith(`${folder}/`))) continue;
    const [namespace, name] = key.split('/').slice(-2);
    return { resource, address: { namespace: resource.namespaced ? namespace : undefined, name } };
  }
  return undefined;
}
