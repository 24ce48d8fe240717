import { SYSTEM_NAMESPACE } from '../../../shared/core/names.ts';
import { CONFIG_MAPS } from '../../../shared/kube/resources.ts';
import { Lease } from '../../../shared/store/lease.ts';
import { pilotboat } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import {
  configMap,
  deployment,
  job,
  object,
  statefulSet,
  template,
  widget,
  widgetCrd,
} from '../../support/objects.ts';
import { errorsOf, pushing, Stage } from '../../support/stage.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';
const PROGRAM = 'OpenAPI-Generator';
const POD = '/spec/template/spec';
const SIDECAR = { name: 'extra', image: 'extra:1' };
const add = (path, value) => ({ op: 'add', path, value });
const paths = ({ objects }) => objects.flatMap(({ fields }) => fields.map(({ path }) => path));
const rule = (resource) => ({ apiGroups: [''], resources: [resource], verbs: ['get'] });
const user = (name) => ({ apiGroup: 'rbac.authorization.k8s.io', kind: 'User', name });
const role = (more) => object(RBAC, 'Role', 'x', more);
const binding = (more) =>
  object(RBAC, 'RoleBinding', 'x', {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'x' },
    ...more,
  });
const content = ({ metadata, status, ...rest }) => rest;
const schedule = (stage) => stage.drift({ heal: 'settings' });
const healing = (stage, manifests, more = {}) => stage.configured({ drift: 'heal', ...more }, manifests);

