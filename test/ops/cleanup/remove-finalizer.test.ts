import { randomBytes } from 'node:crypto';
import { APP_LABEL, OWNER_ANNOTATION, SYSTEM_NAMESPACE } from '../../../shared/core/names.ts';
import { refOf } from '../../../shared/core/ref.ts';
import { CONFIG_MAPS, EVENTS, SECRETS } from '../../../shared/kube/resources.ts';
import { removeFinalizersByHand } from '../../../shared/ops/cleanup/manual.ts';
import { removeFinalizer } from '../../../shared/ops/cleanup/remove-finalizer.ts';
import { seenOf } from '../../../shared/ops/cleanup/scan.ts';
import { ownerAnnotationFor } from '../../../shared/plan/ownership-checks.ts';
import { listCopies, readCopy } from '../../../shared/store/copies.ts';
import { uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  binding,
  crd,
  FINALIZER,
  held,
  keptIn,
  namespace,
  object,
  ownedBy,
  ownWorld,
  role,
  stuckIn,
  widget,
} from './world.ts';

const world = ownWorld({ controllers: false });
let ns;

beforeEach(() => world.make(namespace((ns = uniqueName('app')))));

const target = (name, namespaces, cluster = world.cluster) => ({
  name,
  scope: { namespaces, clusterScoped: false },
  cluster,
});
/** A sweep that can change nothing of another test's. */
const sweep = (settings = {}, request = {}) =>
  world.sweep(settings, { targets: [target('t', [ns])], ...request });
const twice = async (...args) => (await sweep(...args), sweep(...args));
const releasedIn = (result) => result.released.map(({ object }) => object.name).sort();
const copiesHere = async () =>
  (await listCopies(world.cluster)).filter(({ object }) => object.namespace === ns);
const byHand = (object, more = {}) =>
  removeFinalizersByHand(
    { cluster: world.cluster, system: world.cluster, actor: 'tester' },
    { object, namespace: ns, finalizers: [], ...more },
  );

async function ours(body, more = {}) {
  const live = await world.stick(body);
  await world.record(ns, [live], more);
  return live;
}

test('the second sweep releases one finalizer, with a copy and an Event', async () => {
  const live = await ours(held(ns, 'a', [FINALIZER, 'longhorn.io/volume']));
  expect(keptIn(await sweep(), live)).toEqual(['first-sighting', 'protected']);
  const before = await world.get(live);

  const result = await sweep();
  expect(result.released).toMatchObject([
    { finalizer: FINALIZER, reason: expect.stringContaining('controller is gone') },
  ]);
  expect(keptIn(result, live)).toEqual(['protected']);
  expect((await world.get(live)).metadata.finalizers).toEqual(['longhorn.io/volume']);
  const [{ copy, reason }] = result.released;
  expect(await readCopy(world.cluster, copy)).toMatchObject({ content: before, reason, by: 'tester' });
  expect((await world.cluster.list(EVENTS, { namespace: ns })).items).toMatchObject([
    { reason: 'FinalizerReleased', involvedObject: { uid: live.metadata.uid } },
  ]);
});

test('nothing is stuck, or counts as seen, within the grace', async () => {
  const live = await ours(held(ns, 'a'));
  expect(stuckIn(await twice({ graceMs: 600_000 }), live)).toBeUndefined();
  expect(keptIn(await sweep(), live)).toEqual(['first-sighting']);
});

test('an object made again under the same name has not been seen before', async () => {
  const first = await ours(held(ns, 'a'));
  await sweep();
  await world.patch(first, { metadata: { finalizers: null } });
  const again = await ours(held(ns, 'a'));
  expect(keptIn(await sweep(), again)).toEqual(['first-sighting']);
});

test('a dry run writes nothing, so it is no earlier sweep', async () => {
  const live = await ours(held(ns, 'a'));
  const versions = async () =>
    (await Promise.all([CONFIG_MAPS, SECRETS, EVENTS].map((kind) => world.cluster.list(kind)))).map(
      ({ items }) => items.map(({ metadata }) => metadata.resourceVersion),
    );
  const dryRun = async () => {
    const before = await versions();
    const result = await sweep({}, { dryRun: true });
    expect(await versions()).toEqual(before);
    return keptIn(result, live);
  };
  expect(await dryRun()).toEqual(['first-sighting']);
  expect(await dryRun()).toEqual(['first-sighting']);
  await sweep();
  expect(await dryRun()).toEqual(['dry-run']);
});

