import { eventually } from '../support/eventually.ts';
import { configMap, widget, widgetCrd } from '../support/objects.ts';
import { changesOf, errorsOf, Stage } from '../support/stage.ts';

const specOf = (properties, more = {}) => ({
  openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties, ...more } } },
});
const servedVersions = async (stage) =>
  (await stage.connect().cluster.discover())
    .all()
    .filter(({ group }) => group === stage.group)
    .map(({ version }) => version)
    .sort();
const serves = (stage, versions) =>
  eventually(async () => expect(await servedVersions(stage)).toEqual(versions));
const managedVersions = async (stage) => [
  ...new Set((await stage.get('Widget', 'w')).metadata.managedFields.map(({ apiVersion }) => apiVersion)),
];
const unserved = (crd) => ({
  ...crd,
  spec: { ...crd.spec, versions: crd.spec.versions.map((version) => ({ ...version, served: false })) },
});

test.concurrent(
  'an object moves to a version with a new default, and a plan shows what would be refused',
  async () => {
    const stage = new Stage();
    const crd = widgetCrd(stage.group, ['v2', 'v1']);
    const size = {
      type: 'integer',
      'x-kubernetes-validations': [{ rule: 'self >= oldSelf', message: 'only grows' }],
    };
    crd.spec.versions[0].schema = specOf({ size, mode: { type: 'string', default: 'deny' } });
    crd.spec.versions[1].schema = specOf({ size });
    const at = (version, spec) => [crd, widget(stage.group, 'w', { spec }, version)];
    await stage.deployed(at('v1', { size: 2 }));
    await stage.patch('Widget', 'w', { metadata: { labels: { a: 'b' } } }, 'operator');

    expect(errorsOf(await stage.plan(at('v2', { size: 1 })))).toContain('only grows');
    await stage.deployed(at('v2', { size: 2 }));
    await stage.deployed(at('v2', { size: 3, mode: 'audit' }));
    expect((await stage.get('Widget', 'w')).spec).toEqual({ size: 3, mode: 'audit' });
  },
);

test.concurrent.each(['an earlier deploy', 'the same deploy'])(
  "another manager's entry moves off a version that was dropped in %s",
  async (when) => {
    const stage = new Stage();
    const sized = (size, version = 'v1') => widget(stage.group, 'w', { spec: { size } }, version);
    await stage.deployed([widgetCrd(stage.group, ['v1', 'v1alpha1']), sized(1, 'v1alpha1')]);
    await stage.kubectl('apply --server-side --field-manager operator -f -', [
      widget(stage.group, 'w', { spec: { theirs: true } }, 'v1alpha1'),
    ]);
    await stage.deployed([widgetCrd(stage.group, ['v1', 'v1alpha1']), sized(1)]);
    if (when === 'an earlier deploy') {
      await stage.deployed([widgetCrd(stage.group), sized(1)]);
      await serves(stage, ['v1']);
      expect(changesOf(await stage.deployed())).toEqual([]);
      expect(await managedVersions(stage)).toEqual([`${stage.group}/v1`]);
    }
    await stage.deployed([widgetCrd(stage.group), sized(2)]);
    await serves(stage, ['v1']);
    await stage.deployed([widgetCrd(stage.group), sized(3)]);

    expect((await stage.get('Widget', 'w')).spec).toEqual({ size: 3, theirs: true });
    expect(await managedVersions(stage)).toEqual([`${stage.group}/v1`]);
  },
);

test.concurrent('an object is updated, not created, at a version that the same deploy adds', async () => {
  const stage = new Stage();
  await stage.deployed([widgetCrd(stage.group), widget(stage.group, 'w')]);
  const uid = await stage.uid('Widget', 'w');
  const plan = await stage.plan([
    widgetCrd(stage.group, ['v1', 'v2']),
    widget(stage.group, 'w', { spec: { size: 2 } }, 'v2'),
  ]);

  expect(changesOf(plan)).toContain('update Widget/w');
  expect(plan.warnings).toMatchObject([{ cause: expect.stringContaining('could not be checked') }]);
  await stage.deployed();
  expect(await stage.get('Widget', 'w')).toMatchObject({ metadata: { uid }, spec: { size: 2 } });
});

test.concurrent("a plan refuses an object at a version that the app's CRD stops serving", async () => {
  const stage = new Stage();
  await stage.deployed([widgetCrd(stage.group, ['v1', 'v2']), widget(stage.group, 'w', {}, 'v2')]);

  const plan = await stage.plan([widgetCrd(stage.group), widget(stage.group, 'w', {}, 'v2')]);
  expect(errorsOf(plan)).toContain("the app's own CRD does not serve Widget");
});

test.concurrent('an object whose CRD serves no version is not gone, and is pruned once it does', async () => {
  const stage = new Stage();
  const crd = widgetCrd(stage.group);
  await stage.deployed([crd, widget(stage.group, 'w')]);
  expect(changesOf(await stage.deployed([unserved(crd)]))).toContain('keep Widget/w');
  await serves(stage, []);
  expect(changesOf(await stage.deployed())).toEqual(['keep Widget/w']);

  await stage.deployed([crd]);
  await serves(stage, ['v1']);
  await stage.deployed();
  expect(await stage.list('Widget')).toEqual([]);
});

test.concurrent('an object survives a deploy that serves its CRD again and still renders it', async () => {
  const stage = new Stage();
  const crd = widgetCrd(stage.group);
  await stage.deployed([crd, widget(stage.group, 'w')]);
  const uid = await stage.uid('Widget', 'w');
  await stage.deployed([unserved(crd)]);
  await serves(stage, []);
  await stage.deployed([crd, widget(stage.group, 'w', { spec: { size: 2 } })]);

  expect(await stage.get('Widget', 'w')).toMatchObject({ metadata: { uid }, spec: { size: 2 } });
});

test.concurrent('drift does not call an object missing while its CRD serves no version', async () => {
  const stage = new Stage();
  await stage.kubectl('apply -f -', [widgetCrd(stage.group)]);
  await serves(stage, ['v1']);
  await stage.deployed([configMap('c'), widget(stage.group, 'w')]);
  await stage.kubectl('apply -f -', [unserved(widgetCrd(stage.group))]);
  await serves(stage, []);

  const drift = await stage.drift();
  expect(drift.objects).toEqual([]);
  expect(errorsOf(drift)).toContain('serves no version');
});
