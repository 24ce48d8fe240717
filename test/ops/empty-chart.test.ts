import { changesOf, errorsOf, Stage } from '../support/stage.ts';

const chart = (enabled) => ({
  'Chart.yaml': 'apiVersion: v2\nname: extras\nversion: 1.0.0\n',
  'values.yaml': `enabled: ${enabled}\n`,
  'templates/a.yaml':
    '{{ if .Values.enabled }}\napiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n{{ end }}\n',
});

test('a chart that renders nothing deploys, unless that would empty a running app', async () => {
  const stage = new Stage();
  const empty = await stage.deploy(chart(false));
  expect(empty).toMatchObject({ outcome: 'healthy', release: 1, changes: [] });
  expect(empty.warnings).toMatchObject([{ cause: expect.stringContaining('renders no object') }]);
  expect(await stage.deploy()).toMatchObject({ outcome: 'healthy', release: 1, changes: [] });

  expect(changesOf(await stage.deploy(chart(true)))).toContain('create ConfigMap/a');
  const emptied = await stage.deploy(chart(false));
  expect(emptied).toMatchObject({ outcome: 'failed', changes: [] });
  expect(errorsOf(emptied)).toContain('renders no objects, so nothing was changed or pruned');
});
