import { finishPrune } from '../../shared/ops/finish-prune.ts';
import { pilotboat } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { object } from '../support/objects.ts';
import { errorsOf, pushing, Stage } from '../support/stage.ts';

const map = (name, value = 'v') => object('v1', 'ConfigMap', name, { data: { value } });
const maps = (number, prefix = 'old') =>
  Array.from({ length: number }, (_, index) => map(`${prefix}-${index}`));
const countOf = async (stage, prefix = 'old') =>
  (await stage.list('ConfigMap')).filter(({ metadata }) => metadata.name.startsWith(prefix)).length;

test.concurrent.each([
  { dropped: 9, staying: 1, left: 0 },
  { dropped: 10, staying: 10, left: 0 },
  { dropped: 10, staying: 9, left: 10 },
])(
  'of $dropped objects dropped beside $staying that stay, $left are left',
  async ({ dropped, staying, left }) => {
    const stage = new Stage();
    await stage.deployed([...maps(dropped), ...maps(staying, 'stays')]);
    const { waitingPrune } = await stage.deployed(maps(staying, 'stays'));
    expect([await countOf(stage), waitingPrune?.objects.length ?? 0]).toEqual([left, left]);
  },
);

test.concurrent(
  'a large prune applies the rest, and waits through pushes, continuations and cleanup',
  async () => {
    const stage = pushing();
    await stage.deployed(stage.configured({}, maps(12)));
    const renamed = maps(30, 'new');
    const plan = await stage.plan(stage.configured({}, renamed));
    const { digest } = (await stage.deployed()).waitingPrune;
    expect(errorsOf({ problems: plan.warnings })).toContain(`confirmPrune: ${digest}`);
    expect(await countOf(stage, 'new')).toBe(30);

    expect((await stage.deployed(undefined, { trigger: 'continue' })).waitingPrune.digest).toBe(digest);
    expect((await stage.deployed(stage.configured({}, renamed))).waitingPrune.digest).toBe(digest);
    expect((await finishPrune(stage.connect(), stage.name)).deleted).toEqual([]);
    expect(await countOf(stage)).toBe(12);

    const confirmed = stage.configured({ confirmPrune: digest }, renamed);
    const review = await stage.plan(confirmed, { review: { changedFiles: ['pilotboat.yaml'] } });
    expect(review.changes.filter(({ action }) => action === 'prune')).toHaveLength(12);
    expect((await stage.deployed(confirmed)).waitingPrune).toBeUndefined();
    expect(await countOf(stage)).toBe(0);
  },
);

test.concurrent(
  'a confirmation covers neither a longer list nor later objects of the same names',
  async () => {
    const stage = pushing();
    const all = [...maps(12), map('a'), map('b')];
    await stage.deployed(stage.configured({}, all));
    const { digest: confirmPrune } = (await stage.deployed(stage.configured({}, all.slice(12)))).waitingPrune;
    const longer = await stage.deployed(stage.configured({ confirmPrune }, [map('a')]));
    expect(longer.waitingPrune.objects).toHaveLength(13);
    expect(await countOf(stage)).toBe(12);

    await stage.deployed(stage.configured({ confirmPrune }, all.slice(12)));
    expect(await countOf(stage)).toBe(0);
    await stage.deployed(stage.configured({ confirmPrune }, all));
    await stage.deployed(stage.configured({ confirmPrune }, all.slice(12)));
    expect(await countOf(stage)).toBe(12);
  },
);

test.concurrent('objects that come back are no longer asked about', async () => {
  const stage = pushing();
  await stage.deployed([...maps(12), map('a')]);
  const uid = await stage.uid('ConfigMap', 'old-3');
  await stage.deployed([map('a')]);
  expect((await stage.deployed([...maps(12), map('a')])).waitingPrune).toBeUndefined();
  expect(await stage.uid('ConfigMap', 'old-3')).toBe(uid);
  expect((await stage.record()).objects.filter(({ kept, dropped }) => kept || dropped)).toEqual([]);
});

