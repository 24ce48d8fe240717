import { put, read, remove } from '../../health/support.ts';
import { kubectl, uniqueName } from '../../support/cluster.ts';
import { application, newApp } from './support.ts';

const CLAIM = 'PersistentVolumeClaim';
const CLASS = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' };
const storageClass = (name) => ({ ...CLASS, metadata: { name }, provisioner: 'example.com/disk' });
const stored = (type, entry = 'size: 1Gi', more = '') =>
  application(`type: ${type}, storage: [{name: data, ${entry}}], ${more}`);
const classesOf = async (app) => (await app.list(CLAIM)).map(({ spec }) => spec.storageClassName);
const sizesOf = async (app) => (await app.list(CLAIM)).map(({ spec }) => spec.resources.requests.storage);
const identities = async (app) => [await app.uids('Pod'), await app.uids(CLAIM)];

test.concurrent(
  'growing three replicas from 1Gi to 2Gi grows each PVC, and replaces no pod or claim',
  async () => {
    const app = newApp();
    await app.deploy(stored('stateful', 'size: 1Gi', 'replicas: 3'));
    const before = await identities(app);
    const grown = stored('stateful', 'size: 2Gi', 'replicas: 3');
    expect((await app.deploy(grown)).outcome).toBe('healthy');
    expect(await sizesOf(app)).toEqual(['2Gi', '2Gi', '2Gi']);
    expect(await identities(app)).toEqual(before);
    await app.expectSettled(grown);

    expect((await app.rollback()).problems).toEqual([]);
    expect(await sizesOf(app)).toEqual(['2Gi', '2Gi', '2Gi']);
  },
);

test.concurrent.each(['stateless', 'stateful'])(
  "a %s application's PVCs follow its size and its tags",
  async (type) => {
    const app = newApp();
    await app.deploy(stored(type, 'size: 1Gi', 'tags: {team: a, old: tag}'));
    const claims = await app.uids(CLAIM);
    for (const [size, team] of [
      ['1Gi', 'b'],
      ['2Gi', 'c'],
    ]) {
      const next = stored(type, `size: ${size}`, `tags: {team: ${team}}`);
      await app.deploy(next);
      const [{ metadata }] = await app.list(CLAIM);
      expect(metadata.annotations).toMatchObject({ team, 'pilotboat.dev/storage': 'data' });
      expect([metadata.annotations.old, await sizesOf(app), await app.uids(CLAIM)]).toEqual([
        undefined,
        [size],
        claims,
      ]);
      await app.expectSettled(next);
    }
  },
);

test.concurrent.each(['stateless', 'stateful'])(
  "what a %s application's claim cannot change is refused by name",
  async (type) => {
    const app = newApp();
    const modes = 'accessModes: [ReadWriteOnce, ReadOnlyMany]';
    await app.deploy(stored(type, `size: 2Gi, ${modes}`));
    const before = await identities(app);
    for (const [entry, field] of [
      [`size: 1Gi, ${modes}`, 'requests.storage'],
      ['size: 2Gi', 'accessModes'],
      [`size: 2Gi, ${modes}, limits: 3Gi`, 'limits'],
      [`size: 2Gi, ${modes}, selector: {matchLabels: {a: b}}`, 'selector'],
      [`size: 2Gi, ${modes}, volumeName: other`, 'volumeName'],
      [`size: 2Gi, ${modes}, storageClass: other, provisioner: example.com/disk`, 'storageClassName'],
    ]) {
      expect((await app.plan(stored(type, entry))).errors).toMatch(new RegExp(`app.yaml:4: .*${field}`));
    }
    expect((await app.attempt(stored(type, `size: 1Gi, ${modes}`))).outcome).toBe('failed');
    expect(await identities(app)).toEqual(before);
    await app.expectSettled(stored(type, 'size: 2048Mi, accessModes: [ReadOnlyMany, ReadWriteOnce]'));
  },
);

test.concurrent(
  'a running application can gain a single-writer claim, roll with it, and lose it again',
  async () => {
    const app = newApp();
    await app.deploy(application(''));
    await app.deploy(stored('stateless'));
    await app.deploy(stored('stateless', 'size: 1Gi', 'image: db:2'));
    expect((await app.list('Deployment'))[0].spec.strategy).toEqual({ type: 'Recreate' });
    await app.attempt(application(''));
    expect((await app.list('Deployment'))[0].spec.strategy.type).toBe('RollingUpdate');
    expect(await app.uids(CLAIM)).toHaveLength(1);
  },
);

