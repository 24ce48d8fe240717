import { eventually } from '../../support/eventually.ts';
import {
  account,
  binding,
  crd,
  held,
  keptIn,
  namespace,
  object,
  ownWorld,
  podSpec,
  role,
  stuckIn,
  textOf,
  widget,
  workload,
} from './world.ts';

// With no node, a pod stays in the state that a case gives it.
const world = ownWorld({ node: false });

/** Each case has its own API group, a namespace `ns` for its stuck Widget, and `ops` for its operator. */
function kit(index) {
  const [ns, ops, group] = [`case-${index}`, `ops-${index}`, `g${index}.example.com`];
  const operator = { kind: 'ServiceAccount', namespace: ops, name: 'operator' };
  const rule = (more = {}) => ({ apiGroups: [group], resources: ['widgets'], verbs: ['update'], ...more });
  const may = (more = {}, subject = operator) => [
    role(undefined, ns, [rule(more)]),
    binding(undefined, ns, ['ClusterRole', ns], [subject]),
  ];
  const admin = (subject) => binding(ns, 'admin', ['ClusterRole', 'cluster-admin'], [subject]);
  const deployment = workload('Deployment', ops, 'operator', 'operator');
  const tool = (where, name) => [
    namespace(where),
    workload('Deployment', where, name, name, { replicas: 0 }),
    admin({ kind: 'ServiceAccount', namespace: where, name }),
  ];
  const template = { spec: podSpec('operator', { restartPolicy: 'Never' }) };
  const pod = (phase, metadata = {}) =>
    object('v1', 'Pod', ops, 'operator', { metadata, ...template, status: { phase } });
  return { ns, ops, group, operator, rule, may, admin, deployment, tool, template, pod };
}

const group = (name) => ({ kind: 'Group', name });
const user = (name) => ({ kind: 'User', name });
const runner = (ns, spec) => object('other.example.com/v1', 'Runner', ns, 'operator', { spec });