describe('what a program adds', () => {
  const sidecar = (at) => [add(`${at}/containers/0`, SIDECAR), add(`${at}/hostPID`, true)];
  const like = (kind) => ({ ...deployment('x'), kind });
  const controller = object('v1', 'ReplicationController', 'x', { spec: { template: template('x') } });
  const cronJob = object('batch/v1', 'CronJob', 'x', {
    spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: job('x').spec } },
  });
  const custom = (spec) => (group) => [widgetCrd(group), widget(group, 'x', { spec })];

  test.concurrent.each([
    ['a Deployment', () => [deployment('x')], sidecar(POD)],
    ['a StatefulSet', () => [statefulSet('x')], sidecar(POD)],
    ['a DaemonSet', () => [like('DaemonSet')], sidecar(POD)],
    ['a ReplicaSet', () => [like('ReplicaSet')], sidecar(POD)],
    ['a ReplicationController', () => [controller], sidecar(POD)],
    ['a CronJob', () => [cronJob], sidecar(`/spec/jobTemplate${POD}`)],
    ['a suspended Job', () => [job('x', { suspend: true })], [add(`${POD}/nodeSelector`, { a: 'b' })]],
    [
      'a PodTemplate',
      () => [object('v1', 'PodTemplate', 'x', { template: template('x') })],
      sidecar('/template/spec'),
    ],
    [
      "a container's args",
      () => [deployment('x', { args: ['a'] })],
      [add(`${POD}/containers/0/args/-`, 'b')],
    ],
    ['a custom resource', custom({ template: template('x') }), sidecar(POD)],
    [
      'a template in a list',
      custom({ groups: [{ template: template('x') }] }),
      sidecar('/spec/groups/0/template/spec'),
    ],
    [
      'a template with no containers',
      custom({ podTemplate: { spec: { priority: 1 } } }),
      [add('/spec/podTemplate/spec/hostPID', true)],
    ],
    ["a Role's rules", () => [role({ rules: [rule('pods')] })], [add('/rules/0', rule('secrets'))]],
    ["a rule's verbs", () => [role({ rules: [rule('pods')] })], [add('/rules/0/verbs/-', 'delete')]],
    ['a Role with no rules', () => [role({})], [add('/rules', [rule('secrets')])]],
    ["a binding's subjects", () => [binding({ subjects: [user('ana')] })], [add('/subjects/-', user('eve'))]],
    ['a binding with no subjects', () => [binding({})], [add('/subjects', [user('eve')])]],
  ])(
    'to %s is reported, left by the schedule, and removed on request',
    async (_name, manifestsFor, patch) => {
      const stage = new Stage();
      const manifests = manifestsFor(stage.group);
      const { kind } = manifests.at(-1);
      await stage.deployed(healing(stage, manifests), { noWait: true });
      const before = content(await stage.get(kind, 'x'));
      const edited = content(await stage.patch(kind, 'x', patch, PROGRAM));
      await stage.patch(kind, 'x', { metadata: { annotations: { byHand: '1' } } });

      for (let scan = 0; scan < 2; scan++) {
        const { outcome, objects } = await schedule(stage);
        expect([outcome, objects[0].unhealed]).toEqual(['drifted', expect.stringContaining(PROGRAM)]);
        const live = await stage.get(kind, 'x');
        expect([content(live), live.metadata.annotations.byHand]).toEqual([edited, undefined]);
      }
      expect(await stage.heal()).toMatchObject({ outcome: 'healed' });
      expect(content(await stage.get(kind, 'x'))).toEqual(before);
      expect((await stage.drift()).outcome).toBe('clean');
    },
  );

  test.concurrent(
    'to a Pod is reported, and stays its own when the server refuses to remove it',
    async () => {
      const stage = new Stage();
      await stage.deployed([object('v1', 'Pod', 'x', { spec: template('x').spec })], { noWait: true });
      await stage.patch('Pod', 'x', { spec: { activeDeadlineSeconds: 9999 } }, PROGRAM);

      expect((await stage.heal()).outcome).toBe('drifted');
      expect((await stage.drift()).objects[0].fields).toMatchObject([
        { path: 'spec.activeDeadlineSeconds', manager: PROGRAM },
      ]);
    },
  );

  test.concurrent('is still reported after a deploy', async () => {
    const stage = new Stage();
    await stage.deployed([deployment('x')], { noWait: true });
    await stage.patch('Deployment', 'x', sidecar(POD), PROGRAM);
    await stage.deployed([deployment('x', { image: 'example/app:2' })], { noWait: true });

    expect(paths(await stage.drift()).sort()).toEqual([
      'spec.template.spec.containers[name=extra]',
      'spec.template.spec.hostPID',
    ]);
  });

  test.concurrent("does not shield a person's addition or a changed value from the schedule", async () => {
    const stage = new Stage();
    await stage.deployed(healing(stage, [deployment('x')]), { noWait: true });
    const env = (name) => ({ name, value: '1' });
    await stage.patch('Deployment', 'x', [
      add(`${POD}/containers/0/env`, [env('DEBUG')]),
      add(`${POD}/containers/-`, { name: 'shell', image: 'shell' }),
    ]);
    const injected = [0, 1].map((index) =>
      add(`${POD}/containers/${index}/${index ? 'env' : 'env/-'}`, index ? [env('MESH')] : env('MESH')),
    );
    await stage.patch('Deployment', 'x', [...injected, add(`${POD}/containers/0/image`, 'other')], PROGRAM);
    await schedule(stage);

    expect((await stage.get('Deployment', 'x')).spec.template.spec.containers).toMatchObject([
      { name: 'main', image: 'example/app:1', env: [env('MESH')] },
    ]);
  });

  test.concurrent(
    'is no drift in aggregated rules, or in a key that is only named like a pod field',
    async () => {
      const stage = new Stage();
      const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { [stage.name]: 'yes' } }] };
      const part = { metadata: { labels: { [stage.name]: 'yes' } }, rules: [rule('pods')] };
      await stage.deployed([
        object(RBAC, 'ClusterRole', stage.name, { aggregationRule, rules: [] }),
        object(RBAC, 'ClusterRole', `${stage.name}-part`, part),
        configMap('c', { containers: '1' }),
      ]);
      await stage.patch('ConfigMap', 'c', { data: { leader: 'a' } }, PROGRAM);
      await eventually(async () =>
        expect((await stage.get('ClusterRole', stage.name)).rules).toHaveLength(1),
      );

      expect((await stage.drift()).outcome).toBe('clean');
      await stage.delete();
    },
  );

  test.concurrent(
    'is read only once by the schedule if it proves to be the defaults, as after a restore',
    async () => {
      const stage = pushing();
      await stage.deployed([deployment('x')]);
      const { managedFields } = (await stage.get('Deployment', 'x')).metadata;
      const fieldsV1 = { 'f:spec': { 'f:template': { 'f:spec': { 'f:dnsPolicy': {} } } } };
      const restorer = { ...managedFields[0], manager: 'restorer', operation: 'Update', fieldsV1 };
      await stage.patch('Deployment', 'x', { metadata: { managedFields: [...managedFields, restorer] } });
      expect((await schedule(stage)).outcome).toBe('clean');

      const proxy = await stage.proxied();
      expect((await schedule(stage)).outcome).toBe('clean');
      expect(proxy.requests.filter(({ path }) => /deployments\/x|secrets/.test(path))).toEqual([]);
      await stage.patch('Deployment', 'x', [add(`${POD}/dnsPolicy`, 'Default')], 'restorer');
      expect(paths(await schedule(stage))).toEqual(['spec.template.spec.dnsPolicy']);
      proxy.close();
    },
  );
});

