import { readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../sandbox/ports.ts';
import { configMap } from '../render/support.ts';
import { pilotboat } from '../support/cli.ts';
import { kubectl, testKubeconfig } from '../support/cluster.ts';
import { folder } from '../support/files.ts';

const NO_CLUSTER = { KUBECONFIG: join(folder(), 'none') };

test('render prints objects as written, with no kubeconfig', async () => {
  const text = configMap('a', 'data:\n  mode: "0644"\n  switch: "on"\n');
  const cwd = folder({ 'app/a.yaml': text, 'app/b.yaml': configMap('b') });
  expect(await pilotboat(['render', 'app'], { cwd, env: NO_CLUSTER })).toEqual({
    status: 0,
    stdout: `${text}---\n${configMap('b')}`,
    stderr: '',
  });
});

test('render fails with paths that can be opened from where it ran, and prints nothing', async () => {
  const cwd = folder({ 'app/a.yaml': configMap('a'), 'app/b.yaml': configMap('a', '  namespace: web\n') });
  expect(await pilotboat(['render', 'app', '-n', 'web'], { cwd })).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: app\/b.yaml:1: .* also at app\/a.yaml:1/),
  });
  expect(await pilotboat(['render', 'ap'], { cwd })).toMatchObject({
    status: 1,
    stderr: 'error: ap does not exist, or has no files\n',
  });
});

test('render gives a chart the cluster, if there is one', async () => {
  const cwd = folder({
    'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0\n',
    'templates/a.yaml': configMap(
      'a',
      'data: {uid: "{{ dig "metadata" "uid" "none" (lookup "v1" "Namespace" "" "default") }}"}\n',
    ),
  });
  const uidWith = async (env) =>
    JSON.parse((await pilotboat(['render', '.', '-o', 'json'], { cwd, env })).stdout).items[0].data.uid;
  expect(await uidWith({})).toBe(
    await kubectl(['get', 'namespace', 'default', '-o', 'jsonpath={.metadata.uid}']),
  );
  expect(await uidWith(NO_CLUSTER)).toBe('none');

  const stopped = readFileSync(testKubeconfig(), 'utf8').replace(
    /(https:\/\/[\d.]+):\d+/,
    `$1:${await freePort()}`,
  );
  const KUBECONFIG = join(folder({ config: stopped }), 'config');
  expect(await pilotboat(['render', '.'], { cwd, env: { KUBECONFIG } })).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('rendering without a cluster'),
  });
  expect((await pilotboat(['render', '.', '--kubeconfig', KUBECONFIG], { cwd })).status).toBe(1);
});

test('compiled code is cached for each command, and a cache that is cut short or out of reach does no harm', async () => {
  const cwd = folder({ 'app/a.yaml': '{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }' });
  const render = (home) => pilotboat(['render', 'app'], { cwd, env: { XDG_CACHE_HOME: join(cwd, home) } });
  const first = await render('cache');
  expect(first).toMatchObject({ status: 0, stdout: expect.stringContaining('ConfigMap') });
  const file = join(cwd, 'cache/pilotboat/code/render');
  const { ino } = statSync(file);
  expect([await render('cache'), statSync(file).ino]).toEqual([first, ino]);

  truncateSync(file, 1000);
  expect([await render('cache'), await render('app/a.yaml')]).toEqual([first, first]);
  expect(statSync(file).size).toBeGreaterThan(1000);
});
