import { RecordFile } from '../../shared/store/record-file.ts';
import { configMap, deployment, object, secret, service } from '../support/objects.ts';
import { changesOf, errorsOf, Stage } from '../support/stage.ts';

const account = object('v1', 'ServiceAccount', 'extra');
const web = (...names) =>
  deployment('web', { env: names.map((name) => ({ name, value: '1' })) }, { replicas: 0 });
const variablesOf = async (stage) =>
  (await stage.get('Deployment', 'web')).spec.template.spec.containers[0].env.map(({ name }) => name);

/** Takes a backup of an object, and gives the function that restores it as a new one, of another manager. */
async function backUp(stage, kind, name, namespace = stage.name) {
  const { status, metadata, ...rest } = await stage.get(kind, name, namespace);
  const { labels, annotations } = metadata;
  return async (verb = 'create') => {
    await stage.kubectl(`delete ${kind} ${name} -n ${namespace} --ignore-not-found`);
    await stage.kubectl(`${verb} -n ${namespace} --field-manager velero -f -`, [
      { ...rest, metadata: { name, labels, annotations } },
    ]);
  };
}

describe('objects that were restored', () => {
  test.concurrent.each([
    ['create', true],
    ['create', false],
    ['apply --server-side', true],
  ])('lose what git drops: by %s, with a deploy in between: %s', async (verb, between) => {
    const stage = new Stage();
    const ports = [
      { name: 'web', port: 80 },
      { name: 'debug', port: 81 },
    ];
    await stage.deployed([web('A', 'DEBUG'), service('s', { ports }), secret('s', { a: 'one', b: 'two' })]);
    await stage.patch('Secret', 's', { data: { theirs: btoa('three') } }, 'operator');
    for (const [kind, name] of [
      ['Deployment', 'web'],
      ['Service', 's'],
      ['Secret', 's'],
    ])
      await (
        await backUp(stage, kind, name)
      )(verb);
    if (between) expect(changesOf(await stage.deployed())).toEqual([]);
    await stage.deployed([web('A'), service('s', { ports: [ports[0]] }), secret('s', { a: 'one' })]);

    expect(await variablesOf(stage)).toEqual(['A']);
    expect((await stage.get('Service', 's')).spec.ports).toMatchObject([ports[0]]);
    expect(Object.keys((await stage.get('Secret', 's')).data)).toEqual(['a', 'theirs']);
    expect((await stage.drift()).outcome).toBe('clean');
  });

  test.concurrent('from an older release are drift, and lose what git has dropped since', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c', { a: '1', debug: 'on' }), account]);
    const restores = [await backUp(stage, 'ConfigMap', 'c'), await backUp(stage, 'ServiceAccount', 'extra')];
    await stage.deployed([configMap('c', { a: '1' })]);
    for (const restore of restores) await restore();

    expect((await stage.drift()).outcome).toBe('drifted');
    expect(changesOf(await stage.deployed())).toEqual(['update ConfigMap/c', 'prune ServiceAccount/extra']);
    expect((await stage.get('ConfigMap', 'c')).data).toEqual({ a: '1' });
  });
});

describe('a record that is older than the cluster', () => {
  test.concurrent(
    'finds objects of kinds that it never had, and numbers releases after the newest',
    async () => {
      const stage = new Stage();
      await stage.deployed([configMap('c')]);
      const restore = await backUp(stage, 'ConfigMap', `app.${stage.name}`, 'pilotboat-system');
      await stage.deployed([configMap('c'), account]);
      await restore();
      await stage.suspend();
      await stage.resume();

      expect(changesOf(await stage.plan([configMap('c')]))).toEqual(['prune ServiceAccount/extra']);
      expect(await stage.deployed()).toMatchObject({ release: 3 });
      expect(await stage.get('ServiceAccount', 'extra')).toBeUndefined();
      expect((await stage.record()).restored).toBeUndefined();
    },
  );

  test.concurrent('is no longer in doubt after a deploy that changes nothing', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c')]);
    await (
      await backUp(stage, 'ConfigMap', `app.${stage.name}`, 'pilotboat-system')
    )();
    expect((await stage.record()).restored).toBe(true);
    await stage.deployed();

    expect((await stage.record()).restored).toBeUndefined();
  });

  test.concurrent('is not healed to, and drift names the objects that it lacks', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c', { a: 'old' })]);
    const restore = await backUp(stage, 'ConfigMap', `app.${stage.name}`, 'pilotboat-system');
    await stage.deployed([configMap('c', { a: 'new' }), account]);
    await restore();

    const drift = await stage.heal();
    expect(drift).toMatchObject({ outcome: 'drifted', needsDeploy: true });
    expect(errorsOf(drift)).toMatch(/extra.*not in its record/);
    expect((await stage.get('ConfigMap', 'c')).data).toEqual({ a: 'new' });
  });

  test.concurrent('is noticed by an object that it lacks', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c')]);
    const old = await stage.record();
    await stage.deployed([configMap('c'), configMap('d'), account]);
    const file = new RecordFile(stage.connect().system, stage.name);
    await file.read();
    await file.write(old);

    expect(changesOf(await stage.deployed([configMap('c'), configMap('d')]))).toEqual([
      'prune ServiceAccount/extra',
    ]);
  });

  test.concurrent('leaves nothing behind when the app is deleted', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c')]);
    const restore = await backUp(stage, 'ConfigMap', `app.${stage.name}`, 'pilotboat-system');
    await stage.deployed([configMap('c'), account]);
    await restore();
    await stage.delete();

    expect(await stage.get('ServiceAccount', 'extra')).toBeUndefined();
  });
});