describe('`ignore`', () => {
  const edit = [add(`${POD}/containers/0/image`, 'theirs:1'), add(`${POD}/containers/0`, SIDECAR)];
  const images = async (stage) =>
    (await stage.get('Deployment', 'x')).spec.template.spec.containers.map(({ image }) => image).sort();

  test.concurrent("leaves a named manager's changes and additions, and nobody else's", async () => {
    const stage = new Stage();
    const files = (spec) =>
      stage.configured({ ignore: [{ managers: ['mesh'] }] }, [deployment('x', {}, spec)]);
    await stage.deployed(files({}), { noWait: true });
    await stage.patch('Deployment', 'x', edit, 'mesh');
    expect((await stage.drift()).outcome).toBe('clean');

    await stage.patch('Deployment', 'x', [add(`${POD}/hostPID`, true)], PROGRAM);
    expect(paths(await stage.heal())).toEqual(['spec.template.spec.hostPID']);
    await stage.deployed(files({ minReadySeconds: 1 }), { noWait: true });
    expect(await images(stage)).toEqual(['extra:1', 'theirs:1']);
  });

  test.concurrent('with managers and paths leaves only what is both', async () => {
    const stage = new Stage();
    const ignore = [{ managers: ['mesh'], paths: [`${POD}/containers`] }];
    await stage.deployed(stage.configured({ ignore }, [deployment('x')]), { noWait: true });
    await stage.patch('Deployment', 'x', [...edit, add(`${POD}/hostPID`, true)], 'mesh');

    expect(paths(await stage.drift())).toEqual(['spec.template.spec.hostPID']);
  });

  test.concurrent('never gives a container the value of a sidecar that was put ahead of it', async () => {
    const stage = new Stage();
    const ignore = [{ kind: 'Deployment', paths: [`${POD}/containers/*/image`] }];
    const files = (spec) => stage.configured({ ignore }, [deployment('x', {}, spec)]);
    await stage.deployed(files({}), { noWait: true });
    await stage.patch('Deployment', 'x', edit, 'mesh');
    await stage.deployed(files({ minReadySeconds: 1 }), { noWait: true });

    expect(await images(stage)).toEqual(['extra:1', 'theirs:1']);
  });

  test.concurrent('makes an ignored addition cost no request', async () => {
    const stage = new Stage();
    const ignore = [{ managers: ['mesh'] }, { kind: 'Deployment', paths: [`${POD}/hostPID`] }];
    await stage.deployed(stage.configured({ ignore }, [deployment('x')]), { noWait: true });
    await stage.patch('Deployment', 'x', [add(`${POD}/containers/-`, SIDECAR)], 'mesh');
    await stage.patch('Deployment', 'x', [add(`${POD}/hostPID`, true)], PROGRAM);
    await stage.deployed(undefined, { noWait: true });
    const proxy = await stage.proxied();

    expect((await stage.drift()).outcome).toBe('clean');
    expect(proxy.requests.filter(({ path }) => /deployments\/x|secrets/.test(path))).toEqual([]);
    proxy.close();
  });

  test.concurrent('refuses a rule that names neither paths nor managers', async () => {
    const stage = new Stage();
    const result = await stage.deployAll(stage.configured({ ignore: [{ kind: 'Role' }] }, [configMap('c')]));

    expect([result, ...result.apps].map(errorsOf).join()).toMatch(
      /pilotboat.yaml:\d+.*ignore\[0\] must have kind and paths, or managers/,
    );
  });
});

describe('the exit status', () => {
  const drift = (stage, ...flags) => pilotboat(['drift', stage.name, ...flags]);
  const deployed = async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c')]);
    return stage;
  };
  const notChecked = (why) => ({ status: 3, stdout: expect.stringContaining(`not checked, because ${why}`) });

  test.concurrent('of a suspended app follows a scan, which never heals', async () => {
    const stage = await deployed();
    await stage.suspend();
    expect((await drift(stage)).status).toBe(0);
    await stage.kubectl('delete configmap c');

    expect(await drift(stage, '--heal')).toMatchObject({
      status: 2,
      stdout: expect.stringContaining('not healed: the app is suspended'),
    });
    expect(await stage.get('ConfigMap', 'c')).toBeUndefined();
  });

  test.concurrent('is 3 for a locked app', async () => {
    const stage = await deployed();
    const lease = await Lease.acquire(stage.connect().system, {
      app: stage.name,
      holder: 'ana',
      deadline: 0,
    });
    expect(await drift(stage).finally(() => lease.unlock())).toMatchObject(notChecked('it is locked'));
  });

  test.concurrent('is 3 for an app with no release', async () => {
    const stage = pushing();
    await stage.deploy({ 'app.yaml': 'kind: [' });
    expect(await drift(stage)).toMatchObject(notChecked('it has no release'));
  });

  test.concurrent('is 3 for a damaged record', async () => {
    const stage = await deployed();
    const address = { namespace: SYSTEM_NAMESPACE, name: `app.${stage.name}` };
    const { system } = stage.connect();
    const { metadata } = await system.patch(CONFIG_MAPS, address, {
      binaryData: { record: btoa('damaged') },
    });
    const result = await drift(stage).finally(() =>
      system.delete(CONFIG_MAPS, address, { uid: metadata.uid }),
    );
    expect(result).toMatchObject(notChecked('it could not be read'));
  });
});

test.concurrent.each([
  ['listed', /configmaps/],
  ['tried', /configmaps\/c.*dryRun/],
])('an app with an object that may not be %s is not checked', async (_name, forbidden) => {
  const stage = new Stage();
  await stage.deployed([configMap('c')]);
  await stage.patch('ConfigMap', 'c', { metadata: { managedFields: [{}] } }, PROGRAM);
  const proxy = await stage.proxied();
  proxy.intercept = ({ path, response }) => {
    if (path.includes(SYSTEM_NAMESPACE) || !forbidden.test(path)) return false;
    const message = 'User "ana" cannot get resource "configmaps" in API group ""';
    response.writeHead(403, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ kind: 'Status', code: 403, reason: 'Forbidden', message }));
    return true;
  };

  expect(await stage.drift()).toMatchObject({ outcome: 'unchecked', objects: [], problems: [{}] });
  proxy.close();
});
