import { widgetCrd } from '../support/objects.ts';
import { changesOf, Stage } from '../support/stage.ts';

function chartWith(group, shortNames?) {
  const crd = widgetCrd(group);
  crd.spec.names.shortNames = shortNames;
  const hook = 'metadata: {name: seeded, annotations: {helm.sh/hook: pre-install}}';
  return {
    'Chart.yaml': 'apiVersion: v2\nname: demo\nversion: 1.0.0\n',
    'crds/widget.yaml': crd,
    'templates/a.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n---\napiVersion: v1\nkind: ConfigMap\n${hook}\n`,
  };
}

test("a second app uses the first one's CRD, says if its own differs, and succeeds it", async () => {
  const [first, second] = [new Stage(), new Stage()];
  const shortNames = async () =>
    (await first.get('CustomResourceDefinition', `widgets.${first.group}`, '')).spec.names.shortNames;
  await first.deployed(chartWith(first.group));
  const same = await second.deployed(chartWith(first.group));
  expect(same.warnings).toEqual([]);
  expect(await second.get('ConfigMap', 'seeded')).toBeDefined();
  expect(changesOf(await second.plan())).toEqual([]);

  const other = await second.deployed(chartWith(first.group, ['one']));
  expect(other.warnings.map(({ cause }) => cause)).toEqual([
    `the chart uses the CRD that the app ${first.name} installed, and its own copy differs`,
  ]);
  expect(await shortNames()).toBeUndefined();

  await first.delete();
  await second.deployed(chartWith(first.group, ['two']));
  expect(await shortNames()).toEqual(['two']);
});

test('apps that create one CRD at the same moment all deploy, and one owns it', async () => {
  const stages = [new Stage(), new Stage(), new Stage()];
  await Promise.all(stages.map((stage) => stage.deployed(chartWith(stages[0].group))));
  const records = await Promise.all(stages.map((stage) => stage.record()));
  const owned = records.flatMap(({ objects }) =>
    objects.filter(({ kind }) => kind === 'CustomResourceDefinition'),
  );
  expect(owned).toHaveLength(1);
});
