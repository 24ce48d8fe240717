import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from '../../sandbox/cluster/start.ts';
import { refOf } from '../../shared/core/ref.ts';
import type { KubeObject } from '../../shared/core/types.ts';
import { Cluster, pathOf, type Address } from '../../shared/kube/cluster.ts';
import { apiVersionOf, type Resource } from '../../shared/kube/discovery.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { NAMESPACES } from '../../shared/kube/resources.ts';
import type { Snapshot } from './differences.ts';
import { keysCreated, locate } from './keys.ts';
import { reportSuccess } from './statuses.ts';

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** The part of the cluster that a chart uses, if it can share the cluster with others. */
export interface Footprint {
  release: string;
  namespace: string;
  /** The names of its ClusterRoles and ClusterRoleBindings. */
  roles: string[];
}

const SYSTEM = 'pilotboat-system';
const WIPE_TIMEOUT_MS = 180_000;

function isWithin(footprint: Footprint | undefined, key: string): boolean {
  if (!footprint) return true;
  const [folder, name] = key.split('/').slice(-2);
  if (folder === SYSTEM) return [name, name.split('.')[1]].includes(footprint.release);
  return (
    folder === footprint.namespace || (folder.startsWith('clusterrole') && footprint.roles.includes(name))
  );
}

/** An API server with no controllers, so that every new object in it is the work of the tool under test. */
export async function startRig(dir: string) {
  const local = await startCluster(join(dir, 'cluster'), { controllers: false });
  const { kubeconfig, etcdUrl } = local;
  const cluster = Cluster.connect(endpointFromFiles({ kubeconfig }));
  const builtIn = await cluster.discover();
  const statuses = reportSuccess(cluster, builtIn);
  const { revision } = await keysCreated(etcdUrl, 0);
  const ownKeys = new Set<string>();

  async function addNamespace(name: string): Promise<void> {
    if (ownKeys.has(`namespaces/${name}`)) return;
    ownKeys.add(`namespaces/${name}`).add(`serviceaccounts/${name}/default`);
    await cluster.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    // No pod is admitted without it.
    const account = {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: name, name: 'default' },
    };
    await cluster.create(builtIn.find(refOf(account)), account);
  }
  await addNamespace(SYSTEM);

  async function added(footprint?: Footprint) {
    const { keys } = await keysCreated(etcdUrl, revision + 1);
    // The API server may make its own Service some seconds after it is ready.
    const isOwn = (key: string): boolean => ownKeys.has(key) || key.endsWith('/default/kubernetes');
    const wanted = keys.filter((key) => !isOwn(key) && isWithin(footprint, key));
    const discovery = wanted.every((key) => locate(builtIn, key)) ? builtIn : await cluster.discover(true);
    return wanted.map((key) => ({ key, ...locate(discovery, key) }));
  }

  return {
    dir,
    kubeconfig,
    version: (await cluster.request<{ gitVersion: string }>({ path: '/version' })).gitVersion,
    apis: [
      ...new Set(builtIn.all().flatMap((kind) => [apiVersionOf(kind), `${apiVersionOf(kind)}/${kind.kind}`])),
    ],
    addNamespace,

    /** Nothing if the objects could affect another chart, as a CRD or a webhook does. */
    footprintOf(release: string, namespace: string, objects: KubeObject[]): Footprint | undefined {
      const roles = objects.filter(({ kind }) => kind === 'ClusterRole' || kind === 'ClusterRoleBinding');
      const isAtHome = (object: KubeObject): boolean =>
        builtIn.find(refOf(object))?.namespaced && (object.metadata.namespace || namespace) === namespace;
      if (!objects.every((object) => roles.includes(object) || isAtHome(object))) return undefined;
      return { release, namespace, roles: roles.map(({ metadata }) => metadata.name) };
    },

    /** The new objects within a footprint, or else in the whole cluster. */
    async snapshot(footprint?: Footprint): Promise<Snapshot> {
      const read = await Promise.all(
        (await added(footprint)).map(({ key, resource, address }) => {
          if (!resource) throw new Error(`the kind of ${key} is not served`);
          return cluster.get(resource, address);
        }),
      );
      // With no controller to remove its finalizer, a deleted PVC stays terminating.
      const objects = read.filter((object) => object && !object.metadata.deletionTimestamp);
      const present = new Set(objects.map(({ metadata }) => metadata.uid));
      const ran = statuses
        .takeFinished(footprint?.namespace)
        .filter(({ metadata }) => !present.has(metadata.uid));
      return { objects, ran };
    },

    /** Removes those objects. */
    async wipe(footprint?: Footprint): Promise<void> {
      const deadline = Date.now() + WIPE_TIMEOUT_MS;
      for (let left = await added(footprint); left.length > 0; left = await added(footprint)) {
        // A webhook can refuse the deletions that are sent beside its own, so a failed round is tried again.
        const results = await Promise.allSettled(
          left.map(({ resource, address }) => remove(cluster, resource, address)),
        );
        const cause = results.find((result) => result.status === 'rejected')?.reason;
        if (Date.now() > deadline) throw new Error(`${left[0].key} could not be removed`, { cause });
        if (!footprint || cause) await sleep(200);
      }
      statuses.takeFinished(footprint?.namespace);
    },

    async stop(): Promise<void> {
      await statuses.stop();
      cluster.close();
      await local.stop();
    },
  };
}

/** Deletes an object, and does what controllers would do to let it go. */
async function remove(cluster: Cluster, resource: Resource, address: Address): Promise<void> {
  const { kind } = resource;
  const path = pathOf(resource, address);
  const query = { propagationPolicy: 'Background' };
  const { metadata } = await cluster.request<KubeObject>({ method: 'DELETE', path, query, once: true });
  if (!metadata?.deletionTimestamp || kind === 'CustomResourceDefinition') return;
  if (kind === 'Namespace') {
    const body = { apiVersion: 'v1', kind, metadata: address };
    await cluster.request({ method: 'PUT', path: `${path}/finalize`, body });
  } else {
    await cluster.patch(resource, address, { metadata: { finalizers: null } }, { once: true });
  }
}
