import { namespace, object } from '../support/objects.ts';
import { changesOf, Stage } from '../support/stage.ts';

const settings = (version, metadata = {}) =>
  object('v1', 'ConfigMap', 'settings', { metadata, data: { version } });

const migrate = object('batch/v1', 'Job', 'migrate', {
  metadata: { annotations: { 'argocd.argoproj.io/hook': 'PreSync' } },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'task' }] } } },
});

const ADOPT = { adopt: { managers: ['argocd'] } };

/** An app as Argo CD leaves it, with its tracking and the Job of its last hook. */
async function deployedByArgo() {
  const stage = new Stage();
  const tracking = {
    labels: { 'app.kubernetes.io/instance': 'argo-name' },
    annotations: { 'argocd.argoproj.io/tracking-id': 'argo-name:/ConfigMap:settings' },
  };
  await stage.kubectl('apply -f -', [namespace(stage.name)]);
  await stage.kubectl('apply --field-manager=argocd-controller -f -', [settings('1', tracking), migrate]);
  const hookUid = () => stage.kubectl('get job migrate -o jsonpath={.metadata.uid}');
  return { stage, hookUid, first: await hookUid() };
}

test('an adoption that changes only the owner runs no hook, and the next change replaces the old Job', async () => {
  const { stage, hookUid, first } = await deployedByArgo();
  const labels = { 'app.kubernetes.io/instance': 'shop' };
  const source = [settings('1', { labels }), migrate];
  expect((await stage.plan(source, ADOPT)).hooks).toEqual([]);
  expect(changesOf(await stage.deployed(source, ADOPT))).toEqual(['adopt ConfigMap/settings']);
  expect(changesOf(await stage.deployed(source))).toEqual([]);
  expect(await hookUid()).toBe(first);

  const { notes } = await stage.deployed([settings('2', { labels }), migrate]);
  expect(notes.join()).toContain('Ran the pre hook');
  expect(await hookUid()).not.toBe(first);
});

test.each([
  ['a value', [settings('2')]],
  ['a label', [settings('1', { labels: { 'helm.sh/chart': 'shop-2' } })]],
  ['which objects there are', [settings('1'), object('v1', 'ConfigMap', 'new')]],
])('an adoption that also changes %s runs the hooks', async (_, objects) => {
  const { stage } = await deployedByArgo();
  const { hooks } = await stage.plan([...objects, migrate], ADOPT);
  expect(hooks).toMatchObject([{ phase: 'pre', object: { name: 'migrate' } }]);
});

test.each([
  ['the helm command', {}, 1],
  ['Flux', { 'helm.toolkit.fluxcd.io/name': 'shop' }, 0],
])(
  'adopting an unchanged Helm release of %s runs hooks only as that tool would',
  async (_, labels, count) => {
    const stage = new Stage();
    const metadata = { labels, annotations: { 'meta.helm.sh/release-name': 'shop' } };
    await stage.kubectl('apply -f -', [namespace(stage.name)]);
    await stage.kubectl('apply --server-side --field-manager=helm -f -', [settings('1', metadata)]);
    expect((await stage.plan([settings('1'), migrate], { adopt: {} })).hooks).toHaveLength(count);
  },
);
