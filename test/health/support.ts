import { groupOf } from '../../shared/core/ref.ts';
import { readDocuments } from '../../shared/core/yaml/read.ts';
import { Cluster } from '../../shared/kube/cluster.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { NAMESPACES } from '../../shared/kube/resources.ts';
import { afterFile } from '../support/cleanup.ts';
import { testCluster, testKubeconfig, uniqueName } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';

export const yaml = (text) => readDocuments(text, 'test.yaml').documents[0].value;

let admin;

export async function resourceOf({ apiVersion, kind }) {
  admin ??= testCluster();
  const find = async (fresh) => (await admin.discover(fresh)).find({ group: groupOf(apiVersion), kind });
  return (
    (await find(false)) ??
    eventually(async () => (await find(true)) ?? Promise.reject(new Error(`no ${kind}`)))
  );
}

/** Writes an object as Pilotboat's field manager, without the engine. */
export async function put(body, options) {
  return testCluster().apply(await resourceOf(body), body, options);
}

export async function read({ apiVersion, kind }, namespace, name) {
  return testCluster().get(await resourceOf({ apiVersion, kind }), { namespace, name });
}

export async function patch(object, change, options) {
  return testCluster().patch(await resourceOf(object), object.metadata, change, options);
}

export async function remove(object) {
  return testCluster().delete(await resourceOf(object), object.metadata, { uid: object.metadata.uid });
}

export async function newNamespace(prefix) {
  const name = uniqueName(prefix);
  await testCluster().create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  return name;
}

/** Defines a kind that takes any fields, and resolves once it is served. */
export async function defineKind(apiVersion, kind, { scope = 'Namespaced', status = false, plural } = {}) {
  const [group, version] = apiVersion.split('/');
  plural ??= `${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await put({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' },
    },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [
        { name: version, served: true, storage: true, schema, subresources: status ? { status: {} } : {} },
      ],
    },
  });
  await resourceOf({ apiVersion, kind });
}

/** A connection that acts as an account with these rules, in these namespaces only. */
export async function confinedTo(namespaces, rules) {
  const account = { namespace: namespaces[0], name: uniqueName('account') };
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  for (const namespace of namespaces) {
    const metadata = { namespace, name: account.name };
    await put({ apiVersion, kind: 'Role', metadata, rules });
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: account.name };
    await put({
      apiVersion,
      kind: 'RoleBinding',
      metadata,
      roleRef,
      subjects: [{ kind: 'ServiceAccount', ...account }],
    });
  }
  const cluster = testCluster().as(account);
  const { apiGroups, resources, verbs } = rules[0];
  const resourceAttributes = {
    namespace: namespaces.at(-1),
    group: apiGroups[0],
    resource: resources[0],
    verb: verbs[0],
  };
  await eventually(async () => {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const review = await cluster.request({ method: 'POST', path, body: { spec: { resourceAttributes } } });
    if (!review.status.allowed) throw new Error('the binding is not yet in force');
  });
  return cluster;
}

/** A connection of its own that logs each request, as `GET /path` or `WATCH /path`. Discovery is not logged. */
export function logging(cluster = Cluster.connect(endpointFromFiles({ kubeconfig: testKubeconfig() }))) {
  const requests = [];
  const [request, stream] = [cluster.request.bind(cluster), cluster.stream.bind(cluster)];
  cluster.request = (call) => (requests.push(`${call.method ?? 'GET'} ${call.path}`), request(call));
  cluster.stream = (call) => (requests.push(`WATCH ${call.path}`), stream(call));
  afterFile(() => cluster.close());
  return { cluster, requests };
}
