import { RecordFile } from '../../shared/store/record-file.ts';
import { planReport } from '../../shared/report/check/plan.ts';
import { planLines } from '../../shared/report/text.ts';
import { testCluster } from '../support/cluster.ts';
import { configMap, deployment, secret, template } from '../support/objects.ts';
import { pushing } from '../support/stage.ts';

const web = (tag, name = 'web') => deployment(name, { image: `web:${tag}` }, { replicas: 0 });
const review = { review: { changedFiles: ['app.yaml'] } };
const outcomeOf = async (stage, content?) => (await stage.deploy(content)).outcome;

async function rolledBack(...releases) {
  const stage = pushing();
  for (const content of releases) await stage.deployed(content);
  await stage.rollback();
  return stage;
}

test.concurrent('only a change to an image that was undone lifts the pin', async () => {
  const stage = await rolledBack(
    [web(1), web('a', 'other'), configMap('c', { k: '1' })],
    [web(2), web('a', 'other'), configMap('c', { k: '2' })],
  );
  const edited = await stage.deploy([web(2), web('b', 'other'), configMap('c', { k: '3' })]);
  expect(edited).toMatchObject({ outcome: 'held', notes: [expect.stringContaining('undid (web:2)')] });
  expect(await outcomeOf(stage, [web(2, 'renamed'), web('a', 'other')])).toBe('held');
  expect(await outcomeOf(stage, { 'app.yaml': 'kind: [' })).toBe('failed');
  expect(await outcomeOf(stage, [web(2), web('a', 'other')])).toBe('held');
  expect(await outcomeOf(stage, [web(3), web('a', 'other')])).toBe('healthy');
  expect((await stage.record()).hold).toBeUndefined();
});

test.concurrent(
  'with no image undone, another undone field lifts it, but no checksum or generated name',
  async () => {
    const app = (hash, data) => {
      const envFrom = [{ configMapRef: { name: `settings-${hash}` } }];
      const pod = template('web', { envFrom }, {}, { 'checksum/config': hash });
      return [deployment('web', {}, { replicas: 0, template: pod }), configMap(`settings-${hash}`, data)];
    };
    const stage = await rolledBack(app('2222bbbbbb', { pool: '10' }), app('4444cccccc', { pool: '0' }));
    expect(await outcomeOf(stage, app('5555dddddd', { pool: '0', log: 'on' }))).toBe('held');
    expect(await outcomeOf(stage, app('6666ffffff', { pool: '5', log: 'on' }))).toBe('healthy');
  },
);

test.concurrent('a second rollback still waits for git to change what it has', async () => {
  const stage = await rolledBack([web(1)], [web(2)], [web(3)]);
  await stage.rollback({ release: 1 });
  expect(await outcomeOf(stage, [web(3), configMap('c')])).toBe('held');
});

test.concurrent("a Secret's value is not in the record, and a pull request cannot guess it", async () => {
  const db = (password) => secret('db', { password });
  const stage = await rolledBack([db('first-password')], [db('second-password')]);
  const text = JSON.stringify(await stage.record());
  expect([text.includes('second-password'), text.includes(btoa('second-password'))]).toEqual([false, false]);
  const right = await stage.plan([db('second-password'), configMap('c')], review);
  const wrong = await stage.plan([db('third-password'), configMap('c')], review);
  expect(right.hold).toEqual({ kind: 'rollback', text: expect.stringContaining('depends on secret values') });
  expect(wrong.hold).toEqual(right.hold);
  expect(await outcomeOf(stage, [db('second-password'), configMap('c')])).toBe('held');
  expect(await outcomeOf(stage, [db('third-password')])).toBe('healthy');
});

test.concurrent('a pin that does not say what it undid is judged by the releases', async () => {
  const stage = await rolledBack([web(1)], [web(2)]);
  const file = new RecordFile(testCluster(), stage.name);
  const record = await file.read();
  await file.write({ ...record, hold: { ...record.hold, undid: undefined } });
  expect(await outcomeOf(stage, [web(2), configMap('c')])).toBe('held');
  expect(await outcomeOf(stage, [web(3)])).toBe('healthy');
});

test.concurrent(
  'a plan says first that the app is pinned or suspended, and whether merging lifts that',
  async () => {
    const stage = await rolledBack([web(1)], [web(2)]);
    const firstLines = async (content) => {
      const plan = await stage.planAll(content, review);
      return [planLines(plan.apps)[0], planReport(plan, { cluster: 'c' }).summary.split('\n')[0]];
    };
    const both = (text) => [expect.stringContaining(text), expect.stringContaining(text)];
    expect(await firstLines([web(2), configMap('c')])).toEqual(both('is pinned. Merging this does not lift'));
    expect(await firstLines([web(3)])).toEqual(both('is pinned. Merging this lifts the pin'));
    await stage.suspend();
    expect(await firstLines([web(3)])).toEqual(both('is suspended. Merging this does not lift'));
  },
);
