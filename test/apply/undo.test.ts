import {
  annotated,
  asHook,
  claim,
  configMap,
  deployment,
  inWave,
  job,
  replaceable,
  secret,
  service,
  widget,
  widgetCrd,
} from '../support/objects.ts';
import { changesOf, errorsOf, rejectWritesOf, Stage } from '../support/stage.ts';

const fates = ({ undone }) =>
  Object.fromEntries(undone.map(({ object, stays }) => [object.name, stays ?? 'undone']));

test.concurrent(
  'a rejected write puts back what was changed, deletes what was created, and keeps data',
  async () => {
    const stage = new Stage();
    const crd = widgetCrd(stage.group);
    const first = [
      crd,
      configMap('settings', { a: '1', b: '2' }),
      secret('login', { password: 'first-one' }),
      deployment('web'),
      service('to-prune'),
    ];
    await stage.deployed(first);
    await stage.patch('ConfigMap', 'settings', { data: { a: 'by hand' } });
    const allow = await rejectWritesOf(stage, 'refused');
    const second = [
      crd,
      configMap('settings', { a: '9', c: '3' }),
      secret('login', { token: 'second-one' }),
      deployment('web', { image: 'example/app:2' }),
      configMap('new'),
      claim('data'),
      widget(stage.group, 'refused'),
    ];
    const result = await stage.deploy(second);
    await allow();

    expect(errorsOf(result)).toMatch(/Widget.*refused: apply:.*not today/);
    expect(fates(result)).toEqual({
      web: 'undone',
      settings: 'undone',
      login: 'undone',
      new: 'undone',
      data: expect.stringContaining('holds data'),
    });
    expect(result.undone[0].object.name).toBe('web');
    expect((await stage.get('ConfigMap', 'settings')).data).toEqual({ a: 'by hand', b: '2' });
    expect((await stage.get('Secret', 'login')).data).toEqual({ password: btoa('first-one') });
    expect((await stage.get('Deployment', 'web')).spec.template.spec.containers[0].image).toBe(
      'example/app:1',
    );
    expect([await stage.get('ConfigMap', 'new'), (await stage.get('Service', 'to-prune')).kind]).toEqual([
      undefined,
      'Service',
    ]);
    expect(await stage.record()).toMatchObject({
      current: 1,
      releases: [{ outcome: 'healthy' }, { outcome: 'failed' }],
    });
    expect(
      (await stage.drift()).objects.map(({ fields }) => fields.map(({ path, manager }) => [path, manager])),
    ).toEqual([[['data.a', 'kubectl-patch']]]);

    // Ownership is back too, so a dropped key still goes.
    await stage.deployed([crd, configMap('settings', { a: '1' })]);
    expect((await stage.get('ConfigMap', 'settings')).data).toEqual({ a: '1' });
  },
);

test.concurrent(
  'undo stops at a finished wave, and drift then reports the rest without healing it',
  async () => {
    const stage = new Stage();
    const waves = (n, ...more) => [configMap('early', { n }), inWave(configMap('late', { n }), 1), ...more];
    await stage.deployed(waves('1'));
    const allow = await rejectWritesOf(stage, 'refused');
    const result = await stage.deploy(waves('2', inWave(deployment('refused'), 1)));
    await allow();

    expect(fates(result)).toEqual({ late: 'undone', early: 'a wave or a hook has finished since' });
    expect(changesOf(result)).toEqual(['update ConfigMap/early']);
    expect((await stage.list('ConfigMap')).flatMap(({ data }) => data.n ?? [])).toEqual(['2', '1']);
    expect(await stage.heal()).toMatchObject({
      outcome: 'drifted',
      objects: ['late', 'refused'].map((name) => ({
        object: { name },
        unhealed: expect.stringContaining('part-way'),
      })),
    });
    expect((await stage.get('ConfigMap', 'late')).data.n).toBe('1');
  },
);

test.concurrent('a hook that has run is not run again when the rejected deploy is retried', async () => {
  const stage = new Stage();
  await stage.deployed([configMap('c')]);
  const allow = await rejectWritesOf(stage, 'refused');
  const manifests = [configMap('c'), asHook(job('migrate'), 'pre'), deployment('refused')];
  expect((await stage.deploy(manifests)).outcome).toBe('failed');
  const uid = await stage.uid('Job', 'migrate');
  await allow();

  await stage.eventuallyDeployed();
  expect([uid, (await stage.record()).current]).toEqual([await stage.uid('Job', 'migrate'), 2]);
});

test.concurrent(
  'a replaced object comes back, but a Job is not run a second time, and a PVC stays grown',
  async () => {
    const stage = new Stage();
    const crd = widgetCrd(stage.group);
    const version = (n) => [
      crd,
      replaceable(configMap('frozen', { n: `${n}` }, { immutable: true })),
      replaceable(job('j', { image: `example/job:${n}` })),
      claim('data', `${n}Gi`),
      deployment(
        'user',
        {},
        {
          template: {
            metadata: { labels: { app: 'user' } },
            spec: {
              containers: [{ name: 'main', image: 'app' }],
              volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
            },
          },
        },
      ),
    ];
    await stage.deployed(version(1));
    const allow = await rejectWritesOf(stage, 'refused');
    const result = await stage.deploy([...version(2), widget(stage.group, 'refused')]);
    await allow();

    expect(fates(result)).toEqual({
      frozen: 'undone',
      j: expect.stringContaining('run it again'),
      data: expect.stringContaining('cannot shrink'),
    });
    expect((await stage.get('ConfigMap', 'frozen')).data).toEqual({ n: '1' });
  },
);

test.concurrent(
  'an object that is found where one was to be created is put back, and not deleted',
  async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c')]);
    const allow = await rejectWritesOf(stage, 'refused');
    const restored = annotated(configMap('restored', { n: 'from the backup' }), {
      'pilotboat.dev/owner': `${stage.name}:/ConfigMap/${stage.name}/restored`,
    });
    const proxy = await stage.proxied();
    proxy.intercept = async ({ writes, path }) => {
      if (writes && path.includes('/configmaps/restored')) {
        proxy.intercept = undefined;
        await stage.kubectl('create -f -', [restored]);
      }
      return false;
    };
    const result = await stage.deploy([
      configMap('c'),
      configMap('restored', { n: '2' }),
      deployment('refused'),
    ]);
    proxy.close();
    await allow();

    expect(fates(result)).toEqual({ restored: 'nothing proves that this deploy created it' });
    expect((await stage.get('ConfigMap', 'restored')).data).toEqual({ n: 'from the backup' });
    expect((await stage.record()).objects.map(({ name }) => name)).toContain('restored');
  },
);

test.concurrent('an object that moves to a version which the same deploy adds survives an undo', async () => {
  const stage = new Stage();
  await stage.deployed([widgetCrd(stage.group), widget(stage.group, 'live')]);
  const uid = await stage.uid('Widget', 'live');
  const allow = await rejectWritesOf(stage, 'refused');
  const moved = ['live', 'refused'].map((name) => widget(stage.group, name, {}, 'v2'));
  const result = await stage.deploy([widgetCrd(stage.group, ['v1', 'v2']), ...moved]);
  await allow();

  expect(errorsOf(result)).toMatch(/not today/);
  expect(await stage.kubectl(`get widgets.v1.${stage.group} live -o jsonpath={.metadata.uid}`)).toContain(
    uid,
  );
});
