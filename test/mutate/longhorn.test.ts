import { confinedTo, defineKind, newNamespace, patch, put, read, remove } from '../health/support.ts';
import { newApp } from '../render/application/support.ts';
import { uniqueName } from '../support/cluster.ts';
import { mutated } from './support.ts';

const apiVersion = 'longhorn.io/v1beta2';
const MODE = 'longhorn.io/volume-access-mode';
let namespace;

const volume = (name, spec) => ({ apiVersion, kind: 'Volume', metadata: { namespace, name }, spec });
const backup = (volumeName, { spec, finalizers } = {}) => ({
  apiVersion,
  kind: 'Backup',
  metadata: { namespace, name: uniqueName('backup'), labels: { 'backup-volume': volumeName }, finalizers },
  spec,
});

beforeAll(async () => {
  namespace = await newNamespace('longhorn');
  await Promise.all(['Backup', 'Volume'].map((kind) => defineKind(apiVersion, kind)));
  await Promise.all([put(volume('shared', { accessMode: 'rwx' })), put(volume('plain', { accessMode: '' }))]);
});

test.each([
  ['shared', undefined, { [MODE]: 'rwx' }],
  ['shared', { labels: { a: 'b' } }, { a: 'b', [MODE]: 'rwx' }],
  ['shared', { labels: { [MODE]: 'rwo' } }, { [MODE]: 'rwo' }],
  ['plain', { labels: null }, { [MODE]: 'rwo' }],
  ['absent', {}, { [MODE]: 'rwo' }],
])(
  'a new backup of the volume %s with the spec %j gets the labels %j, and the finalizer',
  async (name, spec, labels) => {
    const { body } = await mutated(backup(name, { spec }));
    expect([body.spec.labels, body.metadata.finalizers]).toEqual([labels, ['longhorn.io']]);
  },
);

test('other finalizers stay, and its own is not doubled', async () => {
  for (const finalizers of [['a.io/b'], ['a.io/b', 'longhorn.io']]) {
    expect((await mutated(backup('plain', { finalizers }))).body.metadata.finalizers).toEqual([
      'a.io/b',
      'longhorn.io',
    ]);
  }
});

test('the label backup-volume is required on create, and not on update', async () => {
  const unlabelled = backup(undefined);
  expect((await mutated(unlabelled)).problems).toEqual([
    expect.stringContaining('needs the label backup-volume'),
  ]);
  await put(unlabelled);
  const { body, problems } = await mutated(unlabelled);
  expect([body.spec, problems]).toEqual([{ labels: {} }, []]);
});

test('a backup that is terminating gets no finalizer', async () => {
  const wanted = backup('plain', { finalizers: ['a.io/b'] });
  wanted.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
  expect((await mutated(wanted)).body.metadata.finalizers).toEqual(['a.io/b']);
});

test('a Volume that cannot be read is a refusal, not rwo', async () => {
  const cluster = await confinedTo(
    [namespace],
    [{ apiGroups: ['longhorn.io'], resources: ['backups'], verbs: ['get'] }],
  );
  expect((await mutated(backup('shared'), { cluster })).problems).toEqual([
    expect.stringMatching(/cannot decide: .*forbidden/),
  ]);
});

test('the plan shows the defaults, and the access mode outlasts later deploys without being drift', async () => {
  const app = newApp();
  await put(volume('fickle', { accessMode: 'rwx' }));
  const wanted = backup('fickle');
  const { changes } = await app.plan(wanted);
  expect(changes.at(-1).mutations).toEqual([
    `Longhorn backup: set ${MODE} in spec.labels to rwx`,
    'Longhorn backup: added the finalizer longhorn.io',
  ]);
  const { release } = await app.deploy(wanted);
  await put(volume('fickle', { accessMode: 'rwo' }));
  expect(await app.deploy(wanted)).toMatchObject({ changes: [], release });

  const edited = { ...wanted, spec: { snapshotName: 'nightly' } };
  await app.deploy(edited);
  expect((await read(wanted, namespace, wanted.metadata.name)).spec).toEqual({
    snapshotName: 'nightly',
    labels: { [MODE]: 'rwx' },
  });
  await app.expectSettled(edited);
});

test('a backup that is made again after its old self has gone gets its defaults afresh', async () => {
  const app = newApp();
  const wanted = backup('shared');
  const live = () => read(wanted, namespace, wanted.metadata.name);
  await app.deploy(wanted);
  await remove(await live());
  const waiting = app.deploy(wanted);
  setTimeout(() => patch(wanted, { metadata: { finalizers: null } }), 1000);
  await waiting;
  expect(await live()).toMatchObject({
    metadata: { finalizers: ['longhorn.io'] },
    spec: { labels: { [MODE]: 'rwx' } },
  });
});
