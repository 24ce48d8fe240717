import { eventually } from '../support/eventually.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  inWave,
  namespace,
  object,
  service,
  statefulSet,
  widget,
  widgetCrd,
} from '../support/objects.ts';
import { changesOf, errorsOf, rejectWritesOf, Stage } from '../support/stage.ts';

const reasonFor = ({ changes }, name) =>
  changes.find(({ object: { name: found } }) => found === name)?.reason;
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid }],
});

test.concurrent(
  'a removed object is pruned, with a UID precondition, after the rest is healthy',
  async () => {
    const stage = new Stage();
    await stage.deployed([deployment('web'), service('old')]);
    expect(
      (await stage.deploy([deployment('web', { image: 'does-not-exist' })], { timeoutMs: 500 })).outcome,
    ).toBe('unhealthy');
    const uid = await stage.uid('Service', 'old');
    expect(uid).toBeDefined();

    const proxy = await stage.proxied();
    const deletions = [];
    proxy.intercept = ({ method, path, body }) => (
      method === 'DELETE' && path.includes('/services/') && deletions.push(JSON.parse(body)),
      false
    );
    expect(changesOf(await stage.deployed([deployment('web')]))).toEqual([
      'update Deployment/web',
      'prune Service/old',
    ]);
    proxy.close();
    expect(deletions).toMatchObject([{ preconditions: { uid }, propagationPolicy: 'Background' }]);
    expect((await stage.record()).objects.map(({ name }) => name).sort()).toEqual([stage.name, 'web']);
  },
);

test.concurrent('an object that moves between API versions keeps its UID', async () => {
  const stage = new Stage();
  const crd = widgetCrd(stage.group, ['v1', 'v2']);
  await stage.deployed([crd, widget(stage.group, 'w')]);
  const uid = await stage.uid('Widget', 'w');

  expect(changesOf(await stage.deployed([crd, widget(stage.group, 'w', {}, 'v2')]))).not.toContain(
    'prune Widget/w',
  );
  expect(await stage.uid('Widget', 'w')).toBe(uid);
  expect((await stage.drift()).outcome).toBe('clean');
});

test.concurrent('a Namespace, a CRD with instances and a PVC are kept, and the report says why', async () => {
  const stage = new Stage();
  await stage.deployed([namespace(stage.name), widgetCrd(stage.group), claim('data'), configMap('c')]);
  await stage.kubectl('create -f -', [widget(stage.group, 'theirs')]);
  const result = await stage.deployed([configMap('c')]);

  expect(result.changes.map(({ action }) => action)).toEqual(['keep', 'keep', 'keep']);
  expect(reasonFor(result, stage.name)).toMatch(/deletes everything in it.*pilotboat\.dev\/prune/);
  await stage.delete();
  for (const [kind, name] of [
    ['Namespace', stage.name],
    ['Widget', 'theirs'],
    ['PersistentVolumeClaim', 'data'],
  ]) {
    expect((await stage.get(kind, name)).metadata.deletionTimestamp).toBeUndefined();
  }
  expect((await stage.record()).objects).toHaveLength(3);
});

test.concurrent('a PVC that says it may be pruned is', async () => {
  const stage = new Stage();
  await stage.deployed([annotated(claim('cache'), { 'pilotboat.dev/prune': 'true' }), configMap('c')]);
  expect(changesOf(await stage.deployed([configMap('c')]))).toEqual(['prune PersistentVolumeClaim/cache']);
});

