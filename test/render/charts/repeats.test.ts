import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { FULL_SCOPE } from '../../../shared/config/scope.ts';
import { deploySource } from '../../../shared/ops/deploy-source.ts';
import { testCluster, testKubeconfig, uniqueName } from '../../support/cluster.ts';
import { folder, writeFiles } from '../../support/files.ts';
import { bodiesOf, chart, configMap, helm, kustomize, named, sourceAt, toolEnvironment } from './support.ts';

const cluster = testCluster();

const web = (container = {}, pod = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: {
    replicas: 0,
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' } },
      spec: { containers: [{ name: 'main', image: 'web', ...container }], ...pod },
    },
  },
});
const service = (name, ports, selector?) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { ports, selector },
});
const settings = (data) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' }, data });
const chartOf = (...objects) =>
  chart('app', { 'templates/all.yaml': objects.map((object) => JSON.stringify(object)).join('\n---\n') });
const podOf = (rendered) => named(rendered, 'web').body.spec.template.spec;

test('an upgrade with repeats ends as it does with client-side Helm, and an install is refused as there', async () => {
  const [ours, theirs, fresh] = [uniqueName('repeats'), uniqueName('repeats'), uniqueName('repeats')];
  const volumes = ['a', 'b'].map((name) => ({ name, emptyDir: {} }));
  const mount = { name: 'a', mountPath: '/a' };
  const dir = folder(
    chartOf(web({ volumeMounts: [mount] }, { volumes }), service('web', [{ name: 'a', port: 80 }])),
  );
  const byHelm = (name) =>
    execFileSync(
      'helm',
      ['upgrade', '-i', name, join(dir, 'app'), '-n', name, '--create-namespace', '--server-side=false'],
      { env: toolEnvironment({ KUBECONFIG: testKubeconfig() }), stdio: 'pipe' },
    );
  const deploy = async (name, revision) => {
    const session = { cluster, system: cluster, scope: FULL_SCOPE, actor: 'test' };
    const access = { hosts: [], cacheDir: folder() };
    const request = {
      source: sourceAt(dir),
      path: 'app',
      revision,
      access,
      defaultApp: name,
      trigger: 'rerun',
    };
    return (await deploySource(session, request)).apps[0];
  };
  const state = async (namespace) => {
    const kinds = await cluster.discover();
    const get = (group, kind) => cluster.get(kinds.find({ group, kind }), { namespace, name: 'web' });
    return [
      (await get('apps', 'Deployment')).spec.template.spec,
      (await get('', 'Service')).spec.ports,
      (await get('', 'ConfigMap')).data,
    ];
  };
  byHelm(theirs);
  expect(await deploy(ours, '1')).toMatchObject({ outcome: 'healthy' });

  writeFiles(
    dir,
    chartOf(
      web(
        {
          volumeMounts: [
            mount,
            { name: 'a', mountPath: '/x' },
            { name: 'b', mountPath: '/x', readOnly: true },
          ],
        },
        { volumes: [...volumes, { name: 'b', emptyDir: { medium: 'Memory' } }] },
      ),
      service('web', [
        { name: 'a', port: 80 },
        { name: 'b', port: 80 },
      ]),
      settings({ a: 'first', b: 'first' }),
      settings({ a: 'last', c: 'last' }),
    ),
  );
  byHelm(theirs);
  expect(await deploy(ours, '2')).toMatchObject({ outcome: 'healthy' });
  expect(await state(ours)).toEqual(await state(theirs));

  expect(() => byHelm(uniqueName('repeats'))).toThrow(/Duplicate value/);
  expect(JSON.stringify((await deploy(fresh, '1')).problems)).toMatch(/duplicate entries/);
});

