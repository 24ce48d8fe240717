import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { localRequest } from '../../cli/source.ts';
import { digestOfInputs, touches } from '../../shared/config/inputs.ts';
import { loadApps } from '../../shared/config/load.ts';
import { duplicatesIn } from '../../shared/core/duplicates.ts';
import { describeProblem } from '../../shared/core/problem.ts';
import { listing } from '../../shared/source/listing.ts';
import { folder } from '../support/files.ts';
import { output } from '../support/run.ts';
import { configMap, namesIn, refusal, render, renderLocal, SEED, sourceOf } from './support.ts';

const kustomization = (...resources) => `resources: [${resources}]\n`;
const CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0\n',
  'templates/a.yaml': configMap('"{{ .Release.Name }}-chart"'),
};

describe('a plain folder', () => {
  test('gives its manifests, and nothing that merely lies beside them', async () => {
    const rendered = await render({
      'a.yaml': `\ufeff${configMap('a')}---\n# nothing\n---\n${configMap('b')}`,
      'deep/er/C.YML': configMap('c'),
      'e.json': JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'e' } }),
      'README.md': configMap('readme'),
      'package.json': '{"name": "x"}',
      'tsconfig.json': '{ // comments\n "a": [ }',
      'values.yaml': 'kind: Deployment\nreplicas: 2\nreplicas: 3\n',
      'datasources.yaml': 'apiVersion: 1\ndatasources: []\n',
      'playbook.yaml': '- hosts: all\n',
      'empty.yaml': '',
      'skaffold.yaml': 'apiVersion: skaffold/v4beta6\nkind: Config\n',
      '.github/workflows/ci.yml': configMap('hidden'),
      'node_modules/x/a.yaml': configMap('module'),
    });
    expect(namesIn(rendered)).toEqual(['a', 'b', 'c', 'e']);
    expect(rendered.manifests[1].origin).toEqual({ file: 'a.yaml', line: 8 });
    expect(rendered.warnings).toEqual([]);
  });

  test('opens Lists, and leaves a custom resource whose kind ends in List', async () => {
    const rendered = await render({
      'a.yaml': [
        'apiVersion: v1\nkind: ConfigMapList\nitems: null',
        'apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: a}}\n- {apiVersion: v1, kind: Secret, metadata: {name: b}}',
        'apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: c}}]',
        'apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: d}',
      ].join('\n---\n'),
    });
    expect(rendered.manifests.map(({ body, origin }) => `${body.kind} ${origin.line}`)).toEqual([
      'Secret 8',
      'Secret 9',
      'ConfigMap 13',
      'AllowList 15',
    ]);
  });

  test('reports all its problems together, each at its line, with no value of a Secret', async () => {
    expect(
      await refusal(
        render({
          'a.yaml': 'apiVersion: apps/v1\nmetadata: {name: a}\n',
          'b.yaml': 'kind: Service\nmetadata: {name: a}\n',
          'c.yaml': `${configMap('c')}---\ndata: {a: b}\n`,
          'd.yaml': 'apiVersion: v1\nkind: Secret\nmetadata: {name: d}\nstringData:\n  pin: 482913\n',
          'e.yaml': configMap('no'),
          'f.yaml': configMap('f', '  labels:\n    version: 1.10\n'),
          'g.yaml': Buffer.from(`\ufeff${configMap('g')}`, 'utf16le'),
          'h.json': '[{"apiVersion": "v1", "kind": "ConfigMap"}]',
          'i.yaml': 'apiVersion: batch/v1\nkind: Job\nmetadata:\n  generateName: run-\n',
        }),
      ),
    ).toEqual([
      'a.yaml:1: this object has no kind',
      'b.yaml:1: this object has no apiVersion',
      'c.yaml:6: this object has no apiVersion',
      'c.yaml:6: this object has no kind',
      'c.yaml:6: this object has no metadata.name',
      'd.yaml:5: Secret d: read: stringData.pin is a number, not a string. Put it in quotes.',
      'e.yaml:4: metadata.name is a boolean, not a string. Put it in quotes.',
      'f.yaml:6: ConfigMap f: read: metadata.labels.version is a number, not a string. Put it in quotes.',
      'g.yaml:1: this file is not UTF-8 text. Save it as UTF-8.',
      'h.json:1: this document is a list, not a Kubernetes object. Put --- between objects.',
      expect.stringMatching(/^i.yaml:4: .*generateName and no name/),
    ]);
  });

  test('names both places of an object that stands twice, whatever its version', async () => {
    const scaler = (version) =>
      `apiVersion: autoscaling/${version}\nkind: HorizontalPodAutoscaler\nmetadata: {name: a}\n`;
    const { manifests } = await render({
      'a.yaml': scaler('v1'),
      'b.yaml': `${configMap('a')}---\n${scaler('v2')}`,
    });
    expect(duplicatesIn(manifests).map(describeProblem)).toEqual([
      expect.stringMatching(/^b.yaml:6: .* also at a.yaml:1/),
    ]);
  });

  test('says whether it is missing, or has no objects', async () => {
    const files = { 'app/README.md': '', 'values.yaml': 'a: 1' };
    expect((await render(files, { path: 'ap' })).warnings[0].cause).toBe(
      'ap does not exist, or has no files',
    );
    expect((await render(files, { path: 'app' })).warnings[0].cause).toBe(
      'no file in app holds a Kubernetes object',
    );
    expect(await refusal(render(files, { path: 'values.yaml' }))).toContain(
      'values.yaml:1: this object has no kind',
    );
  });

  test("leaves out other apps' folders", async () => {
    const files = {
      'pilotboat.yaml': 'apps: [{name: top, path: .}, {name: db}]',
      'a.yaml': configMap('a'),
      'db/b.yaml': configMap('b'),
    };
    expect(namesIn(await render(files))).toEqual(['a']);
  });

  test('refuses what would otherwise be passed over in silence', async () => {
    const json = '// note\n{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}';
    const files = { 'a.json': json, 'prod/pilotboat.yaml': 'apps: []', 'prod/b.yaml': configMap('b') };
    expect(await refusal(render(files))).toEqual([
      expect.stringMatching(/^a.json:1: this document is a string/),
      expect.stringMatching(/^prod\/pilotboat.yaml:1: this is not read/),
    ]);
  });

  test('expands an Application', async () => {
    const { manifests } = await render({
      'a.yaml':
        'apiVersion: pilotboat.dev/v1\nkind: Application\nmetadata: {name: web}\nspec: {image: web}\n',
    });
    expect(manifests.map(({ body }) => body.kind)).toContain('Deployment');
  });
});

