import { execFileSync } from 'node:child_process';
import { touches } from '../../../shared/config/inputs.ts';
import { folder } from '../../support/files.ts';
import { serve } from './servers.ts';
import {
  bodiesOf,
  chart,
  configMap,
  helm,
  named,
  packaged,
  printedBy,
  problemsOf,
  toolEnvironment,
} from './support.ts';

const CRD = `# Not a template: {{ .Values.a }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
`;

const REPOSITORY = {
  ...chart(
    'app',
    {
      'values.yaml': 'a: chart\nb: chart\nc: chart\nd: chart\nspare: { enabled: false }\n',
      'prod.yaml': 'b: prod\nc: prod\nd: prod\n',
      'files/motd.txt': 'hello\n',
      'crds/widget.yaml': CRD,
      'templates/NOTES.txt': 'Thanks.',
      'templates/all.yaml': `{{- if .Values.a }}
${configMap('{{ .Release.Name }}-values', { all: '{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Values.d | kindOf }}' })}{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hook
  annotations: { helm.sh/hook: pre-install }
data:
  {{- /* A comment
  of two lines */}}
  motd: {{ .Files.Get "files/motd.txt" | quote }}
  where: {{ .Release.Namespace }}
`,
      'charts/vendored-2.0.0.tgz': packaged('vendored', '2.0.0', {
        'templates/a.yaml': configMap('vendored'),
      }),
    },
    {
      more: `dependencies:
  - { name: db, version: 1.x, repository: "file://../charts/db", alias: primary }
  - { name: db, version: 1.x, repository: "file://../charts/db", alias: spare, condition: spare.enabled }
`,
    },
  ),
  ...chart(
    'charts/db',
    {
      '.helmignore': '*.bak\n',
      'templates/db.yaml': `\n${configMap('{{ include "common.name" . }}')}`,
      'templates/old.bak': configMap('ignored'),
    },
    { more: 'dependencies: [{ name: common, version: "*", repository: "file://../common" }]' },
  ),
  ...chart('charts/common', {
    'templates/_name.tpl': '{{ define "common.name" }}{{ .Chart.Name }}{{ end }}',
  }),
  ...chart('charts/unused', {}),
  'envs/eu.yaml': 'c: eu\nd: eu\n',
};

describe('a chart with values, crds/ and dependencies in the same source', () => {
  const settings = {
    releaseName: 'store',
    valuesFiles: ['prod.yaml', '../envs/eu.yaml'],
    values: { d: 'on' },
  };
  let rendered;
  beforeAll(async () => (rendered = await helm(REPOSITORY, { app: { helm: settings } })));

  test('gives the same objects as Helm', () => {
    const { 'app/charts/vendored-2.0.0.tgz': vendored, ...rest } = REPOSITORY;
    const cwd = folder(rest);
    for (const path of ['charts/db', 'app']) {
      execFileSync('helm', ['dependency', 'update', '--skip-refresh', path], { cwd, env: toolEnvironment() });
    }
    execFileSync('tee', ['app/charts/vendored-2.0.0.tgz'], { cwd, input: vendored });
    const flags = [
      '-n',
      'shop',
      '--include-crds',
      '-f',
      'app/prod.yaml',
      '-f',
      'envs/eu.yaml',
      '--set',
      'd=on',
    ];
    expect(bodiesOf(rendered)).toEqual(printedBy('helm', ['template', 'store', 'app', ...flags], cwd));
    expect(named(rendered, 'store-values').body.data.all).toBe('chart prod eu string');
    expect(rendered.manifests).toHaveLength(5);
  });

  test('traces each object to its file and line', () => {
    const places = rendered.manifests.map(
      ({ body, origin }) => `${body.metadata.name} ${origin.file}:${origin.line}`,
    );
    expect(places.sort()).toEqual([
      'hook app/templates/all.yaml:10',
      'primary charts/db/templates/db.yaml:2',
      'store-values app/templates/all.yaml:2',
      'vendored app/charts/vendored-2.0.0.tgz/templates/a.yaml:1',
      'widgets.example.com app/crds/widget.yaml:2',
    ]);
    expect(named(rendered, 'hook').lineOf(['data', 'where'])).toBe(19);
  });

  test('has as inputs every chart and values file that it reads, and no other', () => {
    expect(Object.keys(REPOSITORY).filter((file) => !touches(rendered.inputs, file))).toEqual([
      'charts/unused/Chart.yaml',
    ]);
    expect(touches(rendered.inputs, 'charts/common/templates/new.yaml')).toBe(true);
  });

  test('has nothing sensitive', () => {
    expect(rendered.manifests.filter(({ sensitive }) => sensitive)).toEqual([]);
  });
});