test('equal copies of an object are one, and a copy that loses is named', async () => {
  const inShop = { ...settings({ a: 'b' }), metadata: { name: 'web', namespace: 'shop' } };
  const same = await helm(chartOf(settings({ a: 'b' }), inShop));
  expect([bodiesOf(same), same.warnings]).toEqual([[inShop], []]);
  const { warnings } = await helm(chartOf(settings({ a: 'c' }), inShop));
  expect(warnings).toMatchObject([{ cause: expect.stringMatching(/different copy at app\/templates\/all/) }]);
});

test('the last value of a variable wins, and what read an earlier one still gets it', async () => {
  const valueFrom = { fieldRef: { fieldPath: 'metadata.name' } };
  const env = [
    { name: 'UNREAD', valueFrom },
    { name: 'PATH', value: '/bin' },
    { name: 'ID', valueFrom },
    { name: 'PATH', value: '$(PATH):/opt:$$(PATH)' },
    { name: 'HOST', value: '$(ID).$(PATH)' },
    { name: 'ID', value: 'fixed' },
    { name: 'UNREAD', value: 'last' },
  ];
  expect(podOf(await helm(chartOf(web({ env })))).containers[0].env).toEqual([
    { name: 'ID_SHADOWED_2', valueFrom },
    { name: 'PATH', value: '/bin:/opt:$$(PATH)' },
    { name: 'HOST', value: '$(ID_SHADOWED_2).$(PATH)' },
    { name: 'ID', value: 'fixed' },
    { name: 'UNREAD', value: 'last' },
  ]);
});

test('a port with two names keeps one, and what used the other follows', async () => {
  const ports = [
    { name: 'http', containerPort: 80 },
    { name: 'metrics', containerPort: 80, protocol: 'TCP' },
    { name: 'quic', containerPort: 80, protocol: 'UDP' },
  ];
  const rendered = await helm(
    chartOf(
      web({ ports, livenessProbe: { httpGet: { port: 'metrics' } } }),
      service('ours', [{ port: 1, targetPort: 'metrics' }], { app: 'web' }),
      service('other', [{ port: 1, targetPort: 'metrics' }], { app: 'other' }),
    ),
  );
  expect(podOf(rendered).containers[0]).toMatchObject({
    ports: [{ name: 'http' }, { name: 'quic' }],
    livenessProbe: { httpGet: { port: 'http' } },
  });
  expect(named(rendered, 'ours').body.spec.ports[0].targetPort).toBe('http');
  expect(named(rendered, 'other').body.spec.ports[0].targetPort).toBe('metrics');
});

test('repeated pull secrets and host aliases keep their effect', async () => {
  const imagePullSecrets = [{ name: 'a' }, { name: 'b' }, { name: 'a' }];
  const hostAliases = ['a', 'b'].map((name) => ({ ip: '127.0.0.1', hostnames: [name] }));
  expect(podOf(await helm(chartOf(web({}, { imagePullSecrets, hostAliases }))))).toMatchObject({
    imagePullSecrets: [{ name: 'a' }, { name: 'b' }],
    hostAliases: [{ ip: '127.0.0.1', hostnames: ['a', 'b'] }],
  });
});

test("a chart in helmCharts sees its own namespace, or else the outermost kustomization's", async () => {
  const rendered = await kustomize({
    'app/kustomization.yaml': 'resources: [../base, ../eu, ../own]',
    'eu/kustomization.yaml': '{ namespace: eu, resources: [../base] }',
    'own/kustomization.yaml': `{ namespace: own, helmGlobals: { chartHome: ../base/charts },
      helmCharts: [{ name: db, namespace: named }] }`,
    'base/kustomization.yaml': '{ namespace: base, helmCharts: [{ name: db }] }',
    ...chart('base/charts/db', { 'templates/a.yaml': configMap('a', { sees: '{{ .Release.Namespace }}' }) }),
  });
  const seen = bodiesOf(rendered).map(({ metadata, data }) => [metadata.namespace, data.sees]);
  expect(Object.fromEntries(seen)).toEqual({ base: 'base', eu: 'eu', own: 'named' });
});
