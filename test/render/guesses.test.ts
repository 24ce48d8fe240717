import { globSync, readFileSync } from 'node:fs';
import { annotationProblems, traitsOf } from '../../shared/core/annotations.ts';
import { configMap, namesIn, refusal, render } from './support.ts';

const one = (text) => render({ 'a.yaml': text });
const annotated = (annotations, rest = '') =>
  configMap('a', `  annotations: ${JSON.stringify(annotations)}\n${rest}`);
const refused = async (work, ...patterns) =>
  expect(await refusal(work)).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));

describe('a repeated key', () => {
  test('is an error where two objects have run together', () =>
    refused(one(configMap('a') + configMap('b')), /^a.yaml:7: the key "metadata" .*put --- between/));

  test('is an error in JSON too', () =>
    refused(
      render({
        'a.json': '{"apiVersion": "v1", "kind": "ConfigMap",\n"metadata": {"name": "a", "name": "b"}}',
      }),
      /^a.json:2: the key "name"/,
    ));

  test('does no harm with one value, or in a file that is not deployed', async () => {
    const rendered = await render({
      'a.yaml': configMap('a', 'data: {k: a, k: "a"}'),
      'values.yaml': 'a: 1\na: 2',
    });
    expect([namesIn(rendered), rendered.warnings]).toEqual([['a'], []]);
  });
});

describe('a variable with no value', () => {
  const substituted = (
    value,
    postBuild = { substitute: { SET: 'x', EMPTY: '' } },
    text = configMap('a', `data:\n  k: "${value}"\n`),
  ) => render({ 'pilotboat.yaml': JSON.stringify({ apps: [{ name: 'shop', postBuild }] }), 'a.yaml': text });

  test.each(['${DRI}', '${DRI^^}', '${#DRI}', '${DRI:?needed}', '${EMPTY:-${DRI}}'])(
    'is an error in %s',
    (value) => refused(substituted(value), /^a.yaml:6: ConfigMap a: .*no value is set for DRI/),
  );

  test('is an error when no variable is set at all', () =>
    refused(substituted('${DRI}', { substitute: {} }), /no value is set for DRI/));

  test.each([
    ['<${EMPTY}>', '<>'],
    ['<${DRI:=}>', '<>'],
    ['<${SET:-${DRI}}>', '<x>'],
    ['<$${DRI}>', '<${DRI}>'],
  ])('is not what %s has', async (value, expected) => {
    expect((await substituted(value)).manifests[0].body.data.k).toBe(expected);
  });

  test('is not named in a Secret', async () => {
    const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {k: "a${hunter2}"}';
    await refused(
      substituted('', undefined, secret),
      /^a.yaml:4: (?!.*hunter2).*no value is set for a variable/,
    );
  });

  test('is only a warning where there is no cluster to read substituteFrom from', async () => {
    const { warnings } = await substituted('${A}', { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] });
    expect(warnings.at(-1).cause).toContain('no value is set for A');
  });
});

describe('an annotation', () => {
  test('that is unknown is an error that suggests the nearest known one', () =>
    refused(
      one(annotated({ 'pilotboat.dev/prunes': 'false' })),
      /^a.yaml:5: .*pilotboat.dev\/prunes: .*Did you mean pilotboat.dev\/prune\?/,
    ));

  test('that protects is an error as a label, where it would not', () =>
    refused(one(configMap('a', '  labels: {helm.sh/resource-policy: keep}')), /^a.yaml:5: .*Move it to/));

  test('that Pilotboat writes is known, so an exported manifest deploys', () => {
    const sources = globSync('shared/**/*.ts').map((file) => readFileSync(file, 'utf8'));
    const keys = [...sources.join('').matchAll(/_(?:ANNOTATION|LABEL) = '(pilotboat\.dev\/[^']+)'/g)].map(
      ([, key]) => key,
    );
    expect(keys).toEqual(expect.arrayContaining(['pilotboat.dev/owner', 'pilotboat.dev/run']));
    const annotations = Object.fromEntries(keys.map((key) => [key, 'true']));
    const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', annotations } };
    expect(annotationProblems({ body, origin: { file: 'a.yaml', line: 1 } }).errors).toEqual([]);
  });

  test('that is an error in git says nothing on a stored or live object', () => {
    const annotations = { 'pilotboat.dev/prunes': 'false', 'helm.sh/resource-policy': 'kepp' };
    expect(traitsOf({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', annotations } })).toEqual({
      wave: 0,
    });
  });
});

describe('SOPS ciphertext', () => {
  const VALUE = 'ENC[AES256_GCM,data:aGk=,iv:aXY=,tag:dGFn,type:str]';
  const FILE = `user: admin\npassword: ${VALUE}\n`;

  test.each([
    ['inside a longer text', `data:\n  k: ${JSON.stringify(FILE)}`],
    ['inside base64', `binaryData:\n  k: ${btoa(FILE)}`],
    [
      'inside base64 over several lines',
      `binaryData:\n  k: ${JSON.stringify(btoa(FILE).replace(/.{30}/g, '$&\n'))}`,
    ],
  ])('is an error %s', (_, data) => refused(one(configMap('a', data)), /^a.yaml:6: .*k is SOPS ciphertext/));

  test('is an error when a variable brings it', () =>
    refused(
      render({
        'pilotboat.yaml': JSON.stringify({
          apps: [{ name: 'shop', postBuild: { substitute: { A: VALUE } } }],
        }),
        'a.yaml': configMap('a', 'data: {k: "x ${A}"}'),
      }),
      /is SOPS ciphertext/,
    ));

  test('is applied whole, with no key, where the object asks for that', async () => {
    const text = annotated(
      { 'pilotboat.dev/decrypt': 'false' },
      `data: {k: "${VALUE}"}\nsops: {mac: "${VALUE}"}`,
    );
    expect((await one(text)).manifests[0].body).toMatchObject({ data: { k: VALUE }, sops: { mac: VALUE } });
  });

  test('is not a mere mention of its prefix', async () => {
    expect(namesIn(await one(configMap('a', 'data: {k: "Values start with ENC[AES256_GCM,"}')))).toEqual([
      'a',
    ]);
  });
});