test.concurrent.each([['directly'], ['through another object']])(
  'a renamed custom resource that owns a PVC %s is kept',
  async (how) => {
    const stage = new Stage();
    await stage.deployed([widgetCrd(stage.group), widget(stage.group, 'old')]);
    let owner = await stage.get('Widget', 'old');
    if (how !== 'directly') {
      await stage.kubectl('create -f -', [configMap('between', {}, { metadata: ownedBy(owner) })]);
      owner = await stage.get('ConfigMap', 'between');
    }
    await stage.kubectl('create -f -', [{ ...claim('data'), metadata: { name: 'data', ...ownedBy(owner) } }]);
    const result = await stage.deployed([widgetCrd(stage.group), widget(stage.group, 'new')]);

    expect(changesOf(result)).toEqual(['create Widget/new', 'keep Widget/old']);
    expect(reasonFor(result, 'old')).toContain(`owns PersistentVolumeClaim ${stage.name}/data`);
  },
);

test.concurrent('nothing is pruned while PVCs cannot be read', async () => {
  const stage = new Stage();
  await stage.deployed([configMap('a'), configMap('b')]);
  const proxy = await stage.proxied();
  proxy.intercept = ({ path, response }) =>
    path.includes('/persistentvolumeclaims') && void response.writeHead(403).end('{}');

  expect(changesOf(await stage.deployed([configMap('a')]))).toEqual(['keep ConfigMap/b']);
  expect((await stage.record()).phase).toEqual({ name: 'idle' });
  proxy.intercept = undefined;
  expect(changesOf(await stage.deployed())).toEqual(['prune ConfigMap/b']);
  proxy.close();
});

test.concurrent.each([
  ['emptied', () => ({ 'README.md': 'gone' })],
  [
    'mistyped',
    (stage) => ({
      'pilotboat.yaml': { apps: [{ name: stage.name, path: 'ap' }] },
      'app/c.yaml': [configMap('c')],
    }),
  ],
])('a folder that is %s prunes nothing, and says how to delete on purpose', async (_name, files) => {
  const stage = new Stage();
  await stage.deployed([configMap('c')]);

  expect(errorsOf(await stage.deploy(files(stage)))).toContain(`pilotboat delete ${stage.name} --yes`);
  expect(await stage.get('ConfigMap', 'c')).toBeDefined();
});

test.concurrent("a StatefulSet's PVCs and a copy that carry our annotations are never pruned", async () => {
  const stage = new Stage();
  const set = statefulSet('db');
  set.spec.volumeClaimTemplates[0].metadata.labels = { 'pilotboat.dev/app': stage.name };
  await stage.deployed([set, configMap('a'), configMap('b')]);
  const { labels, annotations } = (await stage.get('ConfigMap', 'b')).metadata;
  await stage.kubectl('create -f -', [configMap('copy', {}, { metadata: { labels, annotations } })]);

  expect(changesOf(await stage.deployed([configMap('a')]))).toEqual([
    'prune StatefulSet/db',
    'prune ConfigMap/b',
  ]);
  expect([
    await stage.uid('PersistentVolumeClaim', 'data-db-0'),
    await stage.uid('ConfigMap', 'copy'),
  ]).not.toContain(undefined);
});

test.concurrent(
  'an object that someone has recreated under our name is theirs, and is not pruned',
  async () => {
    const stage = new Stage();
    await stage.deployed([configMap('a'), configMap('b')]);
    await stage.kubectl('replace --force -f -', [configMap('b')]);

    expect(changesOf(await stage.deployed([configMap('a')]))).toEqual([]);
    expect(await stage.get('ConfigMap', 'b')).toBeDefined();
  },
);

test.concurrent(
  'a valid ConfigMap beside a rejected workload leaves no orphan, once both are removed',
  async () => {
    const stage = new Stage();
    await stage.deployed([configMap('base')]);
    const allow = await rejectWritesOf(stage, 'refused');
    await stage.deploy([configMap('base'), configMap('valid'), inWave(deployment('refused'), 1)]);
    await allow();
    expect(await stage.get('ConfigMap', 'valid')).toBeDefined();

    expect(changesOf(await stage.deployed([configMap('base')]))).toEqual(['prune ConfigMap/valid']);
  },
);