test('only a record makes an object ours, itself or through its owners', async () => {
  const marked = (name) => {
    const annotations = { [OWNER_ANNOTATION]: ownerAnnotationFor(ns, refOf(held(ns, name))) };
    return held(ns, name, undefined, { labels: { [APP_LABEL]: ns }, annotations });
  };
  const owner = await world.make(held(ns, 'owner', []));
  const far = await world.make(held('default', ns, []));
  const child = await world.make(held(ns, 'child', [], ownedBy(owner)));
  await world.stick(held(ns, 'grandchild', undefined, ownedBy(child)));
  await world.stick(marked('intended'));
  const shared = await world.stick(held(ns, 'shared'));
  const strangers = [
    shared,
    await world.stick(marked('only-marked')),
    await world.stick(held(ns, 'namesake')),
    await world.stick(held(ns, 'unmarked')),
    await world.stick(held(ns, 'owner-elsewhere', undefined, ownedBy(far))),
  ];
  const entry = (name, more = {}) => ({ ...refOf(held(ns, name)), ...more });
  await world.record(ns, [
    owner,
    far,
    entry('intended'),
    entry('unmarked'),
    entry('namesake', { uid: 'an-earlier-one' }),
    entry('shared', { uid: shared.metadata.uid, shared: true }),
  ]);

  const result = await twice();
  expect(releasedIn(result)).toEqual(['grandchild', 'intended']);
  for (const stranger of strangers) expect(keptIn(result, stranger)).toEqual(['not-ours']);
  expect((await sweep({ all: true })).released).toHaveLength(strangers.length);
});

test('a damaged record is reported, and is no evidence', async () => {
  const live = await ours(held(ns, 'a'));
  const record = held(SYSTEM_NAMESPACE, `app.${ns}`);
  await world.patch(record, { binaryData: { record: 'AAAA' } });
  const result = await twice();
  await world.remove(record);
  expect(keptIn(result, live)).toEqual(['not-ours']);
  expect(result.problems).toMatchObject([
    { cause: expect.stringContaining(`the record of ${ns} is damaged`) },
  ]);
});

test("a release needs its own target's scope as it is now, and uses that target's identity", async () => {
  const live = await ours(held(ns, 'a'), { target: 'mine' });
  const kept = async (...targets) => keptIn(await twice({}, { targets }), live);
  expect(await kept(target('other', [ns]))).toEqual(['outside-grant']);
  expect(await kept(target('mine', ['elsewhere']), target('other', [ns]))).toEqual(['outside-grant']);

  const deployer = { kind: 'ServiceAccount', namespace: ns, name: 'deployer' };
  const targets = [target('mine', [ns], world.cluster.as(deployer))];
  const refused = await sweep({}, { targets });
  expect(keptIn(refused, live)).toEqual(['refused']);
  expect(refused.problems[0].cause).toContain('deployer" cannot patch resource "configmaps"');
  expect(await copiesHere()).toEqual([]);

  await world.make(binding(ns, 'deployer', ['ClusterRole', 'cluster-admin'], [deployer]));
  await eventually(async () => expect(releasedIn(await sweep({}, { targets }))).toEqual(['a']));
});

test('nothing is released unless its copy is saved', async () => {
  const live = await ours(held(ns, 'a'));
  await sweep();
  const reader = { kind: 'ServiceAccount', namespace: ns, name: 'reader' };
  await world.make(
    role(undefined, ns, [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]),
    binding(undefined, ns, ['ClusterRole', ns], [reader]),
  );
  await eventually(async () => {
    const result = await sweep({}, { system: world.cluster.as(reader) });
    expect(result.problems[0].cause).toContain('its copy could not be saved');
  });
  expect((await world.get(live)).metadata.finalizers).toEqual([FINALIZER]);
});

test('an object that changed after it was judged keeps its finalizer', async () => {
  const live = await world.stick(held(ns, 'a'));
  const judged = seenOf(CONFIG_MAPS, await world.get(live));
  await world.patch(live, { data: { changed: 'yes' } });
  const { cluster } = world;
  const release = { system: cluster, cluster, object: judged, finalizer: FINALIZER, reason: '', actor: '' };
  expect(await removeFinalizer(release)).toMatchObject({ kept: { reason: 'changed' } });
  expect(await world.get(live)).toBeDefined();
});

test('a sweep releases at most 20', async () => {
  await Promise.all(Array.from({ length: 23 }, (_, index) => world.stick(held(ns, `a${index}`))));
  const result = await twice({ all: true });
  expect(result.released).toHaveLength(20);
  expect(result.stuck.filter(({ causes }) => causes[0].kept?.reason === 'limit-reached')).toHaveLength(3);
  expect((await sweep({ all: true })).released).toHaveLength(3);
});

