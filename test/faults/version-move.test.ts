import { widget } from '../support/objects.ts';
import { Stage } from '../support/stage.ts';
import { crdAt } from './safety/source.ts';

test('one deploy adds a CRD version, stops serving the old one, and moves its object', async () => {
  const stage = new Stage();
  const { group } = stage;
  await stage.deployed([crdAt(group, 0), widget(group, 'w')]);
  const uid = await stage.uid('Widget', 'w');
  await stage.deployed([crdAt(group, 2), widget(group, 'w', { spec: { size: 2 } }, 'v2')]);
  expect(await stage.get('Widget', 'w')).toMatchObject({ metadata: { uid }, spec: { size: 2 } });
});
