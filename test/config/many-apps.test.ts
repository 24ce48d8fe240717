import { digestOfInputs } from '../../shared/config/inputs.ts';
import { loadApps } from '../../shared/config/load.ts';
import { describeProblem } from '../../shared/core/problem.ts';
import { configMap, refusal, sourceOf } from '../render/support.ts';

const load = (files, more = {}) =>
  loadApps({ source: sourceOf(files), path: '', defaultApp: 'shop', ...more });
const folders = (...paths) => Object.fromEntries(paths.map((path) => [`${path}/a.yaml`, configMap('a')]));
const pathsOf = ({ apps }) =>
  Object.fromEntries(apps.filter(({ errors }) => !errors).map(({ name, path }) => [name, path]));
const errorsOf = ({ apps }) =>
  Object.fromEntries(
    apps
      .filter(({ errors }) => errors)
      .map(({ name, errors }) => [name, errors.map(describeProblem).join('\n')]),
  );

describe('forEach', () => {
  const SERVICES = 'apps:\n  - forEach: services/*/prod\n    name: $1\n';

  test('gives an app for each folder that matches, linked ones included', async () => {
    const loaded = await load({
      'pilotboat.yaml': SERVICES,
      ...folders(
        'services/cart/prod',
        'services/shop/prod/deep',
        'services/new/dev',
        'services/.old/prod',
        'else/prod',
      ),
      'services/file/prod': 'text',
      'services/linked': { link: '../else' },
      'services/new/dev/broken': { link: 'nowhere' },
    });
    expect(pathsOf(loaded)).toEqual({
      cart: 'services/cart/prod',
      linked: 'services/linked/prod',
      shop: 'services/shop/prod',
    });
    expect(errorsOf(loaded)).toEqual({});
  });

  test('fills in each * in any text of the entry', async () => {
    const entry = {
      forEach: 'svc-*/*',
      name: '$1-$2',
      namespace: '$2',
      path: 'chart',
      helm: { values: { $1: ['in $2', '/$$2'] } },
    };
    const { apps } = await load({
      'pilotboat.yaml': JSON.stringify({ apps: [entry] }),
      ...folders('svc-a/eu', 'b/eu'),
    });
    expect(apps).toMatchObject([
      { name: 'a-eu', namespace: 'eu', path: 'chart', helm: { values: { a: ['in eu', '/$2'] } } },
    ]);
  });

  test('a folder whose name gives no valid app fails alone', async () => {
    const loaded = await load({
      'pilotboat.yaml': SERVICES,
      ...folders('services/cart/prod', 'services/My_App/prod'),
    });
    expect(pathsOf(loaded)).toEqual({ cart: 'services/cart/prod' });
    expect(errorsOf(loaded)).toEqual({
      'services/My_App/prod': expect.stringMatching(/^pilotboat.yaml:3: .*My_App/),
    });
  });

  test('an entry for one of the folders takes its place', async () => {
    const config = `${SERVICES}  - { name: cart, path: services/cart/prod, drift: heal }`;
    const { apps } = await load({ 'pilotboat.yaml': config, ...folders('services/cart/prod') });
    expect(apps).toMatchObject([{ name: 'cart', drift: 'heal' }]);
  });

  test('no match is no app, and a warning', async () => {
    const { apps, warnings } = await load({ 'pilotboat.yaml': SERVICES, ...folders('other') });
    expect([apps, warnings.map(describeProblem)]).toEqual([
      [],
      ['pilotboat.yaml:2: apps[0].forEach matches no folder'],
    ]);
  });
});

test.each([
  ['apps:\n  - forEach: a/*\n    name: $2', /:3: apps\[0\].name uses \$2, and forEach has only 1/],
  ['apps:\n  - forEach: a/*\n    name: $1\n    drfit: heal', /:4: apps\[0\].drfit is not a known key/],
  ['apps:\n  - forEach: a/**\n    name: $1', /:2: apps\[0\].forEach must be a relative path/],
  ['apps:\n  - forEach: ../*\n    name: $1', /:2: apps\[0\].forEach must be a relative path/],
  ['apps:\n  - name: $1', /:2: apps\[0\].name must be at most 63/],
  ['include:\n  - /*/apps.yaml', /:2: include\[0\] must be a relative path/],
  ['defaults:\n  delete: true', /:2: defaults.delete is not a known key/],
  ['defaults:\n  dependsOn: [gone]\napps: [{ name: a }]', /:2: defaults.dependsOn\[0\] names gone/],
])('%j is refused at its line', async (config, message) => {
  expect(await refusal(load({ 'pilotboat.yaml': config }))).toEqual([expect.stringMatching(message)]);
});

