import { join } from 'node:path';
import { FULL_SCOPE } from '../../../shared/config/scope.ts';
import { CONFIG_MAPS, NAMESPACES, PODS, SECRETS } from '../../../shared/kube/resources.ts';
import { deploySource } from '../../../shared/ops/deploy-source.ts';
import { checkDrift } from '../../../shared/ops/drift/check.ts';
import { testCluster, testKubeconfig, uniqueName } from '../../support/cluster.ts';
import { folder, writeFiles } from '../../support/files.ts';
import { output } from '../../support/run.ts';
import { chart, configMap, sourceAt } from './support.ts';

const cluster = testCluster();

/** An app of a new name, whose files are under `app/`. */
function newApp(files, session = {}) {
  const name = uniqueName('charts');
  const dir = folder(files);
  const acting = { cluster, system: cluster, scope: FULL_SCOPE, actor: 'test', ...session };
  let revision = 0;
  const request = (more) => ({
    source: sourceAt(dir),
    path: 'app',
    revision: `${++revision}`,
    access: { hosts: [], cacheDir: folder() },
    defaultApp: name,
    trigger: 'rerun',
    ...more,
  });
  const all = (more) => deploySource(acting, request(more));
  const attempt = async (more = {}) => (await all(more)).apps[0];
  return {
    name,
    dir,
    all,
    attempt,
    async deploy(changed = {}, more = {}) {
      writeFiles(dir, changed);
      const result = await attempt(more);
      expect(result).toMatchObject({ outcome: 'healthy', problems: [] });
      return result;
    },
    drift: async () => (await checkDrift(acting, { apps: [name], heal: 'never' }))[0],
    get: async (kind, called, group = '') =>
      cluster.get((await cluster.discover()).find({ group, kind }), { namespace: name, name: called }),
  };
}

const deployment = (name, annotations = '{}', more = '') => `apiVersion: apps/v1
kind: Deployment
metadata: { name: ${name}, annotations: ${annotations} }
spec:
  ${more}
  selector: { matchLabels: { app: ${name} } }
  template:
    metadata: { labels: { app: ${name} } }
    spec: { containers: [{ name: main, image: web }] }
---
`;

const job = (name, annotations, image = 'task') => `apiVersion: batch/v1
kind: Job
metadata: { name: ${name}, annotations: ${annotations} }
spec:
  backoffLimit: 0
  template: { spec: { restartPolicy: Never, containers: [{ name: main, image: ${image} }] } }
---
`;

const marked = (name, annotations) => `${configMap(name)}  annotations: ${annotations}\n---\n`;

/** Names in the order of their last writes. In etcd, resource versions rise across all kinds. */
const inOrderWritten = (objects) =>
  objects
    .toSorted((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion)
    .map(({ metadata }) => metadata.name);

test.each(['true', 'false'])(
  'a release of `helm install --server-side=%s` is adopted in place, as an upgrade',
  async (serverSide) => {
    const app = newApp(
      chart('app', {
        'values.yaml': 'extra: true\n',
        'templates/web.yaml': deployment('web', '{}', '{{ if .Values.extra }}minReadySeconds: 1{{ end }}'),
        'templates/map.yaml': `${configMap('settings', { kept: 'a' })}  {{ if .Values.extra }}dropped: b{{ end }}\n`,
        'templates/hooks.yaml':
          marked('installed', '{ helm.sh/hook: pre-install }') +
          marked('upgraded-{{ .Release.IsUpgrade }}', '{ helm.sh/hook: post-upgrade }'),
      }),
    );
    const flags = ['-n', app.name, '--create-namespace', '--wait=legacy', `--server-side=${serverSide}`];
    await output('helm', ['install', app.name, join(app.dir, 'app'), ...flags], {
      env: { KUBECONFIG: testKubeconfig(), HOME: folder() },
    });
    const uids = async () => [
      ...(await cluster.list(PODS, { namespace: app.name })).items.map(({ metadata }) => metadata.uid),
      (await app.get('Deployment', 'web', 'apps')).metadata.uid,
      (await app.get('ConfigMap', 'installed')).metadata.uid,
    ];
    const before = await uids();
    expect(before).toHaveLength(3);
    expect((await app.attempt()).outcome).toBe('failed');

    await app.deploy({}, { overrides: { adopt: {} } });
    expect(await uids()).toEqual(before);
    expect(await app.get('ConfigMap', 'upgraded-true')).toBeDefined();

    await app.deploy({ 'app/values.yaml': 'extra: false\n' });
    expect((await app.get('ConfigMap', 'settings')).data).toEqual({ kept: 'a' });
    expect((await app.get('Deployment', 'web', 'apps')).spec.minReadySeconds).toBeUndefined();
    expect(await uids()).toEqual(before);
  },
);

const GUARDED = chart('app', {
  'values.yaml': 'release: 0\n',
  'templates/map.yaml': configMap('settings', { release: '"{{ .Values.release }}"' }),
  'templates/secret.yaml': `{{- $live := lookup "v1" "Secret" (.Values.from | default .Release.Namespace) "db" }}
{{- $password := dig "data" "password" (randAlphaNum 24 | b64enc) $live }}
${configMap('checksum', { sum: '{{ $password | sha256sum | quote }}' })}---
apiVersion: v1
kind: Secret
metadata: { name: db }
data:
  password: {{ $password }}
`,
});

test('a password guarded by lookup stays over three deploys', async () => {
  const app = newApp(GUARDED);
  await app.deploy();
  const first = await app.get('Secret', 'db');
  expect(await app.deploy()).toMatchObject({ release: 1, changes: [] });
  for (const release of [1, 2]) {
    const { changes } = await app.deploy({ 'app/values.yaml': `release: ${release}\n` });
    expect(changes.map(({ object }) => object.name)).toEqual(['settings']);
  }
  expect(await app.get('Secret', 'db')).toEqual(first);
});

test('a chart cannot read a Secret outside the scope', async () => {
  const namespace = uniqueName('foreign');
  await cluster.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: 'db' } };
  await cluster.create(SECRETS, { ...secret, stringData: { password: 'not-yours' } });
  const scope = { namespaces: ['charts-*'], clusterScoped: true };
  const app = newApp({ ...GUARDED, 'app/values.yaml': `from: ${namespace}\n` }, { scope });
  expect(await app.attempt()).toMatchObject({
    outcome: 'failed',
    problems: [
      {
        origin: { file: join(app.dir, 'app/templates/secret.yaml') },
        cause: expect.stringContaining('outside'),
      },
    ],
  });
  expect(await app.get('Secret', 'db')).toBeUndefined();
});

