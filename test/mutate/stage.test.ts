import { readFileSync } from 'node:fs';
import { mutatorIndex } from '../../scripts/build/mutators.ts';
import { setField } from '../../shared/mutate/patch.ts';
import { logging, newNamespace, put } from '../health/support.ts';
import { mutated } from './support.ts';

const KIND = { apiVersion: 'v1', kind: 'ConfigMap' };
let namespace;
const configMap = (name, data) => ({ ...KIND, metadata: { namespace, name }, data });
const mutator = (mutate, more) => ({ name: 'mine', kinds: [KIND], on: 'both', mutate, ...more });
const setting = (key, value, more) =>
  mutator(async (object) => ({ patch: [setField(object, ['data', key], value)] }), more);

beforeAll(async () => {
  namespace = await newNamespace('mutate');
  await put(configMap('old', { born: 'then' }));
});

test('the list of mutators is that of the files in their folder', async () => {
  expect(readFileSync('shared/mutate/mutators.generated.ts', 'utf8')).toBe(await mutatorIndex());
});

test('plain objects cost no request, even of the kinds that Applications make', async () => {
  const { cluster, requests } = logging();
  const kinds = [
    'apps/v1 Deployment',
    'apps/v1 StatefulSet',
    'v1 Secret',
    'v1 PersistentVolumeClaim',
    'v1 Service',
  ];
  const bodies = kinds.map((text) => ({
    apiVersion: text.split(' ')[0],
    kind: text.split(' ')[1],
    metadata: { namespace, name: 'a' },
  }));
  const { manifests, problems } = await mutated(bodies, { cluster });
  expect([manifests.map(({ body }) => body), problems, requests]).toEqual([bodies, [], []]);
});

test('mutators act on create or on update, as they declare, and each says what it did', async () => {
  const mutators = [
    setting('a/b', 'new', { on: 'create', keeps: [] }),
    setting('c', 'again', { on: 'update' }),
  ];
  const fresh = configMap('new');
  const { manifests } = await mutated([fresh, configMap('old', {})], { mutators });
  expect(manifests.map(({ body, mutations }) => [body.data, mutations])).toEqual([
    [{ 'a/b': 'new' }, ['mine: add /data']],
    [{ c: 'again' }, ['mine: add /data/c']],
  ]);
  expect(fresh.data).toBeUndefined();
});

test('a value set at creation is carried into later deploys, unless they set their own', async () => {
  const mutators = [setting('born', 'now', { on: 'create', keeps: [['data', 'born']] })];
  expect((await mutated(configMap('old'), { mutators })).body.data).toEqual({ born: 'then' });
  expect((await mutated(configMap('old', { born: 'mine' }), { mutators })).body.data).toEqual({
    born: 'mine',
  });
});

test("a mutator sees the app's other objects before the cluster's", async () => {
  const copy = mutator(async (object, { read }) => {
    const { data } = await read.get(KIND, { namespace, name: 'old' });
    return { patch: [setField(object, ['data'], data)] };
  });
  expect((await mutated(configMap('new'), { mutators: [copy] })).body.data).toEqual({ born: 'then' });
  const both = [configMap('new'), configMap('old', { born: 'anew' })];
  expect((await mutated(both, { mutators: [copy] })).body.data).toEqual({ born: 'anew' });
});

test('a mutator reads nothing outside the scope', async () => {
  const { cluster, requests } = logging();
  const prying = mutator((_, { read }) => read.get(KIND, { namespace: 'other', name: 'any' }));
  const scope = { namespaces: [namespace], clusterScoped: false };
  const { problems } = await mutated(configMap('new'), { mutators: [prying], scope, cluster });
  expect([problems, requests]).toEqual([
    [expect.stringMatching(/^app.yaml:1: .*mutate: mine cannot decide: .*scope/)],
    [],
  ]);
});

test('a patch that does not apply is a refusal that quotes none of the object', async () => {
  const wrong = mutator(async () => ({ patch: [{ op: 'replace', path: '/spec/none', value: 1 }] }));
  const { problems } = await mutated(configMap('new', { key: 'hunter2' }), { mutators: [wrong] });
  expect(problems).toEqual([expect.stringContaining('its patch does not apply')]);
  expect(problems[0]).not.toContain('hunter2');
});

test('an object that two others need is added once, if they agree on it', async () => {
  const adding = mutator(async ({ data }) => ({ patch: [], add: [configMap('extra', data)] }));
  const agreed = await mutated([configMap('a', { x: '1' }), configMap('b', { x: '1' })], {
    mutators: [adding],
  });
  expect([agreed.manifests.length, agreed.problems]).toEqual([3, []]);
  const split = await mutated([configMap('a', { x: '1' }), configMap('b', { x: '2' })], {
    mutators: [adding],
  });
  expect(split.problems).toEqual([expect.stringMatching(/^app.yaml:2: .*app.yaml:1 needs it too/)]);
});