test("defaults lie under an included file's defaults, which lie under the entry", async () => {
  const { apps } = await load({
    'pilotboat.yaml': `defaults: { timeout: 10m, drift: heal, dependsOn: [base], postBuild: { substitute: { A: root, B: root } } }
include: [teams/*/apps.yaml]
apps: [{ name: base }]`,
    'teams/a/apps.yaml': `defaults: { drift: off, namespace: team }
apps: [{ name: web, timeout: 1m, postBuild: { substitute: { B: own } } }, { forEach: jobs/*, name: $1, dependsOn: [] }]`,
    ...folders('teams/a/jobs/mail'),
  });
  expect(apps).toMatchObject([
    { name: 'base', path: 'base', timeoutMs: 600_000, drift: 'heal', dependsOn: [] },
    {
      name: 'web',
      path: 'teams/a/web',
      timeoutMs: 60_000,
      drift: 'off',
      namespace: 'team',
      dependsOn: ['base'],
    },
    { name: 'mail', path: 'teams/a/jobs/mail', timeoutMs: 600_000, dependsOn: [] },
  ]);
  expect(apps[1].postBuild.substitute).toEqual({ A: 'root', B: 'own' });
});

describe('include', () => {
  const teams = (b) => ({
    'pilotboat.yaml': 'include: [teams/*/apps.yaml]',
    'teams/a/apps.yaml': 'apps: [{ name: web }]',
    'teams/b/apps.yaml': b,
  });

  test.each([
    ['apps:\n  - name: [', /^teams\/b\/apps.yaml:\d: /],
    ['apps:\n  - name: db\n  - name: mail\n    drfit: heal', /^teams\/b\/apps.yaml:4: apps\[1\].drfit/],
    ['apps:\n  - name: db\n    path: ../../../up', /^teams\/b\/apps.yaml:3: apps\[0\].path/],
    ['apps:\n  - name: db\n    dependsOn: [gone]', /^teams\/b\/apps.yaml:3: .* names gone/],
    ['apps:\n  - name: db\n    dependsOn: [db]', /^teams\/b\/apps.yaml:3: .* cycle/],
    ['include: [more.yaml]', /^teams\/b\/apps.yaml:1: include is not allowed/],
    [{ link: 'nowhere' }, /^teams\/b\/apps.yaml:1: this link leads to nothing/],
  ])("%j in one team's file leaves the other's app as it was", async (text, message) => {
    const loaded = await load(teams(text));
    expect(pathsOf(loaded)).toEqual({ web: 'teams/a/web' });
    expect(Object.values(errorsOf(loaded))).toEqual([expect.stringMatching(message)]);
  });

  test('a name that two teams use stays with the app that is running, and otherwise goes to neither', async () => {
    const files = teams('apps: [{ name: web }]');
    const loaded = await load(files, { running: async () => new Map([['web', 'teams/b/web']]) });
    expect(pathsOf(loaded)).toEqual({ web: 'teams/b/web' });
    expect(errorsOf(loaded)).toEqual({
      'teams/a/apps.yaml':
        'teams/a/apps.yaml:1: apps[0].name is web, as is that of apps[0] in teams/b/apps.yaml',
    });
    expect(pathsOf(await load(files))).toEqual({});
  });

  test("editing one entry changes no other app's inputs", async () => {
    const digests = async (mail) => {
      const source = sourceOf({
        ...teams(`apps:\n  - ${mail}\n  - { name: chart, path: ., helm: {} }`),
        'pilotboat.yaml': 'include: [teams/*/apps.yaml]\napps: [{ name: rest, path: . }]',
        ...folders('teams/b/mail'),
      });
      const { apps } = await loadApps({ source, path: '', defaultApp: 'shop' });
      const inputsOf = ({ path, except, helm }) => ({
        paths: [helm ? { path } : { path, except, manifestsOnly: true }],
      });
      return Promise.all(
        apps.map(async (app) => [app.name, await digestOfInputs(source, app, inputsOf(app))]),
      );
    };
    const [before, after] = [await digests('name: mail'), await digests('name: mail\n    drift: heal')];
    expect(after.filter(([, digest], at) => digest !== before[at][1]).map(([name]) => name)).toEqual([
      'mail',
    ]);
  });
});
