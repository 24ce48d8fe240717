import { eventually } from '../support/eventually.ts';
import { annotated, asHook, configMap, inWave, object, widget, widgetCrd } from '../support/objects.ts';
import { changesOf, errorsOf, Stage } from '../support/stage.ts';

const skipsDryRun = (manifest) =>
  annotated(manifest, { 'argocd.argoproj.io/sync-options': 'SkipDryRunOnMissingResource=true' });

test.each([
  ['a later wave', 'Cluster', (one) => inWave(one, 1)],
  ['SkipDryRunOnMissingResource', 'Namespaced', skipsDryRun],
  ['a post hook', 'Cluster', (one) => asHook(one, 'post')],
])('a kind that a controller makes is accepted with %s', async (_, scope, late) => {
  const stage = new Stage();
  const crd = widgetCrd(stage.group);
  crd.spec.scope = scope;
  expect((await stage.plan([configMap('template'), late(widget(stage.group, 'w'))])).refusals).toEqual([]);
  const controller = async () => {
    await eventually(async () => expect(await stage.get('ConfigMap', 'template')).toBeDefined());
    await stage.kubectl('apply -f -', [crd]);
  };
  await Promise.all([stage.deployed(), controller()]);

  const recorded = (await stage.record()).objects.filter(({ kind }) => kind === 'Widget');
  expect(recorded.map(({ namespace }) => namespace)).toEqual([scope === 'Cluster' ? undefined : stage.name]);
  const again = await stage.plan();
  expect([changesOf(again), again.hooks]).toEqual([[], []]);
  expect(await stage.kubectl(`get widgets.${stage.group} -o name`)).toContain('/w');
});

test('a kind that never comes fails at its turn, and one that cannot come is refused at once', async () => {
  const stage = new Stage();
  const never = await stage.deploy([configMap('a'), inWave(widget(stage.group, 'w'), 1)], {
    timeoutMs: 1500,
  });
  expect(errorsOf(never)).toContain('its turn came, and the cluster still does not serve Widget');
  for (const early of [widget(stage.group, 'w'), inWave(object('apps/v1', 'Deploymnet', 'd'), 1)])
    expect(errorsOf(await stage.plan([configMap('a'), early]))).toContain('the cluster does not serve');
});
