import { annotated, claim, configMap, deployment, job, secret } from '../support/objects.ts';
import { changesOf, errorsOf, pushing, Stage } from '../support/stage.ts';

const hook = (manifest, events, more = {}) => annotated(manifest, { 'helm.sh/hook': events, ...more });
const tidy = { 'helm.sh/hook-delete-policy': 'hook-succeeded' };
const password = (value) => hook(secret('db', { password: value }), 'pre-install');
const passwordIn = async (stage) => atob((await stage.get('Secret', 'db')).data.password);
const ran = ({ notes }) => notes.flatMap((note) => /^Ran the \w+ hook .*\/(.*)\.$/.exec(note)?.[1] ?? []);

/** A source whose apps are given as `{ suffix: manifests }`. An app with no manifests is to be deleted. */
const source = (stage, apps) => ({
  'pilotboat.yaml': {
    apps: Object.entries(apps).map(([path, manifests]) => ({
      name: `${stage.name}-${path}`,
      namespace: stage.name,
      ...(manifests ? { path } : { delete: true }),
    })),
  },
  ...Object.fromEntries(
    Object.entries(apps).flatMap(([path, manifests]) => (manifests ? [[`${path}/app.yaml`, manifests]] : [])),
  ),
});

test.concurrent('the fix for an unhealthy first release runs only the hooks that are still due', async () => {
  const stage = new Stage();
  const hooks = (value) => [
    password(value),
    hook(job('seed'), 'pre-install', tidy),
    hook(job('migrate'), 'pre-install,pre-upgrade'),
    hook(job('welcome'), 'post-install'),
  ];
  const first = await stage.deploy([...hooks('first-one'), job('web', { image: 'example/crash' })]);
  expect(ran(first)).toEqual(['db', 'migrate', 'seed', 'welcome']);

  const plan = await stage.plan([...hooks('second-one'), deployment('web')]);
  expect(plan.hooks.map(({ object }) => object.name)).toEqual(['migrate']);
  expect(ran(await stage.deployed())).toEqual(['migrate']);
  expect(await passwordIn(stage)).toBe('first-one');
});

test.concurrent('a failed install Job runs again with its mended script, and the same password', async () => {
  const stage = new Stage();
  const version = (text, image) => [
    password(`${text}-password`),
    hook(configMap('script', { text }), 'pre-install'),
    hook(job('seed', { image }), 'pre-install'),
    configMap('c'),
  ];
  expect((await stage.deploy(version('broken', 'example/crash'))).outcome).toBe('failed');
  expect(ran(await stage.deployed(version('mended', 'example/job:1')))).toEqual(['script', 'seed']);
  expect(await passwordIn(stage)).toBe('broken-password');
});

test.concurrent('an install hook that finishes after its release was superseded has succeeded', async () => {
  const stage = pushing();
  const version = (n) => [configMap('c', { n }), hook(job('seed', { delay: '2s' }), 'pre-install')];
  const pause = new AbortController();
  const session = { pause: pause.signal, onProgress: ({ step }) => step === 'hook' && pause.abort() };
  expect((await stage.deploy(version('1'), { session })).outcome).toBe('pending');
  const uid = await stage.uid('Job', 'seed');
  await stage.deployed(version('2'));
  expect(await stage.uid('Job', 'seed')).toBe(uid);
});

test.concurrent.each([
  ['dropped', {}],
  ['deleted', { old: undefined }],
])('a renamed app runs no install hook again, when the old one is %s', async (_name, old) => {
  const stage = pushing();
  const objects = (name) => [
    password(`${name}-password`),
    hook(job(`${name}-seed`), 'post-install', tidy),
    deployment('web'),
  ];
  await stage.deployed(source(stage, { old: objects('old') }));
  expect(ran(await stage.deployed(source(stage, { new: objects('new'), ...old })))).toEqual([]);

  await stage.delete({ app: `${stage.name}-old` });
  expect(await passwordIn(stage)).toBe('old-password');
});

test.concurrent('a handover brings the hooks that have run, and a new hook still runs', async () => {
  const stage = pushing();
  const moved = [hook(job('seed'), 'pre-install', tidy), deployment('web')];
  await stage.deployed(source(stage, { a: [...moved, configMap('a')] }));
  const b = [...moved, hook(job('own'), 'pre-install')];
  expect(ran(await stage.deployed(source(stage, { b, a: [configMap('a')] })))).toEqual(['own']);
});

test.concurrent('a renamed app whose workloads are all new is installed', async () => {
  const stage = pushing();
  const objects = (name) => [hook(job(`${name}-seed`), 'pre-install'), deployment(name), configMap('fixed')];
  await stage.deployed(source(stage, { old: objects('old') }));
  expect(ran(await stage.deployed(source(stage, { new: objects('new') })))).toEqual(['new-seed']);
});

test.concurrent('an app that is deleted and deployed again is installed again', async () => {
  const stage = new Stage();
  await stage.deployed([hook(job('seed'), 'pre-install'), configMap('c')]);
  await stage.delete();
  expect(ran(await stage.deployed())).toEqual(['seed']);
});

test.concurrent('a hook that is no longer rendered is pruned only if it is annotated', async () => {
  const stage = new Stage();
  await stage.deployed([configMap('c'), hook(configMap('made'), 'pre-install')]);
  expect(changesOf(await stage.deployed([configMap('c')]))).toEqual(['keep ConfigMap/made']);
  await stage.kubectl('annotate configmap made pilotboat.dev/prune=true');
  expect(changesOf(await stage.deployed([configMap('c')]))).toContain('prune ConfigMap/made');
});

test.concurrent(
  'a hook whose last Job cannot be deleted fails, and does not pass for having run',
  async () => {
    const stage = new Stage();
    const version = (n) => [configMap('c', { n }), hook(job('dump'), 'pre-install,pre-upgrade')];
    await stage.deployed(version('1'));
    const owner = { apiVersion: 'batch/v1', kind: 'Job', name: 'dump', uid: await stage.uid('Job', 'dump') };
    await stage.kubectl('create -f -', [
      { ...claim('dump'), metadata: { name: 'dump', ownerReferences: [owner] } },
    ]);
    expect(errorsOf(await stage.deploy(version('2')))).toMatch(/cannot run again.*holds data/);
  },
);