// prettier-ignore
const BLOCKED = [
  ['a Deployment that is not ready', /Deployment ops-\d+\/operator is not ready.*\n.*kubectl logs/, (k) => [...k.may(), k.deployment]],
  ['a Deployment scaled to zero', /is scaled to zero.*\n.*kubectl scale deployment.apps\/operator/, (k) => [...k.may(), workload('Deployment', k.ops, 'operator', 'operator', { replicas: 0 })]],
  ...['StatefulSet', 'DaemonSet', 'ReplicaSet'].map((kind) => [`a ${kind}`, new RegExp(`${kind} ops`), (k) => [...k.may(), workload(kind, k.ops, 'operator', 'operator')]]),
  ['a ReplicationController', /ReplicationController/, (k) => [...k.may(), object('v1', 'ReplicationController', k.ops, 'operator', { spec: { replicas: 0, template: { metadata: { labels: { a: 'b' } }, spec: podSpec('operator') } } })]],
  ['a suspended CronJob', /CronJob .* is suspended/, (k) => [...k.may(), object('batch/v1', 'CronJob', k.ops, 'operator', { spec: { schedule: '@daily', suspend: true, jobTemplate: { spec: { template: k.template } } } })]],
  ['a Job', /Job ops/, (k) => [...k.may(), object('batch/v1', 'Job', k.ops, 'operator', { spec: { template: k.template } })]],
  ['a bare Pod that has crashed', /Pod ops/, (k) => [...k.may(), k.pod('Failed')]],
  ["another tool's workload with no pods", /Runner ops/, (k) => [...k.may(), runner(k.ops, { steps: [{ pod: podSpec('operator') }] })]],
  ['the default ServiceAccount', /ops-\d+\/default/, (k) => [...k.may({}, { ...k.operator, name: 'default' }), workload('Deployment', k.ops, 'operator', undefined, { replicas: 0 })]],
  ...Object.entries({
    'patch alone': { verbs: ['patch'] },
    'any verb': { verbs: ['*'] },
    'any resource': { resources: ['*'] },
    'the finalizers subresource': { resources: ['widgets/finalizers'] },
    "the object's own name": { resourceNames: ['stuck'] },
  }).map(([title, rule]) => [`a right by ${title}`, /may update it/, (k) => [...k.may(rule), k.deployment]]),
  ['an unlisted cluster administrator', /every API group\n.*disregard ops-\d+\/operator/, (k) => [k.admin(k.operator), k.deployment]],
  ['an aggregated role', /may update it/, (k) => [
    role(undefined, `${k.ns}-part`, [k.rule()], { metadata: { labels: { into: k.ns } } }),
    role(undefined, 'aggregated', undefined, { aggregationRule: { clusterRoleSelectors: [{ matchLabels: { into: k.ns } }] } }),
    binding(undefined, k.ns, ['ClusterRole', 'aggregated'], [k.operator]),
    k.deployment,
  ]],
  ['a Role whose subject has no namespace', /Deployment case-/, (k) => [role(k.ns, 'r', [k.rule()]), binding(k.ns, 'b', ['Role', 'r'], [{ kind: 'ServiceAccount', name: 'near' }]), workload('Deployment', k.ns, 'near', 'near', { replicas: 0 })]],
  ['an account bound as a user', /Deployment ops/, (k) => [k.admin(user(`system:serviceaccount:${k.ops}:operator`)), k.deployment]],
  ["the group of a namespace's accounts", /Deployment ops/, (k) => [k.admin(group(`system:serviceaccounts:${k.ops}`)), k.deployment]],
  ...['system:serviceaccounts', 'system:authenticated'].map((name) => [`the group ${name}`, /every API group/, (k) => [k.admin(group(name))]]),
  ['a user whose role names the API group', /the user ci is bound/, (k) => k.may({}, user('ci'))],
  ['a group whose role names the API group', /the group robots is bound/, (k) => k.may({ verbs: ['get'] }, group('robots'))],
  ['Velero, for its own finalizer', /velero\/velero/, (k) => k.tool('velero', 'velero'), (k) => widget(k.group, k.ns, 'stuck', ['restores.velero.io/external-resources-finalizer'])],
  ['Argo CD, for a kind that its role names', /argocd-server may update it/, (k) => [...k.tool('argocd', 'argocd-server'), ...k.may({}, { kind: 'ServiceAccount', namespace: 'argocd', name: 'argocd-server' })]],
  ["Rancher's helm-controller, which is not Flux's", /helm-controller/, (k) => k.tool(k.ops, 'helm-controller')],
];

// prettier-ignore
const FREE = [
  ['nothing at all', () => []],
  ["Kubernetes' own accounts, for a built-in kind", () => [], (k) => held(k.ns, 'stuck')],
  ['the roles of a removed operator', (k) => k.may()],
  ['a binding whose role is gone', (k) => [k.may()[1], k.deployment]],
  ['a workload that runs as another account', (k) => [...k.may(), workload('Deployment', k.ops, 'web', 'web', { replicas: 0 })]],
  ["an account of the same name in another namespace", (k) => [...k.may(), workload('Deployment', k.ns, 'operator', 'operator', { replicas: 0 })]],
  ...Object.entries({
    'only to read': { verbs: ['get', 'list', 'watch'] },
    'to another kind': { resources: ['gadgets'] },
    'to another group': { apiGroups: ['elsewhere.example.com'] },
    'only to scale': { resources: ['*/scale'] },
    'to other names': { resourceNames: ['other'] },
  }).map(([title, rule]) => [`a right ${title}`, (k) => [...k.may(rule), k.deployment]]),
  ['a RoleBinding in another namespace', (k) => [k.may()[0], binding(k.ops, 'b', ['ClusterRole', k.ns], [k.operator]), k.deployment]],
  ['a Pod that has succeeded', (k) => [...k.may(), k.pod('Succeeded')]],
  ['a custom resource that names the account and runs nothing', (k) => [...k.may(), runner(k.ops, { serviceAccountName: 'operator' })]],
  ['a group of cluster administrators', (k) => [k.admin(group('admins'))]],
  ["Pilotboat's own group", (k) => k.may({}, group('pilotboat-cleanup'))],
  ['Argo CD', (k) => k.tool('argocd', 'argocd-application-controller')],
  ['Flux', (k) => k.tool('flux-system', 'kustomize-controller')],
  ['Velero', (k) => k.tool('velero', 'velero')],
];

