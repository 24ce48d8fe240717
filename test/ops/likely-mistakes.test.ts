import { join } from 'node:path';
import { application, newApp } from '../render/application/support.ts';
import { pilotboat } from '../support/cli.ts';
import { folder } from '../support/files.ts';
import { configMap } from '../support/objects.ts';
import { changesOf, errorsOf, pushing, Stage, yaml } from '../support/stage.ts';

const allErrors = (result) => [result, ...result.apps].map(errorsOf).join('');

test.concurrent('a field that is no longer ignored is planned and put back', async () => {
  const stage = new Stage();
  const ignore = [{ kind: 'ConfigMap', paths: ['/data/key'] }];
  await stage.deployed(stage.configured({ ignore }, [configMap('c')]));
  await stage.patch('ConfigMap', 'c', { data: { key: 'theirs' } });
  await stage.deployed();

  expect(changesOf(await stage.plan(stage.configured({}, [configMap('c')])))).toEqual(['update ConfigMap/c']);
  await stage.deployed();
  expect((await stage.get('ConfigMap', 'c')).data.key).toBe('value');
});

test.concurrent('a blank key does not widen an `ignore` rule', async () => {
  const stage = new Stage();
  const ignore = [{ kind: 'ConfigMap', name: null, paths: ['/data'] }];

  expect(allErrors(await stage.deployAll(stage.configured({ ignore }, [configMap('c')])))).toMatch(
    /pilotboat.yaml:\d+.*ignore\[0\].name/,
  );
});

test.concurrent('`apply` does not exit 0 when it skipped a suspended app', async () => {
  const stage = new Stage();
  await stage.deployed(stage.configured({}, [configMap('c')]));
  await stage.suspend();

  expect(await pilotboat(['apply', stage.dir])).toMatchObject({
    status: 3,
    stdout: expect.stringContaining('suspended'),
  });
});

test.concurrent('forgetting -n does not move an app to another namespace', async () => {
  const stage = new Stage();
  const home = `${stage.name}-home`;
  stage.write([configMap('c')]);
  const run = (verb, ...flags) => pilotboat([verb, stage.dir, '--app', stage.name, ...flags]);
  expect((await run('apply', '-n', home)).status).toBe(0);

  for (const verb of ['plan', 'apply'])
    expect(await run(verb)).toMatchObject({ status: 1, stderr: expect.stringContaining(`-n ${home}`) });
  expect(await stage.get('ConfigMap', 'c', home)).toBeDefined();
  expect((await run('apply', '-n', stage.name)).status).toBe(0);
  expect(await stage.get('ConfigMap', 'c', home)).toBeUndefined();
});

test.concurrent(
  "a folder does not replace another folder's app just because their names are the same",
  async () => {
    const stage = new Stage();
    const dir = folder({
      '.git/HEAD': 'ref: refs/heads/main\n',
      [`shop/${stage.name}/a.yaml`]: yaml([configMap('shop')]),
      [`moved/${stage.name}/a.yaml`]: yaml([configMap('shop')]),
      [`mail/${stage.name}/a.yaml`]: yaml([configMap('mail')]),
    });
    const apply = (parent, ...flags) => pilotboat(['apply', join(dir, parent, stage.name), ...flags]);
    expect([(await apply('shop')).status, (await apply('moved')).status]).toEqual([0, 0]);

    expect(await apply('mail')).toMatchObject({ status: 1, stderr: expect.stringContaining('--app') });
    expect(await stage.get('ConfigMap', 'shop')).toBeDefined();
    expect((await apply('mail', '--app', stage.name)).status).toBe(0);
  },
);

test.concurrent("losing pilotboat.yaml does not deploy a target's apps again as one", async () => {
  const stage = pushing();
  const manifests = { 'shop/a.yaml': [configMap('shop')], 'drafts/a.yaml': [configMap('draft')] };
  await stage.deployed({
    ...manifests,
    'pilotboat.yaml': { apps: [{ name: `${stage.name}-shop`, path: 'shop' }] },
  });

  expect(allErrors(await stage.deployAll(manifests))).toContain('no pilotboat.yaml');
  expect(await stage.get('ConfigMap', 'draft')).toBeUndefined();
});

test.concurrent(
  "losing the only app's folder does not deploy the folders beside it in its place",
  async () => {
    const stage = new Stage();
    const rest = {
      'pilotboat.yaml': { apps: [{ name: stage.name }] },
      'drafts/a.yaml': [configMap('draft')],
    };
    await stage.deployed({ ...rest, [`${stage.name}/a.yaml`]: [configMap('shop')] });

    expect(allErrors(await stage.deployAll(rest))).toContain('has no object in common');
    expect(await stage.get('ConfigMap', 'shop')).toBeDefined();
  },
);

test.concurrent.each([
  ['stateless', 'volume'],
  ['stateless', 'disk'],
  ['stateful', 'volume'],
])("a %s Application's volume is not swapped for an empty %s by a new name", async (kind, type) => {
  const app = newApp();
  const stored = (entry) =>
    application(`type: ${kind}, storage: [{ ${entry}, size: 1Gi, mountPath: /data }]`).replace(
      'name: db',
      'name: db, annotations: { pilotboat.dev/replace: "true" }',
    );
  await app.deploy(stored('name: data'));

  expect((await app.attempt(stored(`name: files, type: ${type}`))).errors).toMatch(
    /app.yaml:4: .*strand the data in db-data/,
  );
});
