import * as fc from 'fast-check';
import { envsubst, SubstitutionError } from '../../shared/render/substitute/envsubst.ts';
import { kubectl, testCluster, uniqueName } from '../support/cluster.ts';
import { output } from '../support/run.ts';
import { configMap, refusal, render, SEED } from './support.ts';

const VARIABLES = { file: 'dir/sub/app.tar.gz', word: 'aBc', empty: '' };
const expand = (text) => envsubst(text, (name, apply) => apply(VARIABLES[name] ?? ''));
const app = (postBuild, manifest, namespace = 'shop') => ({
  'pilotboat.yaml': JSON.stringify({ apps: [{ name: 'shop', namespace, postBuild }] }),
  'a.yaml': manifest,
});

test('the forms that Flux shares with Bash give what Bash gives', async () => {
  const forms =
    String.raw`word #word word^ word^^ word, word,, file:4 file:4:3 file:99 empty:-x word:-x unset:=a:b
    file#*/ file##*/ file%.* file%%.* file#[a-d]?r file#no file/a/A file//r/ file//\//- file/#dir/x file/%gz/xz`.split(
      /\s+/,
    );
  const text = [...forms, 'empty:-<${word^^}>'].map((form) => `\${${form}}`).join('|');
  expect(expand(text)).toBe(await output('bash', ['-c', `printf %s "${text}"`], { env: VARIABLES }));
});

test("Flux's own ways are kept", () => {
  expect(expand('$word $$ $${word} $(word) ${empty=x} ${word:+y} ${unset}. \\\\')).toBe(
    '$word $ ${word} $(word) x aBc . \\\\',
  );
});

test('any text is expanded or refused, and text with its dollars doubled comes back', () => {
  const text = fc
    .array(fc.constantFrom(...'${}:-/#%^*[]\\1', '${', '${file', 'word'), { maxLength: 14 })
    .map((parts) => parts.join(''));
  const property = fc.property(text, (written) => {
    expect(expand(written.replaceAll('$', '$$$$'))).toBe(written);
    try {
      expand(written);
    } catch (error) {
      expect(error).toBeInstanceOf(SubstitutionError);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 2000 });
  expect(() => expand(`${'${file///'.repeat(30)}${'}'.repeat(30)}`.replaceAll('///', '//r/'))).toThrow(
    /limit/,
  );
  expect(() => expand('${a:-'.repeat(10_000))).toThrow(/nested/);
});

test('objects are substituted as text and read again, unless they opt out', async () => {
  const sample =
    'apiVersion: a.io/v1\nkind: A\nmetadata: {name: "web-${ENV}"}\nspec:\n  replicas: ${N}\n  text: ${q}${N}${q}\n  other: ${ABSENT:=}\n';
  const optOut = configMap(
    'script',
    '  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}\ndata: {a: "${ENV}"}\n',
  );
  const { manifests, warnings, inputs } = await render(
    app({ substitute: { ENV: 'prod\n', N: '3', q: '"' } }, `${sample}---\n${optOut}`),
  );
  expect(manifests[0].body).toMatchObject({
    metadata: { name: 'web-prod' },
    spec: { replicas: 3, text: '3', other: null },
  });
  expect(manifests[0].lineOf(['spec', 'text'])).toBe(6);
  expect(manifests[1].body.data).toEqual({ a: '${ENV}' });
  expect(warnings).toEqual([]);
  expect(inputs.unpinned).toBeUndefined();
  expect(await refusal(render(app({ substitute: { A: 'a' } }, configMap('a', 'data: {a: "${A"}'))))).toEqual([
    expect.stringMatching(/^a.yaml:1: ConfigMap a: render: postBuild: \$\{A is not closed/),
  ]);
});

describe('substituteFrom', () => {
  const namespace = uniqueName('vars');
  const from = [
    { kind: 'ConfigMap', name: 'vars' },
    { kind: 'Secret', name: 'vars' },
    { kind: 'Secret', name: 'absent', optional: true },
  ];
  const manifests = `${configMap('open', 'data: {a: "${A} ${B}"}\n')}---\n${configMap('closed', 'data: {a: "${TOKEN}", b: "${TOKEN^^}"}\n')}`;
  const files = app({ substitute: { B: 'inline' }, substituteFrom: from }, manifests, namespace);
  const dataOf = (rendered) => rendered.manifests.map(({ body, sensitive }) => ({ ...body.data, sensitive }));

  beforeAll(async () => {
    await kubectl(['create', 'namespace', namespace]);
    await kubectl([
      'create',
      'configmap',
      'vars',
      '-n',
      namespace,
      '--from-literal=A=a',
      '--from-literal=B=b',
      '--from-literal=TOKEN=old',
    ]);
    await kubectl([
      'create',
      'secret',
      'generic',
      'vars',
      '-n',
      namespace,
      '--from-literal=TOKEN=correct-horse',
    ]);
  });

  test('reads the cluster, and marks what took a value from a Secret', async () => {
    const rendered = await render(files, { cluster: testCluster() });
    expect(dataOf(rendered)).toEqual([
      { a: 'a inline' },
      { a: 'correct-horse', b: 'CORRECT-HORSE', sensitive: true },
    ]);
    expect(rendered.secrets).toEqual(expect.arrayContaining(['correct-horse', 'CORRECT-HORSE']));
    expect(rendered.inputs.unpinned).toBe(true);
  });

  test("masks a Secret's values in a review", async () => {
    const rendered = await render(files, { cluster: testCluster(), review: true });
    expect(dataOf(rendered)).toEqual([{ a: 'a inline' }, { a: 'masked', b: 'MASKED', sensitive: true }]);
  });

  test("keeps a Secret's value out of its errors", async () => {
    const marked = app(
      { substituteFrom: from },
      configMap('a', '  annotations: {pilotboat.dev/wave: "${TOKEN}"}'),
      namespace,
    );
    const [problem] = await refusal(render(marked, { cluster: testCluster() }));
    expect(problem).toMatch(/is not a whole number/);
    expect(problem).not.toContain('correct-horse');
  });

  test('keeps to the scope, and needs what is not optional', async () => {
    const scope = { namespaces: ['other'], clusterScoped: true };
    expect(await refusal(render(files, { cluster: testCluster(), scope }))).toEqual(
      Array(3).fill(expect.stringContaining("outside the target's scope")),
    );
    const missing = app({ substituteFrom: [{ kind: 'Secret', name: 'absent' }] }, manifests, namespace);
    expect(await refusal(render(missing, { cluster: testCluster() }))).toEqual([
      expect.stringContaining('does not exist'),
    ]);
  });
});
