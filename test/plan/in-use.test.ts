import { finishPrune } from '../../shared/ops/finish-prune.ts';
import { needsOf } from '../../shared/plan/secrets/pod-spec.ts';
import { readUsers } from '../../shared/plan/secrets/users.ts';
import { testCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { configMap, deployment, object, secret, statefulSet, template } from '../support/objects.ts';
import { changesOf, pushing, Stage } from '../support/stage.ts';

const reads = (name) => ({ envFrom: [{ configMapRef: { name } }] });
const pod = (container, spec = {}) =>
  object('v1', 'Pod', 'visitor', { spec: template('visitor', container, spec).spec });

test('every way in which a pod names a ConfigMap or a Secret counts', () => {
  const from = (field, name) => ({ env: [{ name: 'A', valueFrom: { [field]: { name, key: 'a' } } }] });
  const { configs } = needsOf(
    pod(
      { envFrom: [{ configMapRef: { name: 'c1' } }, { secretRef: { name: 's1' } }] },
      {
        initContainers: [from('configMapKeyRef', 'c2')],
        ephemeralContainers: [from('secretKeyRef', 's2')],
        imagePullSecrets: [{ name: 's3' }],
        volumes: [
          { name: 'a', configMap: { name: 'c3' } },
          { name: 'b', secret: { secretName: 's4' } },
          { name: 'c', projected: { sources: [{ configMap: { name: 'c4' } }, { secret: { name: 's5' } }] } },
          { name: 'd', csi: { nodePublishSecretRef: { name: 's6' } } },
        ],
      },
    ),
  );
  expect([...configs].sort()).toEqual([
    ...[1, 2, 3, 4].map((n) => `/ConfigMap//c${n}`),
    ...[1, 2, 3, 4, 5, 6].map((n) => `/Secret//s${n}`),
  ]);
});

test.concurrent.each([
  ['the next deploy', (stage) => stage.deployed()],
  ['cleanup', (stage) => finishPrune(stage.connect(), stage.name)],
  ['the drift schedule', (stage) => stage.drift({ heal: 'settings' })],
])('what a pod uses is kept, and %s prunes it once the pod has gone', async (_, later) => {
  const stage = pushing();
  await stage.deployed([configMap('stays'), configMap('old'), secret('pull', { key: 'value' })]);
  await stage.kubectl('apply -f -', [pod(reads('old'), { imagePullSecrets: [{ name: 'pull' }] })]);
  const { changes } = await stage.deployed([configMap('stays')]);
  const kept = { action: 'keep', reason: expect.stringContaining('visitor still uses it') };
  expect(changes).toMatchObject([kept, kept]);
  await later(stage);
  expect(await stage.uid('ConfigMap', 'old')).toBeDefined();

  await stage.kubectl('delete pod visitor');
  await later(stage);
  expect([await stage.uid('ConfigMap', 'old'), await stage.uid('Secret', 'pull')]).toEqual([
    undefined,
    undefined,
  ]);
});

test.concurrent(
  'a finished rollout prunes the old ConfigMap, as its plan says, and so does a delete',
  async () => {
    const stage = new Stage();
    const app = (name) => [configMap(name), deployment('web', reads(name))];
    await stage.deployed(app('v1'));
    expect(changesOf(await stage.plan(app('v2')))).toContain('prune ConfigMap/v1');
    expect(changesOf(await stage.deployed())).toContain('prune ConfigMap/v1');
    expect(changesOf(await stage.delete())).toEqual(['prune Deployment/web', 'prune ConfigMap/v2']);
  },
);

test.concurrent(
  'the pods below a partition, and the revision that makes them, keep their ConfigMap',
  async () => {
    const stage = new Stage();
    const app = (name, partition) => [
      configMap(name),
      statefulSet('db', '1Gi', {
        updateStrategy: { rollingUpdate: { partition } },
        template: template('db', reads(name)),
      }),
    ];
    await stage.deployed(app('v1', 1));
    expect(changesOf(await stage.deployed(app('v2', 1)))).toContain('keep ConfigMap/v1');
    const users = await readUsers(testCluster(), stage.name);
    const ofOld = users.filter(({ active, configs }) => active && configs.has(`/ConfigMap/${stage.name}/v1`));
    expect(ofOld.map(({ ref }) => ref.kind)).toEqual(['Pod', 'ControllerRevision']);

    await stage.deployed(app('v2', 0));
    await eventually(async () => {
      await stage.deployed();
      expect(await stage.uid('ConfigMap', 'v1')).toBeUndefined();
    });
  },
);

test.concurrent('a ConfigMap is kept while pods cannot be listed', async () => {
  const stage = new Stage();
  await stage.deployed([configMap('stays'), configMap('old')]);
  const proxy = await stage.proxied();
  proxy.intercept = ({ path, response }) =>
    path.includes('/pods') && void response.writeHead(403).end('{"message":"no"}');
  expect(changesOf(await stage.deployed([configMap('stays')]))).toEqual(['keep ConfigMap/old']);
  proxy.close();
});
