import { globSync, readFileSync } from 'node:fs';
import { expandApplication } from '../../../shared/render/application/expand.ts';
import { patch, remove, yaml } from '../../health/support.ts';
import { application, newApp } from './support.ts';

const names = (objects) => objects.map(({ metadata }) => metadata.name);
const changed = ({ changes }) => changes.map(({ action, object }) => `${action} ${object.kind}`).sort();

test.concurrent.each([
  ...globSync('examples/{stateless,stateful,daemon}/*.yaml').map((file) => [
    file,
    readFileSync(file, 'utf8'),
  ]),
  ["the manual's example", /```yaml\n([^`]*)/.exec(readFileSync('docs/applications.md', 'utf8'))[1]],
  [
    'an agent, with every kind of storage',
    application(`agent: {image: agent, config: {A: b}, files: [{path: bin/s, mountPath: /s}]}, ports: [{port: 53}, {port: 53, protocol: UDP}],
      storage: [{name: a, size: 1024Mi, limits: 2Gi}, {name: b, type: disk, size: 1000M}, {name: c, type: memory}]`),
  ],
  ['a stateful application with nothing more', application('type: stateful')],
])('%s becomes healthy, and then has neither changes nor drift', async (_, text) => {
  const app = newApp();
  expect((await app.deploy(text)).outcome).toBe('healthy');
  await app.expectSettled(text);
});

test.concurrent(
  'a change of config rolls the pods, and nothing outside the Secret tells of its values',
  async () => {
    const [app, other] = [newApp(), newApp()];
    const withPin = (pin, more = '') => application(`config: {PIN: "${pin}", ${more}}`);
    await Promise.all([app.deploy(withPin('pin-1111')), other.deploy(withPin('pin-2222'))]);
    const templateOf = async (one) => (await one.list('Deployment'))[0].spec.template;
    expect(await templateOf(app)).toEqual(await templateOf(other));

    for (const next of [withPin('pin-3333'), withPin('pin-3333', 'MORE: more-1'), withPin('pin-3333')]) {
      const before = await app.uids('Pod');
      expect(JSON.stringify(await app.plan(next))).not.toMatch(/pin-\d|cGluL/);
      expect(changed(await app.deploy(next))).toEqual(['update Deployment', 'update Secret']);
      expect(await app.uids('Pod')).not.toEqual(before);
      await app.expectSettled(next);
    }
  },
);

test.concurrent(
  'a change of config rolls the pods even if the Secret was lost, and a key added by hand does not',
  async () => {
    const app = newApp();
    await app.deploy(application('config: {PIN: pin-1111}'));
    const [secret] = await app.list('Secret');
    await patch(secret, { stringData: { EXTRA: 'by hand' } });
    expect(changed(await app.plan(application('config: {PIN: pin-1111}')))).not.toContain(
      'update Deployment',
    );
    await remove(secret);
    expect(changed(await app.deploy(application('config: {PIN: pin-2222}')))).toEqual([
      'create Secret',
      'update Deployment',
    ]);
  },
);

test.concurrent('what an older Pilotboat wrote is no change, and restarts nothing', async () => {
  const app = newApp();
  const text = application('config: {PIN: pin-1111}');
  const older = expandApplication({ body: yaml(text), origin: {} }).map(({ body }) => body);
  older.at(-1).metadata.annotations['pilotboat.dev/version'] = '0.0.1';
  const { release } = await app.deploy(older);
  await app.expectSettled(text);
  expect(await app.deploy(text)).toMatchObject({ changes: [], release });
});

test.concurrent("replicas that are left out are one at first, and then someone else's", async () => {
  const app = newApp();
  await app.deploy(application(''));
  const [deployment] = await app.list('Deployment');
  expect(deployment.spec.replicas).toBe(1);
  await patch(deployment, { spec: { replicas: 2 } }, { subresource: 'scale' });
  await app.deploy(application('image: db:2'));
  expect((await app.list('Deployment'))[0].spec.replicas).toBe(2);
});

test.concurrent(
  'the Service goes with the last port, and the workload changes kind if it has no data',
  async () => {
    const app = newApp();
    await app.deploy(application('ports: [{port: 80}], storage: [{name: tmp, type: memory}]'));
    await app.deploy(application('type: stateful, storage: [{name: tmp, type: memory}]'));
    expect(names(await app.list('Service'))).toEqual(['db-headless']);
    expect([names(await app.list('Deployment')), names(await app.list('StatefulSet'))]).toEqual([[], ['db']]);
  },
);

test.concurrent(
  'what the API server finds wrong in the pod is shown at its line of the Application',
  async () => {
    const text = `${application('').replace(/spec: .*/, 'spec:')}  image: db:1\n  pod:\n    spec:\n      nodeSelectr: {a: b}\n`;
    expect((await newApp().attempt(text)).errors).toMatch(/app.yaml:8: .*nodeSelectr/);
  },
);

test.concurrent('delete removes all but the data', async () => {
  const app = newApp();
  const storage = 'storage: [{name: data, size: 1Gi}]';
  await app.deploy([
    application(`type: stateful, config: {A: value}, ports: [{port: 80}], ${storage}`),
    application(storage, 'web'),
  ]);
  expect((await app.delete()).outcome).toBe('deleted');
  for (const kind of ['StatefulSet', 'Deployment', 'Service', 'Secret'])
    expect(await app.list(kind)).toEqual([]);
  expect(await app.uids('PersistentVolumeClaim')).toHaveLength(2);
});

test.concurrent(
  'a deploy that meets its own Secret terminating waits for it, and says what holds it',
  async () => {
    const app = newApp();
    const text = application('config: {PIN: pin-1111}');
    await app.deploy(text);
    const [secret] = await app.list('Secret');
    await patch(secret, { metadata: { finalizers: ['example.com/hold'] } });
    await remove(secret);
    expect((await app.attempt(text, { timeoutMs: 500 })).errors).toMatch(
      /Secret \S+config.*example.com\/hold/,
    );

    const waiting = app.deploy(text);
    setTimeout(() => patch(secret, { metadata: { finalizers: null } }), 500);
    await waiting;
    expect(await app.uids('Secret')).toEqual([expect.not.stringMatching(secret.metadata.uid)]);
    await app.expectSettled(text);
  },
);

test.concurrent.each(['stateful', 'daemon'])(
  'a broken image of a %s application stays red until its fix, which rolls out',
  async (type) => {
    const app = newApp();
    const running = (image) =>
      application(`type: ${type}, image: ${image}${type === 'stateful' ? ', replicas: 2' : ''}`);
    await app.deploy(running('db:1'));
    for (let tries = 0; tries < 2; tries++) {
      expect((await app.attempt(running('does-not-exist'), { timeoutMs: 500 })).outcome).toBe('unhealthy');
    }
    expect((await app.deploy(running('db:2'))).outcome).toBe('healthy');
  },
);