test.concurrent.each([
  ['stateful', 'stateless', 'StatefulSet'],
  ['stateless', 'stateful', 'Deployment'],
  ['daemon', 'stateful', 'DaemonSet'],
])(
  'a change from %s to %s would strand data, and is refused until the workload is deleted',
  async (from, to, kind) => {
    const app = newApp();
    await app.deploy(stored(from));
    expect((await app.attempt(stored(to))).errors).toMatch(
      new RegExp(`app.yaml:4: .*spec.type cannot change from ${from}.*db-data`),
    );
    expect((await app.plan(stored(from, 'type: disk, size: 1Gi'))).errors).toMatch(
      /entry's type cannot change.*db-data/,
    );
    await remove((await app.list(kind))[0]);
    expect((await app.attempt(stored(to))).outcome).toBe('healthy');
    expect(await app.uids(CLAIM)).toHaveLength(2);
  },
);

test.concurrent('a change from stateless to daemon keeps the PVC, and is allowed', async () => {
  const app = newApp();
  await app.deploy(stored('stateless'));
  const claims = await app.uids(CLAIM);
  await app.deploy(stored('daemon'));
  expect(await app.uids(CLAIM)).toEqual(claims);
});

describe.each(['stateless', 'stateful'])("the class of a %s application's claim", (type) => {
  test.concurrent(
    "is the one named, or else the namespace's own, and is an error if there is neither",
    async () => {
      const [first, second] = [newApp(), newApp()];
      const name = uniqueName('fast');
      const text = stored(type, `size: 1Gi, storageClass: ${name}`);
      expect((await first.attempt(text)).errors).toMatch(/app.yaml:4: .*no provisioner/);
      await Promise.all([first, second].map((app) => put(storageClass(`${app.name}-${name}`))));
      await first.deploy(text);
      await put(storageClass(name));
      await second.deploy(text);
      expect([await classesOf(first), await classesOf(second)]).toEqual([[`${first.name}-${name}`], [name]]);
      await first.expectSettled(text);
    },
  );

  test.concurrent('is made once, sticks, and is never pruned', async () => {
    const app = newApp();
    const name = uniqueName('fast');
    const own = `${app.name}-${name}`;
    const text = stored(
      type,
      `size: 1Gi, storageClass: ${name}, provisioner: example.com/disk, parameters: {type: gp3}`,
    );
    const sharer = application(`storage: [{name: data, size: 1Gi, storageClass: ${name}}]`, 'web');
    const { changes } = await app.plan([sharer, text]);
    expect(changes.flatMap(({ mutations = [] }) => mutations)).toContain(
      `storage class: db-data uses ${own} for ${name}`,
    );

    const { release } = await app.deploy([sharer, text]);
    const made = await read(CLASS, undefined, own);
    expect(made).toMatchObject({
      provisioner: 'example.com/disk',
      parameters: { type: 'gp3' },
      reclaimPolicy: 'Retain',
    });
    await put(storageClass(name));
    expect(await app.deploy([sharer, text])).toMatchObject({ changes: [], release });
    await app.deploy([sharer, text.replace('gp3', 'io2').replace('1Gi', '2Gi')]);
    expect(await classesOf(app)).toEqual([own, own]);

    await app.attempt(application('', 'other'));
    await app.deploy(text.replace('1Gi', '2Gi'));
    await app.expectSettled(text.replace('1Gi', '2Gi'));
    await app.delete();
    expect(await read(CLASS, undefined, own)).toEqual(made);
  });
});

test.concurrent('making a class needs the cluster-scoped grant, and using one does not', async () => {
  const app = newApp({ scope: { namespaces: ['app-*'], clusterScoped: false } });
  const text = stored('stateless', 'size: 1Gi, storageClass: unheard-of, provisioner: example.com/disk');
  expect((await app.attempt(text)).errors).toMatch(/app.yaml:4: .*cluster-scoped/);
  expect(await app.list(CLAIM)).toEqual([]);
  await put(storageClass(`${app.name}-unheard-of`));
  await app.deploy(text);
});

test.concurrent(
  'storage entries can be reordered, and a stateful application gains one as the manual says',
  async () => {
    const app = newApp();
    const withEntries = (...names) =>
      application(`type: stateful, storage: [${names.map((name) => `{name: ${name}, size: 1Gi}`)}]`);
    await app.deploy(withEntries('b', 'a'));
    await app.deploy(withEntries('a', 'b'));
    const claims = await app.uids(CLAIM);
    expect((await app.plan(withEntries('a', 'b', 'c'))).errors).toMatch(/app.yaml:4: StatefulSet/);
    await kubectl(['delete', 'statefulset', 'db', '-n', app.name]);
    await app.deploy(withEntries('a', 'b', 'c'));
    expect(await app.uids(CLAIM)).toEqual([...claims, expect.any(String)]);
  },
);
