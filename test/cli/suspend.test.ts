import { whyNotWritable } from '../../shared/ops/permission.ts';
import { suspendApp } from '../../shared/ops/suspend.ts';
import { pilotboat } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { configMap } from '../support/objects.ts';
import { pushing } from '../support/stage.ts';

const config = (k) => [configMap('c', { k })];

test.concurrent(
  "a pattern suspends and resumes several apps, and history has the user's name and reason",
  async () => {
    const stage = pushing();
    const [a, b] = ['a', 'b'].map((name) => `${stage.name}-${name}`);
    const files = (k) => ({
      'pilotboat.yaml': { apps: [a, b].map((name) => ({ name, path: 'm' })) },
      'm/c.yaml': config(k),
    });
    await stage.deployed(files('1'));
    await stage.deployed(files('2'));
    expect((await pilotboat(['rollback', a, '--reason', 'INC-1'])).status).toBe(0);
    const suspended = await pilotboat(['suspend', `${stage.name}-*`, '--reason', 'INC-2', '--until', '2d']);
    expect(suspended.stdout.match(/\(INC-2\)\. Pushes skip it until 20/g)).toHaveLength(2);

    expect((await pilotboat(['resume', `${stage.name}-*`])).status).toBe(0);
    expect([(await stage.record(a)).hold.kind, (await stage.record(b)).hold]).toEqual([
      'rollback',
      undefined,
    ]);
    const { username: by } = JSON.parse(await stage.kubectl('auth whoami -o json')).status.userInfo;
    expect(JSON.parse((await pilotboat(['history', a, '-o', 'json'])).stdout)).toMatchObject({
      releases: [{}, {}, { by, reason: 'INC-1' }],
      events: [
        { action: 'suspended', by, reason: 'INC-2' },
        { action: 'resumed', by },
      ],
    });
    expect((await pilotboat(['history', a])).stdout).toMatch(/rollback to 1, INC-1[^]*suspended .*INC-2/);
  },
);

test.concurrent('a suspension ends by itself, and the drift check then asks for a deploy', async () => {
  const stage = pushing();
  await stage.deployed(config('1'));
  await suspendApp(stage.connect(), stage.name, { until: Date.now() + 3_600_000 });
  expect((await stage.deploy(config('2'))).outcome).toBe('held');
  const record = await stage.record();
  expect(whyNotWritable(record, { write: 'heal' }).until).toBe(Date.parse(record.hold.until));
  expect(await stage.drift()).toMatchObject({ outcome: 'clean', needsDeploy: undefined });

  await suspendApp(stage.connect(), stage.name, { until: Date.now() + 500 });
  await eventually(async () => expect((await stage.drift()).needsDeploy).toBe(true));
  expect(await stage.deploy()).toMatchObject({ outcome: 'healthy', release: 2 });
});

test.concurrent('a pin outlasts a suspension that ends by itself', async () => {
  const stage = pushing();
  await stage.deployed(config('1'));
  await stage.deployed(config('2'));
  await stage.rollback();
  await suspendApp(stage.connect(), stage.name, { until: Date.now() + 500 });
  await eventually(async () => expect((await stage.drift()).needsDeploy).toBe(true));
  expect((await stage.deploy()).outcome).toBe('held');
  expect((await stage.drift()).needsDeploy).toBeUndefined();
});

test.each([
  ['suspend', 'give an app, a pattern or --all'],
  ['resume x --all', 'give an app, a pattern or --all'],
  ['suspend no-such-*', 'no app in this cluster matches'],
  ['suspend x --until 2020-01-01T00:00Z', 'has passed'],
  ['suspend x --until 2999-02-30T00:00Z', 'a time with its zone'],
  ['suspend x --context a --context b', 'acts on one cluster'],
])('%s is an error', async (line, message) => {
  expect(await pilotboat(line.split(' '))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});
