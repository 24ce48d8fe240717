import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { confirmDrift } from '../../../shared/ops/status/drift.ts';
import { readStatus } from '../../../shared/ops/status/status.ts';
import { sweepHeadline } from '../../../shared/report/stuck-chains.ts';
import { confinedTo } from '../../health/support.ts';
import { pilotboat } from '../../support/cli.ts';
import { testCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { folder } from '../../support/files.ts';
import { configMap, deployment, secret } from '../../support/objects.ts';
import { Stage } from '../../support/stage.ts';

const web = (image) => deployment('web', { image });
const listed = async ({ name }) => (await readStatus(testCluster())).apps.find(({ app }) => app === name);

test.concurrent('the list has what runs, and a stuck rollout still runs the old image', async () => {
  const stage = new Stage();
  await stage.deployed([web('web:1')]);
  expect(await listed(stage)).toMatchObject({
    namespace: stage.name,
    commit: 'r1',
    images: ['web:1'],
    health: { state: 'healthy' },
    drift: { state: 'none' },
  });
  await stage.deploy([web('web:does-not-exist')], { timeoutMs: 500 });
  expect(await listed(stage)).toMatchObject({
    images: ['web:1'],
    health: { state: 'unhealthy', unhealthy: [{ name: 'web' }] },
    workloads: [{ pendingImages: ['web:does-not-exist'] }],
  });
});

test.concurrent(
  'drift is shown, and without access to Secrets it is never claimed to be absent',
  async () => {
    const stage = new Stage();
    await stage.deployed([web('web:1'), secret('db', { password: 'a-password' })]);
    const rules = [
      { apiGroups: ['', 'apps'], resources: ['configmaps', 'deployments', 'pods'], verbs: ['get', 'list'] },
    ];
    const viewer = await confinedTo([stage.name, 'pilotboat-system'], rules);
    const session = stage.connect({ cluster: viewer, system: viewer });
    const viewed = async () => (await confirmDrift(session, await readStatus(viewer, stage.name))).apps[0];
    expect(await viewed()).toMatchObject({ health: { state: 'healthy' }, drift: { state: 'not-checked' } });

    await stage.kubectl('set image deploy/web main=web:hotfix');
    await eventually(async () => expect((await viewed()).images).toEqual(['web:hotfix']));
    expect((await viewed()).drift).toMatchObject({ state: 'possible', objects: [{ name: 'web' }] });
    expect((await pilotboat(['status', stage.name])).stdout).toMatch(
      /Images: +web:hotfix[^]*Drift: +drifted: Deployment/,
    );
  },
);

test.concurrent('clusters stand side by side, and one that is down says so', async () => {
  const stage = new Stage();
  await stage.deployed([web('web:1')]);
  const config = JSON.parse(await stage.kubectl('config view --raw --minify --flatten -o json'));
  const [{ context }] = config.contexts;
  const closed = createServer().listen(0, '127.0.0.1');
  await once(closed, 'listening');
  const server = `https://127.0.0.1:${closed.address().port}`;
  closed.close();
  config.clusters.push({ name: 'down', cluster: { ...config.clusters[0].cluster, server } });
  config.contexts.push({ name: 'eu', context }, { name: 'us', context: { ...context, cluster: 'down' } });
  const env = { KUBECONFIG: join(folder({ config: JSON.stringify(config) }), 'config') };
  const { status, stdout } = await pilotboat(['status', stage.name, '--context', 'eu', '--context', 'us'], {
    env,
  });
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /APP +eu +us\n\S+ +present +not checked\n[^]*images +web:1\n[^]*us could not be read: /,
  );
});

test.concurrent('cleanup mentions what is terminating within its grace', async () => {
  const stage = new Stage();
  await stage.deployed([configMap('held', {}, { metadata: { finalizers: ['example.com/hold'] } })]);
  await stage.kubectl('delete configmap held --wait=false');
  const { stdout } = await pilotboat(['cleanup', '--dry-run', '--grace', '24h', '-o', 'json']);
  await stage.patch('ConfigMap', 'held', { metadata: { finalizers: null } });
  const result = JSON.parse(stdout);
  expect(result.withinGrace).toContainEqual(expect.objectContaining({ app: stage.name }));
  expect(sweepHeadline(result)).toMatch(
    /^Nothing .*is stuck, \d+ objects? terminating within the grace period/,
  );
});
