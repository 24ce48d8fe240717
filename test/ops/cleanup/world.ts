import { CLEANUP_DEFAULTS } from '../../../shared/config/cleanup.ts';
import { refOf } from '../../../shared/core/ref.ts';
import { sweep } from '../../../shared/ops/cleanup/sweep.ts';
import { chainsOf } from '../../../shared/report/stuck-chains.ts';
import { RecordFile } from '../../../shared/store/record-file.ts';
import { inSystemNamespace } from '../../../shared/store/state.ts';
import { startOwnCluster, testCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';

export const FINALIZER = 'example.com/tidy';
const RBAC = 'rbac.authorization.k8s.io';

export const object = (apiVersion, kind, namespace, name, { metadata = {}, ...rest } = {}) => ({
  apiVersion,
  kind,
  metadata: { namespace, name, ...metadata },
  ...rest,
});

export const namespace = (name) => object('v1', 'Namespace', undefined, name);
export const account = (ns, name) => object('v1', 'ServiceAccount', ns, name);

export const held = (ns, name, finalizers = [FINALIZER], metadata = {}) =>
  object('v1', 'ConfigMap', ns, name, { metadata: { finalizers, ...metadata } });

export const widget = (group, ns, name, finalizers = [FINALIZER]) =>
  object(`${group}/v1`, 'Widget', ns, name, { metadata: { finalizers } });

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, blockOwnerDeletion: true }],
});

export function crd(group, kind = 'Widget', versions = ['v1']) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, `${plural}.${group}`, {
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
    },
  });
}

export const podSpec = (serviceAccountName, more = {}) => ({
  serviceAccountName,
  containers: [{ name: 'main', image: 'example/operator' }],
  ...more,
});

export const workload = (kind, ns, name, serviceAccountName, spec = {}) =>
  object('apps/v1', kind, ns, name, {
    spec: {
      selector: { matchLabels: { name } },
      template: { metadata: { labels: { name } }, spec: podSpec(serviceAccountName) },
      ...spec,
    },
  });

export const role = (ns, name, rules, more = {}) =>
  object(`${RBAC}/v1`, ns ? 'Role' : 'ClusterRole', ns, name, { rules, ...more });

export const binding = (ns, name, [kind, roleName], subjects) =>
  object(`${RBAC}/v1`, ns ? 'RoleBinding' : 'ClusterRoleBinding', ns, name, {
    roleRef: { apiGroup: RBAC, kind, name: roleName },
    subjects,
  });

export const textOf = (result) =>
  chainsOf(result)
    .flat()
    .map(({ depth, text, command }) => `${'  '.repeat(depth)}${text}${command ? ` $ ${command}` : ''}`)
    .join('\n');

export const stuckIn = (result, { kind, metadata }) =>
  result.stuck.find(
    ({ object }) =>
      object.kind === kind && object.name === metadata.name && object.namespace === metadata.namespace,
  );

/** Why each finalizer of an object stays. */
export const keptIn = (result, body) =>
  stuckIn(result, body)?.causes.flatMap(({ kept }) => kept?.reason ?? []);

/** A cluster for one test file, because a sweep reads and changes a whole one. */
export function ownWorld(options = {}) {
  let own;
  const resourceOf = async (body) => {
    const find = async (fresh) =>
      (await world.cluster.discover(fresh)).find(refOf(body), body.apiVersion.split('/').at(-1));
    return (await find(false)) ?? eventually(async () => (await find(true)) ?? Promise.reject(body.kind));
  };
  const world = {
    kubeconfig: undefined,
    cluster: undefined,
    /** Applies objects in order, and gives the last as it is in the cluster. */
    async make(...bodies) {
      let live;
      for (const body of bodies) live = await world.cluster.apply(await resourceOf(body), body);
      return live;
    },
    get: async (body) => world.cluster.get(await resourceOf(body), body.metadata),
    patch: async (body, patch, options = {}) =>
      world.cluster.patch(await resourceOf(body), body.metadata, patch, options),
    async remove(body, propagation = undefined) {
      const { uid } = (await world.get(body)).metadata;
      await world.cluster.delete(await resourceOf(body), body.metadata, { uid, propagation });
    },
    /** Makes an object and deletes it. */
    async stick(body) {
      const live = await world.make(body);
      await world.remove(live);
      return live;
    },
    /** Writes an app's record, which lists these live objects or entries. */
    async record(app, objects, more = {}) {
      const entries = objects.map((each) =>
        each.metadata ? { ...refOf(each), uid: each.metadata.uid } : each,
      );
      const file = new RecordFile(world.cluster, app);
      await file.read();
      const settings = { namespace: app, timeoutMs: 1000, drift: 'report', ignore: [], health: [] };
      await inSystemNamespace(world.cluster, () =>
        file.write({ app, settings, objects: entries, releases: [], phase: { name: 'idle' }, ...more }),
      );
    },
    sweep: (settings = {}, request = {}) =>
      sweep({
        system: world.cluster,
        actor: 'tester',
        settings: { ...CLEANUP_DEFAULTS, graceMs: 0, ...settings },
        ...request,
      }),
  };
  beforeAll(async () => {
    own = await startOwnCluster(options);
    world.kubeconfig = own.kubeconfig;
    world.cluster = testCluster(own.kubeconfig);
  });
  afterAll(() => own?.stop());
  return world;
}
