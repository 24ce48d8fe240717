import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from '../../sandbox/cluster/start.ts';
import { groupKind, refOf } from '../../shared/core/ref.ts';
import type { KubeObject } from '../../shared/core/types.ts';
import { Cluster, pathOf } from '../../shared/kube/cluster.ts';
import { apiVersionOf, type Resource } from '../../shared/kube/discovery.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { NAMESPACES } from '../../shared/kube/resources.ts';
import { reportSuccess } from './statuses.ts';

/** Both tools get the same namespace, one after the other, because charts write it into their objects. */
export const NAMESPACE = 'compare';

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** These have no UID, or are another view of objects that are listed anyway. */
const VIEWS = ['/ComponentStatus', 'events.k8s.io/Event'];
const WIPE_TIMEOUT_MS = 60_000;

/** An API server with no controllers, so that every new object in it is the work of the tool under test. */
export async function startRig(dir: string) {
  const local = await startCluster(join(dir, 'cluster'), { controllers: false });
  const { kubeconfig } = local;
  const cluster = Cluster.connect(endpointFromFiles({ kubeconfig }));
  const discovery = await cluster.discover();
  for (const name of [NAMESPACE, 'pilotboat-system'])
    await cluster.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  // No pod is admitted without it.
  const account = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { namespace: NAMESPACE, name: 'default' },
  };
  await cluster.create(discovery.find(refOf(account)), account);
  const start = await keysCreated(local.etcdUrl, 0);
  const baseline = new Set((await listAt(cluster, start.keys)).map(({ metadata }) => metadata.uid));
  const statuses = reportSuccess(cluster, discovery);
  const added = async (): Promise<KubeObject[]> => {
    const { keys } = await keysCreated(local.etcdUrl, start.revision + 1);
    return (await listAt(cluster, keys)).filter(({ metadata }) => !baseline.has(metadata.uid));
  };

  return {
    dir,
    kubeconfig,
    version: (await cluster.request<{ gitVersion: string }>({ path: '/version' })).gitVersion,
    apis: [
      ...new Set(
        discovery.all().flatMap((kind) => [apiVersionOf(kind), `${apiVersionOf(kind)}/${kind.kind}`]),
      ),
    ],

    /** `ran` has the Jobs and Pods that ran since the last call and are gone again, as hooks often are. */
    async snapshot(): Promise<{ objects: KubeObject[]; ran: KubeObject[] }> {
      // With no controller to remove its finalizer, a deleted PVC stays terminating.
      const objects = (await added()).filter(({ metadata }) => !metadata.deletionTimestamp);
      const present = new Set(objects.map(({ metadata }) => metadata.uid));
      return { objects, ran: statuses.takeFinished().filter(({ metadata }) => !present.has(metadata.uid)) };
    },

    /** Returns the cluster to how it started. */
    async wipe(): Promise<void> {
      const deadline = Date.now() + WIPE_TIMEOUT_MS;
      for (let left = await added(); left.length > 0; left = await added()) {
        // A webhook can refuse the deletions that are sent beside its own, so a failed round is tried again.
        const results = await Promise.allSettled(left.map((object) => remove(cluster, object)));
        if (Date.now() > deadline) {
          const cause = results.find((result) => result.status === 'rejected')?.reason;
          throw new Error(`${left[0].kind} ${left[0].metadata.name} could not be removed`, { cause });
        }
        if (left.some(({ kind }) => kind === 'CustomResourceDefinition')) await sleep(300);
      }
      statuses.takeFinished();
    },

    async stop(): Promise<void> {
      await statuses.stop();
      cluster.close();
      await local.stop();
    },
  };
}

/** The keys in etcd that were created at this revision or later, without their prefix, and etcd's revision. */
async function keysCreated(etcdUrl: string, since: number): Promise<{ keys: string[]; revision: number }> {
  const range = {
    key: btoa('/registry/'),
    range_end: btoa('/registry0'),
    keys_only: true,
    min_create_revision: since,
  };
  const response = await fetch(`${etcdUrl}/v3/kv/range`, { method: 'POST', body: JSON.stringify(range) });
  if (!response.ok) throw new Error(`etcd answered ${response.status}`);
  const { header, kvs = [] } = await response.json();
  return {
    keys: kvs.map(({ key }) => atob(key).slice('/registry/'.length)),
    revision: Number(header.revision),
  };
}

/** Where etcd has a kind's objects, for the kinds whose folder is not named after them. */
const FOLDERS = {
  '/Service': 'services/specs',
  '/Endpoints': 'services/endpoints',
  'networking.k8s.io/Ingress': 'ingress',
};

const holds = (kind: Resource, key: string): boolean =>
  [FOLDERS[groupKind(kind)] ?? kind.plural, `${kind.group}/${kind.plural}`].some((folder) =>
    key.startsWith(`${folder}/`),
  );

/** Lists the kinds that these keys are of. Listing every kind each time would double the cost of a chart. */
async function listAt(cluster: Cluster, keys: string[]): Promise<KubeObject[]> {
  const all = (await cluster.discover(true))
    .preferred()
    .filter((kind) => kind.verbs.includes('list') && !VIEWS.includes(groupKind(kind)));
  const known = keys.every((key) => all.some((kind) => holds(kind, key)));
  const kinds = known ? all.filter((kind) => keys.some((key) => holds(kind, key))) : all;
  const lists = await Promise.all(
    kinds.map((kind) =>
      cluster.list(kind).catch((error) => {
        // Discovery lists a deleted CRD's kind for a moment longer.
        if (!hasStatus(error, 404)) throw error;
        return { items: [] };
      }),
    ),
  );
  return lists.flatMap(({ items }) => items);
}

/** Deletes an object, and does what controllers would do to let it go. */
async function remove(cluster: Cluster, object: KubeObject): Promise<void> {
  const { kind, metadata } = object;
  const resource = (await cluster.discover()).find(refOf(object));
  if ((await cluster.delete(resource, metadata, { uid: metadata.uid, once: true })) === 'gone') return;
  if (kind === 'Namespace') {
    const body = { apiVersion: 'v1', kind, metadata: { name: metadata.name } };
    await cluster.request({ method: 'PUT', path: `${pathOf(resource, metadata)}/finalize`, body });
  } else if (kind !== 'CustomResourceDefinition') {
    await cluster.patch(resource, metadata, { metadata: { finalizers: null } }, { once: true });
  }
}