describe('the renderer', () => {
  test('is Helm for a chart, and Kustomize for a kustomization, even beside a chart', async () => {
    expect(namesIn(await render(CHART))).toEqual(['shop-chart']);
    const both = { ...CHART, 'kustomization.yaml': kustomization('k.yaml'), 'k.yaml': configMap('k') };
    expect(namesIn(await render(both))).toEqual(['k']);
    expect(namesIn(await render(both, { path: 'kustomization.yaml' }))).toEqual(['k']);
    expect(
      namesIn(await render({ ...both, 'pilotboat.yaml': 'apps: [{name: a, helm: {releaseName: r}}]' })),
    ).toEqual(['r-chart']);
  });

  test('builds a kustomization inside a plain folder, as Flux does', async () => {
    const files = {
      'a.yaml': configMap('a'),
      'sub/kustomization.yaml': `namePrefix: x-\n${kustomization('b.yaml')}`,
      'sub/b.yaml': configMap('b'),
      'sub/patch.yaml': configMap('p'),
    };
    expect(namesIn(await render(files))).toEqual(['a', 'x-b']);
  });

  test('refuses to deploy a base beside its overlay, or a chart as plain files', async () => {
    const files = {
      'base/kustomization.yaml': kustomization('a.yaml'),
      'base/a.yaml': configMap('a'),
      'chart/Chart.yaml': CHART['Chart.yaml'],
      'prod/kustomization.yaml': `namePrefix: prod-\n${kustomization('../base')}`,
    };
    expect(await refusal(render(files))).toEqual([
      expect.stringMatching(/^chart\/Chart.yaml:1: this is a Helm chart/),
      expect.stringMatching(/^prod\/kustomization.yaml:1: this builds on base/),
    ]);
  });
});

describe('links, submodules and LFS', () => {
  test('a link is followed to a file or a folder, and on the way to the app', async () => {
    const files = {
      'envs/v2/one.yaml': { link: '../../common/a.yaml' },
      'envs/v2/more': { link: '../../lib' },
      current: { link: 'envs' },
      'common/a.yaml': configMap('a'),
      'lib/b.yaml': configMap('b'),
    };
    const { manifests } = await render(files, { path: 'current/v2' });
    expect(manifests.map(({ origin }) => origin.file)).toEqual(['lib/b.yaml', 'common/a.yaml']);
  });

  test.each([
    [{ 'app/x.yaml': { link: '../../x.yaml' } }, /^app\/x.yaml:1: this link leads out/],
    [{ 'app/x': { link: '/srv/x' } }, /^app\/x:1: this link leads out/],
    [{ 'app/x.yaml': { link: 'gone.yaml' } }, /leads to nothing/],
    [{ 'app/x': { link: '..' } }, /in a circle/],
    [{ 'app/x': { link: 'z' }, 'app/z': { link: 'x' } }, /in a circle/],
    [{ 'app/vendor': { submodule: true } }, /^app\/vendor:1: this is a git submodule/],
    [
      { 'app/x': { link: '../vendor/deploy' }, vendor: { submodule: true } },
      /^vendor:1: this is a git submodule/,
    ],
    [
      { 'app/x.yaml': 'version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n' },
      /^app\/x.yaml:1: this is a Git LFS pointer/,
    ],
  ])('%j is refused, not read as missing', async (files, expected) => {
    expect((await refusal(render({ 'app/a.yaml': configMap('a'), ...files }, { path: 'app' })))[0]).toMatch(
      expected,
    );
  });

  test('a listing gives what a search of all entries would', () => {
    const path = fc
      .array(fc.constantFrom('a', 'a-b', 'a.b', 'a0', 'b'), { minLength: 1, maxLength: 3 })
      .map((steps) => steps.join('/'));
    const property = fc.property(fc.uniqueArray(path), path, (folders, asked) => {
      const paths = folders.map((name) => `${name}/file`);
      const found = listing(paths.map((name) => ({ path: name, type: 'file' })))(asked);
      expect(found.map((entry) => entry.path)).toEqual(
        paths.filter((name) => name.startsWith(`${asked}/`)).sort(),
      );
    });
    fc.assert(property, { seed: SEED });
  });
});

