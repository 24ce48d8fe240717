// Answers and histories from which the engine could draw a wrong conclusion.
import { annotated, asHook, job, statefulSet } from '../support/objects.ts';
import { changesOf } from '../support/stage.ts';
import { killOn } from './faults.ts';
import { password, settings } from './scenarios.ts';
import { Trial } from './trial.ts';

test.concurrent.each(['GET', 'DELETE'])(
  "a gateway's own 404 to a %s does not mean that an object is gone",
  async (verb) => {
    const trial = new Trial();
    await trial.deployed([settings('a', 1), password(1)]);
    const gateway = ({ method, path, response }) => {
      if (method !== verb || !path.includes(`${trial.name}/secrets`)) return false;
      response.writeHead(404, { 'content-type': 'text/plain' }).end('default backend - 404');
    };
    const deploying = trial.run((stage) => stage.deploy([settings('a', 1)]), gateway);
    await expect(deploying).rejects.toThrow(/something other than an API server answered 404/);
    await trial.check();
    await trial.deployed();
    await trial.converged({ [trial.name]: [settings('a', 1)] });
  },
);

test.concurrent(
  'an object that lost its annotations to `kubectl replace` is not forgotten when it is dropped',
  async () => {
    const trial = new Trial();
    await trial.deployed([settings('a', 1), settings('b', 1)]);
    await trial.stage.kubectl('replace -f -', [settings('b', 2)]);
    expect(changesOf(await trial.deployed([settings('a', 1)]))).toEqual([
      expect.stringContaining('ConfigMap/b'),
    ]);
    await trial.check();
  },
);

test.concurrent('an update that is stored, but answered with 500 each time, is undone', async () => {
  const trial = new Trial();
  await trial.deployed([settings('a', 1)]);
  const timingOut = async ({ writes, path, body, forward, response }) => {
    if (!writes || !path.includes('/configmaps/a?') || !body.includes('"n":"2"')) return false;
    await forward();
    const status = { kind: 'Status', code: 500, message: 'etcdserver: request timed out' };
    response.writeHead(500, { 'content-type': 'application/json' }).end(JSON.stringify(status));
  };
  const result = await trial.run((stage) => stage.deploy([settings('a', 2)]), timingOut);
  expect(result).toMatchObject({ outcome: 'failed', release: 1, undone: [{ object: { name: 'a' } }] });
  expect((await trial.check()).get('ConfigMap/a').data.n).toBe('1');
});

test.concurrent(
  'a deploy that rebuilds a lost record prunes nothing, though it pauses and goes on',
  async () => {
    const trial = new Trial({ pushing: true });
    await trial.deployed([settings('a', 1), settings('b', 1)]);
    await trial.remove(`/api/v1/namespaces/pilotboat-system/configmaps/app.${trial.name}`);
    const pause = new AbortController();
    const wanted = [settings('a', 1), job('slow', { delay: '3s' })];
    const slice = (stage) => stage.deploy(wanted, { session: { pause: pause.signal } });
    const paused = await trial.run(slice, ({ writes, path }) => {
      if (writes && path.includes('/jobs/')) pause.abort();
      return false;
    });
    expect(paused.outcome).toBe('pending');
    await trial.deployed(undefined, { trigger: 'continue' });
    expect(await trial.stage.get('ConfigMap', 'b')).toBeDefined();
    expect(changesOf(await trial.deployed())).toEqual(['prune ConfigMap/b']);
  },
);

test.concurrent(
  'after a deletion that a hook refused, a deploy that changes nothing runs no hook',
  async () => {
    const trial = new Trial({ pushing: true });
    const preDelete = (manifest) => annotated(manifest, { 'helm.sh/hook': 'pre-delete' });
    const hooks = [
      asHook(job('migrate'), 'pre'),
      preDelete(job('backup')),
      preDelete(job('veto', { image: 'example/crash' })),
    ];
    await trial.deployed([settings('a', 1), ...hooks]);
    expect((await trial.run((stage) => stage.delete())).outcome).not.toBe('deleted');
    await trial.deployed();
    expect(trial.witness.jobs).toEqual(['migrate', 'backup', 'veto']);
  },
);

test.concurrent(
  'deleting an app whose StatefulSet was left half regrown leaves no pod unmentioned',
  async () => {
    const trial = new Trial();
    await trial.deployed([statefulSet('db', '1Gi')]);
    const recreating = ({ method, path }) => method === 'POST' && path.includes('/statefulsets');
    await trial.run((stage) => stage.deploy([statefulSet('db', '2Gi')]), killOn(recreating, 'before'));
    const { warnings } = await trial.run((stage) => stage.delete());
    expect(warnings).toMatchObject([
      { object: { name: 'db' }, cause: expect.stringContaining('its pods may still run') },
    ]);
  },
);

test.concurrent('a run that cannot renew its lock writes nothing more', async () => {
  const trial = new Trial();
  const wanted = [asHook(job('slow', { delay: '17s' }), 'pre'), settings('a', 1)];
  const unanswered = ({ method, path }) => method === 'PATCH' && path.includes('/leases/');
  await expect(trial.run((stage) => stage.deploy(wanted), unanswered)).rejects.toThrow(/lost the lock/);
  expect((await trial.check()).has('ConfigMap/a')).toBe(false);
});
