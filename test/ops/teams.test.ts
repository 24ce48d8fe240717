import { describeProblem } from '../../shared/core/problem.ts';
import { sourceOf } from '../render/support.ts';
import { configMap } from '../support/objects.ts';
import { changesOf, errorsOf, pushing, yaml } from '../support/stage.ts';

/** A target with services by folder, and two teams' files. */
function repository() {
  const stage = pushing();
  const id = stage.name;
  const files = {
    'pilotboat.yaml': `defaults: { namespace: ${id} }
include: [teams/*/apps.yaml]
apps: [{ forEach: services/*/prod, name: ${id}-$1 }]`,
    'services/cart/prod/a.yaml': yaml([configMap('cart')]),
    'teams/a/apps.yaml': `apps: [{ name: ${id}-web, path: web }]`,
    'teams/a/web/a.yaml': yaml([configMap('web')]),
    'teams/b/apps.yaml': `apps: [{ name: ${id}-db, path: db }]`,
    'teams/b/db/a.yaml': yaml([configMap('db'), configMap('spare')]),
  };
  const short = (name) => name.replace(`${id}-`, '');
  const byApp = ({ apps }, describe) =>
    Object.fromEntries(apps.map((one) => [short(one.app), describe(one)]));
  const review = (before, change) =>
    stage.planAll(undefined, {
      source: sourceOf({ ...before, ...change }),
      review: { changedFiles: Object.keys(change), base: sourceOf(before) },
    });
  return { stage, id, files, byApp, review };
}

const warningsOf = ({ warnings }) => warnings.map(describeProblem);

test.concurrent('an app whose folder goes keeps running, and is reported', async () => {
  const { stage, id, files } = repository();
  await stage.deployed(files);
  const { 'services/cart/prod/a.yaml': gone, ...rest } = files;
  const result = await stage.deployAll(rest);
  expect(result.verdict).toBe('succeeded');
  expect(warningsOf(result).join()).toContain(
    `the app ${id}-cart is no longer in the source, and keeps running`,
  );
  expect(await stage.get('ConfigMap', 'cart')).toBeDefined();
});

test.concurrent("an error in one team's file fails only its apps, and prunes nothing", async () => {
  const { stage, files, byApp } = repository();
  await stage.deployed(files);
  const result = await stage.deployAll({
    ...files,
    'teams/b/apps.yaml': 'apps: [',
    'teams/b/db/a.yaml': yaml([configMap('db')]),
    'teams/a/web/a.yaml': yaml([configMap('web', { a: 'new' })]),
  });
  expect(byApp(result, ({ outcome }) => outcome)).toEqual({
    ...{ cart: 'healthy', web: 'healthy' },
    ...{ 'teams/b/apps.yaml': 'failed', db: 'failed' },
  });
  expect(byApp(result, errorsOf).db).toMatch(/teams\/b\/apps.yaml:\d: /);
  expect(result.warnings).toEqual([]);
  expect((await stage.get('ConfigMap', 'web')).data).toEqual({ a: 'new' });
  expect(await stage.get('ConfigMap', 'spare')).toBeDefined();
  expect((await stage.deployAll(files)).verdict).toBe('succeeded');
});

test.concurrent('a plan notices an included file, a new app, and a folder that is none', async () => {
  const { stage, id, files, byApp, review } = repository();
  await stage.deployed(files);
  const edited = `apps: [{ name: ${id}-web, path: web, kustomize: { commonAnnotations: { a: b } } }]`;
  const plan = await review(files, {
    'teams/a/apps.yaml': edited,
    'services/mail/prod/a.yaml': yaml([configMap('mail')]),
    'services/mail/dev/a.yaml': yaml([configMap('mail')]),
    'services/typo/prd/a.yaml': yaml([configMap('typo')]),
    'notes/settings.yaml': 'a: b',
  });
  expect(byApp(plan, changesOf)).toEqual({ mail: ['create ConfigMap/mail'], web: ['update ConfigMap/web'] });
  expect(warningsOf(plan)).toEqual([
    expect.stringMatching(/^services\/typo\/prd\/a.yaml:1: the new folder services\/typo holds manifests/),
  ]);

  const based = await review(files, {
    'bases/web/kustomization.yaml': 'resources: [a.yaml]',
    'bases/web/a.yaml': yaml([configMap('based')]),
    'teams/a/web/kustomization.yaml': 'resources: [a.yaml, ../../../bases/web]',
  });
  expect([byApp(based, changesOf), based.warnings]).toEqual([{ web: ['create ConfigMap/based'] }, []]);
});

test.concurrent.each(['pilotboat.yaml', 'teams/b/apps.yaml'])(
  'a broken %s fails only the pull requests that it concerns',
  async (file) => {
    const { stage, files, review } = repository();
    await stage.deployed(files);
    const broken = { ...files, [file]: 'apps: [' };
    const errorsIn = (plan) => [plan, ...plan.apps].map(errorsOf).join('');

    expect(errorsIn(await review(files, { [file]: 'apps: [' }))).toContain(file);
    expect(errorsIn(await review(broken, { 'teams/b/db/a.yaml': yaml([configMap('db')]) }))).toContain(file);
    expect(await review(broken, { [file]: files[file] })).toEqual({ apps: [], problems: [], warnings: [] });
    const unrelated = await review(broken, { 'README.md': 'Hello' });
    expect(errorsIn(unrelated)).toBe('');
    expect(warningsOf(unrelated).join()).toContain(file);
  },
);