test('a later release is an upgrade', async () => {
  const files = chart('app', { 'templates/a.yaml': configMap('install-{{ .Release.IsInstall }}') });
  const charts = { states: [{ release: 'shop/shop', installed: true, revision: 1 }] };
  expect(named(await helm(files, { charts }), 'install-false')).toBeDefined();
});

test('a CRD that two subcharts bring comes once', async () => {
  const crds = { 'crds/widget.yaml': CRD };
  const files = { ...chart('app', {}), ...chart('app/charts/a', crds), ...chart('app/charts/b', crds) };
  expect((await helm(files)).manifests).toHaveLength(1);
});

test('a hook that Helm does not know is reported', async () => {
  const hook = `${configMap('old')}  annotations: { helm.sh/hook: crd-install }\n`;
  const { warnings } = await helm(chart('app', { 'templates/a.yaml': hook }));
  expect(warnings).toMatchObject([{ cause: expect.stringContaining('crd-install') }]);
});

test('a schema cannot make Helm fetch anything, even from inside an archive', async () => {
  const server = await serve(() => '{}');
  const archive = packaged('inner', '1.0.0', {
    'values.yaml': 'a: 1',
    'values.schema.json': JSON.stringify({ properties: { a: { $ref: `${server.url}/schema.json` } } }),
  });
  const problems = await problemsOf(helm(chart('app', { 'charts/inner.tgz': archive })));
  expect(server.requests).toEqual([]);
  expect(problems).toMatchObject([
    {
      origin: { file: 'app/charts/inner.tgz/values.schema.json' },
      cause: `the host ${server.host} is not one that the target allows`,
    },
  ]);
});

describe('an error names its file and line', () => {
  const schema = JSON.stringify({ properties: { password: { type: 'string', pattern: '^.{20,}$' } } });
  const dependency = (entry) => ({
    'Chart.yaml': `apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n  - ${entry}\n`,
  });

  test.each([
    ['templates/a.yaml:2', 'function "nope" not defined', { 'templates/a.yaml': '\n{{ nope }}\n' }],
    [
      'templates/a.yaml:3',
      'helm: set a host',
      { 'templates/a.yaml': '\n\n{{ required "set a host" .Values.host }}\n' },
    ],
    ['templates/a.yaml:2', 'nil pointer', { 'templates/a.yaml': '\n{{ .Values.no.such }}\n' }],
    ['templates/a.yaml:2', 'is not YAML', { 'templates/a.yaml': 'a: b\nc: d: e\n' }],
    [
      'templates/a.yaml:2',
      'has no kind',
      { 'templates/a.yaml': '\napiVersion: v1\nmetadata: { name: a }\n' },
    ],
    ['templates/a.yaml:1', 'function "env" not defined', { 'templates/a.yaml': '{{ env "HOME" }}' }],
    [
      'charts/db/templates/a.yaml:2',
      'broken',
      chart('charts/db', { 'templates/a.yaml': '\n{{ fail "broken" }}' }),
    ],
    ['values.yaml:2', 'mapping values', { 'values.yaml': 'a: b\nc: d: e\n' }],
    ['prod.yaml:3', 'mapping values', { 'prod.yaml': 'a: b\n\nc: d: e\n' }],
    [
      'prod.yaml:2',
      'does not match pattern',
      { 'prod.yaml': 'a: b\npassword: hunter2\n', 'values.schema.json': schema },
    ],
    ['Chart.yaml:1', 'version is required', { 'Chart.yaml': 'apiVersion: v2\nname: app\n' }],
    ['Chart.yaml:5', 'outside the source', dependency('{ name: db, repository: "file://../../db" }')],
    ['Chart.yaml:5', 'depends on itself', dependency('{ name: app, repository: "file://." }')],
    ['Chart.yaml:5', 'is not an https://', dependency('{ name: db, repository: "@stable" }')],
  ])('%s: %s', async (place, cause, files) => {
    const rendering = helm(chart('app', { 'prod.yaml': '', ...files }), {
      app: { helm: { valuesFiles: ['prod.yaml'] } },
    });
    const [problem] = await problemsOf(rendering);
    expect(`${problem.origin.file}:${problem.origin.line}`).toBe(`app/${place}`);
    const text = [problem.cause, ...(problem.details ?? [])].join('\n');
    expect(text).toContain(cause);
    expect(text).not.toMatch(/hunter2|pilotboat-|--debug/);
  });
});

test('values files that are missing, or outside the source, are refused together', async () => {
  const rendering = helm(chart('app', {}), {
    app: { helm: { valuesFiles: ['gone.yaml', '../../out.yaml'] } },
  });
  expect((await problemsOf(rendering)).map(({ cause }) => cause)).toEqual([
    'there is no file gone.yaml',
    '../../out.yaml lies outside the source',
  ]);
});