test.concurrent(
  'a custom resource finishes going before the workload and RBAC that may serve it',
  async () => {
    const stage = new Stage();
    const base = [widgetCrd(stage.group), configMap('c')];
    await stage.deployed([
      ...base,
      deployment('operator'),
      object('v1', 'ServiceAccount', 'operator'),
      widget(stage.group, 'w'),
    ]);
    await stage.patch('Widget', 'w', { metadata: { finalizers: ['example.com/cloud'] } }, 'operator');

    expect(errorsOf(await stage.deploy(base, { timeoutMs: 500 }))).toMatch(
      /Widget.*still terminating.*example\.com\/cloud/,
    );
    expect([
      await stage.uid('Deployment', 'operator'),
      await stage.uid('ServiceAccount', 'operator'),
    ]).not.toContain(undefined);
    await stage.patch('Widget', 'w', { metadata: { finalizers: null } }, 'operator');
    await eventually(async () => expect(await stage.get('Widget', 'w')).toBeUndefined());
    expect(changesOf(await stage.deployed())).toEqual([
      'prune Deployment/operator',
      'prune ServiceAccount/operator',
    ]);
  },
);

test.concurrent("other tools' annotations keep an object, read from the live object", async () => {
  const stage = new Stage();
  const marks = {
    argo: { 'argocd.argoproj.io/sync-options': 'Prune=false' },
    'argo-delete': { 'argocd.argoproj.io/sync-options': 'Delete=false' },
    helm: { 'helm.sh/resource-policy': 'keep' },
    flux: { 'kustomize.toolkit.fluxcd.io/prune': 'Disabled' },
  };
  await stage.deployed([configMap('c'), ...Object.keys(marks).map((name) => configMap(name))]);
  for (const [name, annotations] of Object.entries(marks))
    await stage.patch('ConfigMap', name, { metadata: { annotations } });

  expect(changesOf(await stage.plan([configMap('c')])).sort()).toEqual([
    'keep ConfigMap/argo',
    'keep ConfigMap/flux',
    'keep ConfigMap/helm',
    'prune ConfigMap/argo-delete',
  ]);
  expect(
    changesOf(await stage.delete())
      .filter((change) => change.startsWith('keep'))
      .sort(),
  ).toEqual(['keep ConfigMap/argo-delete', 'keep ConfigMap/flux', 'keep ConfigMap/helm']);
});

test.concurrent('a lost record is rebuilt from the annotations, and that deploy prunes nothing', async () => {
  const stage = new Stage();
  await stage.deployed([configMap('a'), service('dropped')]);
  await stage.kubectl(`-n pilotboat-system delete configmap app.${stage.name}`);

  const result = await stage.deployed([configMap('a')]);
  expect([changesOf(result), result.release]).toEqual([['keep Service/dropped'], 2]);
  expect(changesOf(await stage.deployed())).toEqual(['prune Service/dropped']);
});

test.concurrent.each([
  [
    'damaged',
    { binaryData: { record: 'H4sIAAAA' } },
    /is damaged.*kubectl -n pilotboat-system delete configmap/,
  ],
  [
    'from a newer format',
    { metadata: { annotations: { 'pilotboat.dev/format': '2' } } },
    /format 2, from a newer Pilotboat/,
  ],
])('a record that is %s stops deploys and deletions with a clear message', async (_name, patch, message) => {
  const stage = new Stage();
  await stage.deployed([configMap('a'), configMap('b')]);
  await stage.kubectl([
    '-n',
    'pilotboat-system',
    'patch',
    'configmap',
    `app.${stage.name}`,
    '--type=merge',
    '-p',
    JSON.stringify(patch),
  ]);

  expect(errorsOf(await stage.deploy([configMap('a')]))).toMatch(message);
  expect(errorsOf(await stage.delete())).toMatch(message);
  expect(await stage.get('ConfigMap', 'b')).toBeDefined();
  await stage.kubectl(`-n pilotboat-system delete configmap app.${stage.name}`);
});