test.concurrent(
  'neither a rollback nor a confirmation under its pin lets a waiting prune through',
  async () => {
    const stage = pushing();
    await stage.deployed(stage.configured({}, [...maps(12), map('a', '1')]));
    await stage.deployed(stage.configured({}, [map('a', '2')]));
    const { digest } = (await stage.deployed(stage.configured({}, [map('a', '3')]))).waitingPrune;
    const rolledBack = await stage.rollback();
    expect([rolledBack.outcome, rolledBack.waitingPrune]).toEqual(['healthy', undefined]);
    const pinned = await stage.deploy(stage.configured({ confirmPrune: digest }, [map('a', '3')]));
    expect(pinned.outcome).toBe('held');
    expect([await countOf(stage), (await stage.get('ConfigMap', 'a')).data.value]).toEqual([12, '2']);
  },
);

test.concurrent('a rollback and a deletion do not ask', async () => {
  const stage = new Stage();
  await stage.deployed([map('a')]);
  await stage.deployed([map('a'), ...maps(12)]);
  expect(await stage.rollback()).toMatchObject({ outcome: 'healthy' });
  expect(await countOf(stage)).toBe(0);
  await stage.deployed([map('a'), ...maps(12)]);
  await stage.deployed([map('a')]);
  expect(await stage.delete()).toMatchObject({ outcome: 'deleted' });
  expect(await countOf(stage)).toBe(0);
});

test.concurrent('generated objects count only if no new hash replaces them', async () => {
  const stage = new Stage();
  const generated = (value) => ({
    'kustomization.yaml': {
      configMapGenerator: maps(12).map(({ metadata: { name } }) => ({ name, literals: [`key=${value}`] })),
    },
  });
  await stage.deployed(generated('one'));
  expect((await stage.deployed(generated('two'))).waitingPrune).toBeUndefined();
  expect(await countOf(stage)).toBe(12);
  expect((await stage.deployed([map('a')])).waitingPrune.objects).toHaveLength(12);
});

test.concurrent('what a pod still uses counts too, and is not left for cleanup to finish', async () => {
  const stage = new Stage();
  await stage.deployed([...maps(10), map('a')]);
  const envFrom = maps(10).map(({ metadata: { name } }) => ({ configMapRef: { name } }));
  const spec = { containers: [{ name: 'main', image: 'web:1', envFrom }] };
  await eventually(() => stage.kubectl('apply -f -', [object('v1', 'Pod', 'user', { spec })]));
  expect((await stage.deployed([map('a')])).waitingPrune.objects).toHaveLength(10);
  await stage.kubectl('delete pod user');
  await finishPrune(stage.connect(), stage.name);
  expect(await countOf(stage)).toBe(10);
});

test.concurrent('a scale-down that deletes PVCs waits with the prune', async () => {
  const stage = new Stage();
  const labels = { app: 'db' };
  const database = (replicas) =>
    object('apps/v1', 'StatefulSet', 'db', {
      spec: {
        replicas,
        selector: { matchLabels: labels },
        persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
        template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db:1' }] } },
        volumeClaimTemplates: [
          {
            metadata: { name: 'data' },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
          },
        ],
      },
    });
  const replicas = async () => (await stage.get('StatefulSet', 'db')).spec.replicas;
  await stage.deployed([...maps(10), database(2)]);
  await stage.deployed([database(1)]);
  expect(await replicas()).toBe(2);
  await stage.deployed(undefined, { confirmedPrunes: 'all' });
  expect([await replicas(), await countOf(stage)]).toEqual([1, 0]);
});

test.concurrent('numbered names are not taken for hashes', async () => {
  const stage = new Stage();
  await stage.deployed(Array.from({ length: 12 }, (_, index) => map(`old-${100_000 + index}`)));
  expect((await stage.deployed([map('old-200000')])).waitingPrune.objects).toHaveLength(12);
});

test.concurrent('the CLI lists what waits and exits 1, until --confirm-prune', async () => {
  const stage = new Stage();
  const apply = (...flags) => pilotboat(['apply', stage.dir, '--app', stage.name, ...flags]);
  await stage.deployed([...maps(12), map('a')]);
  stage.write([map('a')]);
  expect(await apply()).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('/old-11'),
    stderr: expect.stringMatching(/--confirm-prune, or set confirmPrune: d[0-9a-f]{15} /),
  });
  expect(await countOf(stage)).toBe(12);
  expect(await apply('--confirm-prune')).toMatchObject({ status: 0 });
  expect(await countOf(stage)).toBe(0);
});