test("Helm's hooks run by phase and weight, and its tests never", async () => {
  const app = newApp(
    chart('app', {
      'values.yaml': 'release: 0\n',
      'templates/all.yaml':
        marked('after', '{ helm.sh/hook: "post-install,post-upgrade" }') +
        marked('main', '{ release: "{{ .Values.release }}" }') +
        marked('a-second', '{ helm.sh/hook: pre-install, helm.sh/hook-weight: "10" }') +
        job('b-first', '{ helm.sh/hook: pre-install, helm.sh/hook-weight: "-5" }') +
        job('tidy', '{ helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded }') +
        job('migrate', '{ helm.sh/hook: pre-upgrade }', '{{ .Values.image | default "task" }}') +
        marked('test-{{ randAlpha 5 | lower }}', '{ helm.sh/hook: test }'),
    }),
  );
  const written = async () => {
    const { items } = await cluster.list(CONFIG_MAPS, { namespace: app.name });
    const jobs = await Promise.all(
      ['b-first', 'tidy', 'migrate'].map((name) => app.get('Job', name, 'batch')),
    );
    return inOrderWritten([...items, ...jobs.filter(Boolean)]).filter((name) => name !== 'kube-root-ca.crt');
  };
  await app.deploy();
  expect(await written()).toEqual(['b-first', 'a-second', 'main', 'after']);
  expect((await app.deploy()).changes).toEqual([]);

  await app.deploy({ 'app/values.yaml': 'release: 1\n' });
  expect(await written()).toEqual(['b-first', 'a-second', 'migrate', 'main', 'after']);

  writeFiles(app.dir, { 'app/values.yaml': 'release: 2\nimage: crash\n' });
  expect((await app.attempt()).problems).toMatchObject([{ object: { name: 'migrate' } }]);
  expect((await app.get('ConfigMap', 'main')).metadata.annotations.release).toBe('1');
});

test("Argo CD's waves and hooks run in order, each after the last is healthy", async () => {
  const mark = (wave, hook?) =>
    JSON.stringify({ 'argocd.argoproj.io/sync-wave': `${wave}`, 'argocd.argoproj.io/hook': hook });
  const app = newApp({
    'app/kustomization.yaml': 'resources: [all.yaml]\n',
    'app/all.yaml':
      job('post', mark(-9, 'PostSync')) +
      marked('late', mark(10)) +
      job('between', mark(2, 'Sync')) +
      deployment('early', mark(-1)) +
      job('pre', mark(5, 'PreSync')) +
      job('failed', mark(0, 'SyncFail')) +
      marked('skipped', mark(0, 'Skip')),
  });
  await app.deploy();
  const objects = await Promise.all([
    ...['post', 'between', 'pre', 'failed'].map((name) => app.get('Job', name, 'batch')),
    ...['late', 'skipped'].map((name) => app.get('ConfigMap', name)),
    app.get('Deployment', 'early', 'apps'),
  ]);
  expect(inOrderWritten(objects.filter(Boolean))).toEqual(['pre', 'early', 'between', 'late', 'post']);
  expect((await app.deploy()).changes).toEqual([]);
  expect(await app.drift()).toMatchObject({ outcome: 'clean' });
});

test('a push renders only the apps that read what changed, through a base or a chart', async () => {
  const [overlay, user, other] = ['overlay', 'user', 'other'].map(uniqueName);
  const fresh = configMap('fresh', { value: '"{{ randAlpha 20 }}"' });
  const app = newApp({
    'app/pilotboat.yaml': JSON.stringify({
      apps: [overlay, user, other].map((name) => ({ name, path: name.split('-')[0] })),
    }),
    'app/overlay/kustomization.yaml': 'resources: [../../base]\n',
    'base/kustomization.yaml': 'resources: [a.yaml]\n',
    'base/a.yaml': configMap('base', { a: 'one' }),
    ...chart('library', { 'templates/a.yaml': configMap('library') }),
    ...chart(
      'app/user',
      { 'templates/a.yaml': fresh },
      {
        more: 'dependencies: [{ name: library, version: 1.0.0, repository: "file://../../library" }]',
      },
    ),
    // A render of either chart shows, as it makes a new value.
    ...chart('app/other', { 'templates/a.yaml': fresh }),
  });
  const changedBy = async (files) => {
    writeFiles(app.dir, files);
    const { apps, verdict } = await app.all({ trigger: 'push' });
    expect(verdict).toBe('succeeded');
    return apps.filter(({ changes }) => changes.length > 0).map((result) => result.app);
  };
  expect(await changedBy({})).toHaveLength(3);
  expect(await changedBy({ 'README.md': 'Hello' })).toEqual([]);
  expect(await changedBy({ 'base/a.yaml': configMap('base', { a: 'two' }) })).toEqual([overlay]);
  expect(await changedBy({ 'library/templates/b.yaml': configMap('more') })).toEqual([user]);
});