test("no setting releases Kubernetes' own finalizers, or those of storage and cloud resources", async () => {
  const finalizers = [
    'kubernetes',
    'foregroundDeletion',
    'kubernetes.io/pvc-protection',
    'batch.kubernetes.io/job-tracking',
    'service.kubernetes.io/load-balancer-cleanup',
    'external-attacher/pd-storage-example',
    'ebs.csi.aws.com/volume',
    'driver.longhorn.io/x',
    'service.k8s.aws/resources',
    'elbv2.k8s.aws/resources',
    'finalizers.s3.services.k8s.aws/Bucket',
    'finalizer.managedresource.crossplane.io',
    'karpenter.sh/termination',
  ];
  await world.make(crd('example.com'), crd('s3.aws.upbound.io'));
  const live = await world.make(widget('example.com', ns, 'a', finalizers));
  await world.remove(live, 'Foreground');
  const bucket = await world.stick(widget('s3.aws.upbound.io', ns, 'bucket'));
  const result = await twice({ all: true, finalizers: ['*'] });
  expect(keptIn(result, live)).toEqual(finalizers.map(() => 'protected'));
  expect(keptIn(result, bucket)).toEqual(['protected']);
  expect(result.released).toEqual([]);
});

test("a Secret's values are only in its copy, however large", async () => {
  const value = randomBytes(1_040_000).toString('base64');
  await ours(object('v1', 'Secret', ns, 'key', { metadata: { finalizers: [FINALIZER] }, data: { value } }));
  const result = await twice();
  const [note] = await copiesHere();
  const events = await world.cluster.list(EVENTS, { namespace: ns });
  expect(JSON.stringify([result, note, events])).not.toContain(value.slice(0, 20));
  expect(note.parts).toBe(2);
  expect((await readCopy(world.cluster, note.name)).content.data.value).toBe(value);
});

test('a copy is kept for 30 days', async () => {
  await world.stick(held(ns, 'old'));
  await world.stick(held(ns, 'young'));
  await twice({ all: true });
  for (const note of await copiesHere()) {
    const at = new Date(Date.now() - (note.object.name === 'old' ? 30.1 : 29.9) * 86_400_000).toISOString();
    const annotations = { 'pilotboat.dev/copy': JSON.stringify({ ...note, at }) };
    await world.patch(object('v1', 'Secret', SYSTEM_NAMESPACE, `copy.${note.name}.0`), {
      metadata: { annotations },
    });
  }
  await sweep({}, { dryRun: true });
  expect(await copiesHere()).toHaveLength(2);
  await sweep();
  expect(await copiesHere()).toMatchObject([{ object: { name: 'young' } }]);
});

test('in a terminating namespace, the Event goes to ours', async () => {
  const { metadata } = await ours(held(ns, 'a'));
  await world.remove(namespace(ns));
  await eventually(() => expect(world.make(held(ns, uniqueName('late'), []))).rejects.toThrow('terminated'));
  expect(await twice()).toMatchObject({ released: [{ finalizer: FINALIZER }], problems: [] });
  const { items } = await world.cluster.list(EVENTS, { namespace: SYSTEM_NAMESPACE });
  expect(items).toMatchObject([{ involvedObject: { uid: metadata.uid } }]);
});

describe('a release by hand', () => {
  test('needs no record or earlier sweep, and takes a protected finalizer only by its full name', async () => {
    const live = await world.stick(
      held(ns, 'a', [FINALIZER, 'example.com/second', 'karpenter.sh/termination']),
    );
    expect((await byHand('cm/a', { dryRun: true })).released).toEqual([]);
    expect((await byHand('ConfigMap/a')).released).toHaveLength(2);
    expect(keptIn(await byHand('configmaps/a', { finalizers: ['*'] }), live)).toEqual(['protected']);
    expect((await byHand('cm/a', { finalizers: ['karpenter.sh/termination'] })).stuck).toEqual([]);
    expect(await world.get(live)).toBeUndefined();
    expect(await copiesHere()).toHaveLength(3);
  });

  test.each([
    ['cm/living', {}, 'is not terminating'],
    ['cm/missing', {}, 'does not exist'],
    ['cm/a', { namespace: undefined }, 'Name it with -n'],
    ['cm/a', { finalizers: ['example.com/typo'] }, `It has: ${FINALIZER}`],
    ['nonsense/a', {}, 'serves no kind nonsense'],
    ['widget/a', {}, 'could mean several kinds'],
    ['a', {}, 'Give KIND/NAME'],
  ])('refuses %s %j', async (name, more, message) => {
    await world.make(crd('one.example.com'), crd('two.example.com'), held(ns, 'living'));
    await Promise.all(['one', 'two'].map((group) => world.get(widget(`${group}.example.com`, ns, 'a'))));
    await world.stick(held(ns, 'a'));
    await expect(byHand(name, more)).rejects.toThrow(message);
  });
});
