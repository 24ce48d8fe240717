import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../sandbox/paths.ts';
import { folder } from '../support/files.ts';
import { run } from '../support/run.ts';
import { wouldDial, wouldFetch } from './chart.ts';
import { changesBetween, describe as describeDifference, differencesAfter } from './differences.ts';
import { INTENDED } from './intended.ts';
import { describeRenders } from './random.ts';

const compare = (...args) =>
  run(process.execPath, [join(ROOT, 'test/compare/main.ts'), join(ROOT, 'test/compare/fixtures'), ...args], {
    env: { JEST_WORKER_ID: undefined },
  });

test('charts that deploy as with Helm pass, and each difference in one that does not is reported', async () => {
  const state = folder();
  const { status, stdout, stderr } = await compare('--state', state, '--jobs', '1');
  const lines = (stdout + stderr).trim().split('\n');

  expect(lines.filter((line) => !line.startsWith('Intended'))).toEqual([
    'different: different/annotated',
    '  install: ConfigMap ns-annotated/skipped: only Helm has it',
    '  upgrade: ConfigMap ns-annotated/skipped: only Helm has it',
    '  upgrade: Deployment.apps ns-annotated/web: metadata.generation: Helm has 2, Pilotboat has 1 (as before)',
    '  upgrade: Deployment.apps ns-annotated/web: spec.replicas: Helm has 1, Pilotboat has 3 (as before)',
    '  delete: ConfigMap ns-annotated/kept: only Pilotboat has it',
    'same: same/web',
    'same: same/database',
    '2 same, 1 different, 0 left out',
  ]);
  expect(status).toBe(1);
  // The list has no entry that these charts do not need.
  for (const { name } of INTENDED) expect(stdout).toContain(`of the charts: ${name}\n`);

  const again = await compare('--state', state, '--failed', '--only', '^same/');
  expect(again).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('same/web (from an earlier run)'),
  });
}, 300_000);

describe('what counts as a difference', () => {
  const object = (kind, rest = {}, metadata = {}) => ({
    apiVersion: 'v1',
    kind,
    metadata: { name: 'a', uid: '1', ...metadata },
    ...rest,
  });
  const snapshot = (...objects) => ({ objects, ran: [] });
  /** Each side is the object after the install and after the upgrade. */
  const afterUpgrade = (helm, pilotboat, renders = [helm[0], helm[0]]) => {
    const [theirs, ours] = [helm, pilotboat].map(([one, two]) => ({
      install: snapshot(one),
      upgrade: snapshot(two),
    }));
    return differencesAfter('upgrade', theirs, ours, describeRenders([renders[0]], [renders[1]]))
      .filter((difference) => !INTENDED.some(({ covers }) => covers(difference)))
      .map(describeDifference);
  };

  test('a random value may differ, but not be missing, nor change where Helm keeps it', () => {
    const [a, b, c, none] = ['a', 'b', 'c', undefined].map((key) => object('Secret', { data: { key } }));
    expect(afterUpgrade([a, a], [b, b], [a, c])).toEqual([]);
    expect(afterUpgrade([a, a], [b, c], [a, c])).toEqual([
      'upgrade: Secret a: data.key: Helm has a value (as before), Pilotboat has a value',
    ]);
    expect(afterUpgrade([a, a], [none, none], [a, c])).toHaveLength(1);
    expect(afterUpgrade([a, a], [b, b], [a, a])).toHaveLength(1);
  });

  test('an object may not be created anew where Helm keeps it', () => {
    const [a, b, c] = ['1', '2', '3'].map((uid) => object('ConfigMap', {}, { uid }));
    expect(afterUpgrade([a, a], [b, b])).toEqual([]);
    expect(afterUpgrade([a, a], [b, c])).toEqual([expect.stringContaining('metadata.uid')]);
  });

  test('an address may differ only if the chart does not set it', () => {
    const [a, b, unset] = ['10.96.0.8', '10.96.0.9', ''].map((clusterIP) =>
      object('Service', { spec: { clusterIP } }),
    );
    expect(afterUpgrade([a, a], [b, b], [unset, unset])).toEqual([]);
    expect(afterUpgrade([a, a], [b, b])).toEqual([expect.stringContaining('spec.clusterIP')]);
  });

  test('a second apply may not change, replace or run anything', () => {
    const before = snapshot(object('ConfigMap', { data: { key: 'a' } }));
    const after = {
      objects: [object('ConfigMap', { data: { key: 'b' } }, { uid: '2' })],
      ran: [object('Pod')],
    };
    expect(changesBetween(before, before)).toEqual([]);
    expect(changesBetween(before, after)).toEqual([
      'ConfigMap a: metadata.uid changed',
      'ConfigMap a: data.key changed',
      'Pod a (ran and was deleted): created',
    ]);
  });
});

test('a chart that would make a program call another host is left out', () => {
  const why = (files) =>
    wouldFetch(folder({ 'Chart.yaml': '{ name: a, dependencies: [{ name: b }] }', ...files }), folder());
  const vendored = { 'charts/b/Chart.yaml': 'name: b' };
  const schema = ($ref) => ({
    ...vendored,
    'charts/b/values.schema.json': JSON.stringify({ items: { $ref } }),
  });
  expect(why({})).toBe('its dependency b is not under charts/');
  expect(why(schema('#/$defs/a'))).toBeUndefined();
  expect(why(schema('https://example.com/a.json'))).toBe(
    'its values schema refers to https://example.com/a.json',
  );

  const webhook = (clientConfig) => ({ webhooks: [{ clientConfig }] });
  const inCluster = webhook({ service: { name: 'a' } });
  expect(wouldDial([inCluster])).toBeUndefined();
  expect(wouldDial([webhook({ url: 'https://example.com' })])).toBe('a webhook calls https://example.com');
  expect(wouldDial([inCluster, { kind: 'Service', spec: { externalName: 'example.com' } }])).toMatch(
    'own addresses',
  );
});

test('the manual lists the intended differences, each with its reason', () => {
  const section = readFileSync(join(ROOT, 'docs/testing.md'), 'utf8')
    .split(/^#+ /m)
    .find((text) => text.startsWith('Intended differences'));
  const rows = section
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .slice(2);
  expect(
    rows.map((row) =>
      row
        .split('|')
        .slice(1, 3)
        .map((cell) => cell.trim()),
    ),
  ).toEqual(INTENDED.map(({ name, reason }) => [name, reason]));
});