describe('a local folder', () => {
  test('outside a repository reaches a base beside it, but no link leaves it', async () => {
    const dir = folder({
      'base/kustomization.yaml': kustomization('a.yaml'),
      'base/a.yaml': configMap('a'),
      'prod/kustomization.yaml': kustomization('../base'),
      'plain/b.yaml': configMap('b'),
    });
    expect(namesIn(await renderLocal(join(dir, 'prod')))).toEqual(['a']);
    symlinkSync('../base/a.yaml', join(dir, 'plain/a.yaml'));
    expect(await refusal(renderLocal(join(dir, 'plain')))).toEqual([
      expect.stringContaining(`${dir}/plain/a.yaml:1: this link leads out`),
    ]);
  });

  test('in a repository follows links within it, knows its commit, and sees a submodule that is not checked out', async () => {
    const dir = folder({
      'common/a.yaml': configMap('a'),
      'My App/b.yaml': configMap('b'),
      '.gitmodules': '[submodule "v"]\n\tpath = vendor\n',
    });
    const git = (...args) =>
      output('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args], { cwd: dir });
    symlinkSync('../common/a.yaml', join(dir, 'My App/a.yaml'));
    mkdirSync(join(dir, 'vendor'));
    await git('init');
    expect(await localRequest(join(dir, 'My App'), {})).toMatchObject({
      path: 'My App',
      defaultApp: 'my-app',
      revision: 'local',
    });
    expect(namesIn(await renderLocal(join(dir, 'My App')))).toEqual(['a', 'b']);
    for (const path of ['.', 'vendor/deploy'])
      expect((await refusal(renderLocal(join(dir, path))))[0]).toMatch(/vendor:1: this is a git submodule/);

    await git('commit', '--allow-empty', '-m', 'a');
    const revision = `local@${(await git('rev-parse', 'HEAD')).slice(0, 7)}`;
    expect(await localRequest(dir, {})).toMatchObject({ revision });
    await git('worktree', 'add', 'linked');
    await git('pack-refs', '--all');
    expect(await localRequest(join(dir, 'linked'), {})).toMatchObject({ revision, path: '' });
  });
});

describe("an app's inputs", () => {
  const files = {
    'pilotboat.yaml': 'apps: [{name: web}, {name: db, path: web/db}]',
    'web/a.yaml': configMap('a'),
    'web/shared.yaml': { link: '../common/s.yaml' },
    'web/db/b.yaml': configMap('b'),
    'common/s.yaml': configMap('s'),
  };

  async function changes(before, change) {
    const { source, app, inputs } = await render(before);
    const after = sourceOf({ ...before, ...change });
    const { apps } = await loadApps({ source: after, path: '', defaultApp: 'x' });
    const digest =
      (await digestOfInputs(after, apps[0], inputs)) !== (await digestOfInputs(source, app, inputs));
    return { digest, touched: touches(inputs, Object.keys(change)[0]) };
  }

  test.each(['web/a.yaml', 'web/new/c.json', 'web/Chart.yaml', 'web/Kustomization', 'common/s.yaml'])(
    'include %s',
    async (file) => {
      expect(await changes(files, { [file]: 'x' })).toEqual({ digest: true, touched: true });
    },
  );

  test.each(['web/README.md', 'web/.ci/a.yaml', 'web/db/b.yaml', 'web-2/a.yaml', 'common/other.yaml'])(
    'leave out %s',
    async (file) => {
      expect(await changes(files, { [file]: 'x' })).toEqual({ digest: false, touched: false });
    },
  );

  test("include its own settings, and not another app's", async () => {
    const digestChanges = async (text) => (await changes(files, { 'pilotboat.yaml': text })).digest;
    expect(await digestChanges('apps: [{name: web, namespace: x}, {name: db, path: web/db}]')).toBe(true);
    expect(await digestChanges('apps: [{name: web}]')).toBe(true);
    expect(
      await digestChanges('apps: [{name: web}, {name: db, path: web/db, namespace: x}, {name: new}]'),
    ).toBe(false);
  });

  test('include a shared base', async () => {
    const overlay = {
      'pilotboat.yaml': 'apps: [{name: web}]',
      'web/kustomization.yaml': kustomization('../base'),
      'base/kustomization.yaml': kustomization('a.yaml'),
      'base/a.yaml': configMap('a'),
    };
    expect(await changes(overlay, { 'base/a.yaml': configMap('b') })).toEqual({
      digest: true,
      touched: true,
    });
  });
});