const stuck = new Map();
let result;

beforeAll(async () => {
  await world.make(crd('other.example.com', 'Runner'));
  const cases = [...BLOCKED.map(([title, , ...rest]) => [title, ...rest]), ...FREE];
  await Promise.all(
    cases.map(async ([title, objects, subject], index) => {
      const k = kit(index);
      await world.make(crd(k.group), namespace(k.ns), namespace(k.ops), account(k.ops, 'operator'));
      for (const { status, ...body } of objects(k)) {
        await world.make(body);
        if (status) await world.patch(body, { status }, { subresource: 'status' });
      }
      stuck.set(title, await world.stick(subject?.(k) ?? widget(k.group, k.ns, 'stuck')));
    }),
  );
  await eventually(async () =>
    expect((await world.get(role(undefined, 'aggregated'))).rules).toHaveLength(1),
  );
  result = await world.sweep({ all: true }, { dryRun: true });
});

const chainOf = (title) => textOf({ stuck: [stuckIn(result, stuck.get(title))] });

test.each(BLOCKED)('%s keeps a finalizer, and is named', (title, named) => {
  expect(keptIn(result, stuck.get(title))).toEqual(['controller-present']);
  expect(chainOf(title)).toMatch(named);
});

test.each(FREE.map(([title]) => title))('%s does not keep a finalizer', (title) => {
  expect(chainOf(title)).toContain('whose controller is gone');
  expect(keptIn(result, stuck.get(title))).toEqual(['first-sighting']);
});

test('the list of what to disregard can be changed', async () => {
  const disregard = ['ops-*/operator', 'user:ci'];
  const changed = await world.sweep({ all: true, disregard }, { dryRun: true });
  const kept = (title) => keptIn(changed, stuck.get(title))[0];
  expect(kept('an unlisted cluster administrator')).toBe('first-sighting');
  expect(kept('a user whose role names the API group')).toBe('first-sighting');
  expect(kept('Argo CD')).toBe('controller-present');
  expect(kept('a Deployment scaled to zero')).toBe('controller-present');
});

test('a finalizer pattern lifts the search for a controller, and nothing else', async () => {
  const kept = async (settings) =>
    keptIn(await world.sweep(settings, { dryRun: true }), stuck.get('a Deployment scaled to zero'));
  expect(await kept({ all: true, finalizers: ['example.com/*'] })).toEqual(['first-sighting']);
  expect(await kept({ all: true, finalizers: ['example.com'] })).toEqual(['controller-present']);
  expect(await kept({ finalizers: ['*'] })).toEqual(['not-ours']);
});

test.each(['rolebindings', 'clusterroles', 'cronjobs', 'runners'])(
  'not being allowed to read %s is no evidence',
  async (hidden) => {
    const kinds = (await world.cluster.discover()).preferred().map(({ plural }) => plural);
    const reader = { kind: 'ServiceAccount', namespace: 'default', name: `no-${hidden}` };
    const resources = kinds.filter((plural) => plural !== hidden);
    await world.make(
      role(undefined, reader.name, [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }]),
      binding(undefined, reader.name, ['ClusterRole', reader.name], [reader]),
    );
    await eventually(async () => {
      const blind = await world.sweep({ all: true }, { dryRun: true, system: world.cluster.as(reader) });
      expect(keptIn(blind, stuck.get('the roles of a removed operator'))).toEqual(['no-evidence']);
      expect(blind.gaps).toEqual([expect.objectContaining({ what: expect.stringContaining(hidden) })]);
      expect(blind.problems[0].cause).toContain(`cannot list resource "${hidden}"`);
    }, 20_000);
  },
);
