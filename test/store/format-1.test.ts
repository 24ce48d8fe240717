// An upgrade from 0.1.0: today's code, on a cluster as that release left it. The tests run in order.
import { readState, writeState } from '../../shared/release/state.ts';
import { RecordFile } from '../../shared/release/records.ts';
import { readRelease } from '../../shared/release/releases.ts';
import { pilotboat } from '../support/cli.ts';
import { startOwnCluster, testCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { folder } from '../support/files.ts';
import { startSandbox } from '../support/sandbox.ts';
import { contentOf, load, readFixture } from './fixture.ts';

const SYSTEM = 'pilotboat-system';
const { stored, live, sources } = readFixture('format-1');
const storedAs = (prefix) =>
  stored
    .filter(({ metadata }) => metadata.name.startsWith(prefix))
    .map((object) => [object.metadata.name.slice(prefix.length), contentOf(object)]);
const records = Object.fromEntries(storedAs('app.'));

let kubeconfig, system;
beforeAll(async () => {
  const cluster = await startOwnCluster();
  ({ kubeconfig } = cluster);
  system = testCluster(kubeconfig);
  await load(cluster, [...live, ...stored]);
});

const get = (namespace, plural, name, root = '/api/v1') =>
  system.request({ path: `${root}/namespaces/${namespace}/${plural}/${name}` });
const contentNow = async (name) => contentOf(await get(SYSTEM, 'configmaps', name));
const valueOf = async (app, name = 'settings') => (await get(app, 'configmaps', name)).data.v;
const uidBefore = (namespace, name) =>
  live.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name).metadata.uid;

const cli = (...args) => pilotboat(args, { env: { KUBECONFIG: kubeconfig } });
async function json(args, status = 0) {
  const ran = await cli(...args, '-o', 'json');
  expect(ran).toMatchObject({ status });
  return JSON.parse(ran.stdout);
}
const sourceOf = (name, changes = {}) => folder({ '.git/HEAD': '', ...sources[name], ...changes });
const apply = async (app, changes = {}) =>
  (await json(['apply', sourceOf(app, changes), '--app', app])).apps[0];
const settings = (v) => ({
  'app.yaml': JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { v } }),
});

// The deadlines in the fixture have passed, so what was starting then has to be ready now.
beforeAll(() =>
  Promise.all(
    ['healthy', 'applied', 'waiting', 'killed', 'rebuilding', 'unfinished'].map((app) =>
      eventually(async () => {
        expect((await get(app, 'deployments', 'web', '/apis/apps/v1')).status.availableReplicas).toBe(1);
      }, 90_000),
    ),
  ),
);

describe('reading', () => {
  test.each(Object.keys(records))('every field of the record of %s survives a write', async (app) => {
    const file = new RecordFile(system, app);
    const record = await file.read();
    await file.remove();
    await file.write(record);
    expect(await contentNow(`app.${app}`)).toMatchObject(records[app]);
  });

  test.each(storedAs('state.'))('every field of the state %s survives a write', async (name, content) => {
    await writeState(system, name, await readState(system, name));
    expect({ content: await contentNow(`state.${name}`) }).toMatchObject({ content });
  });

  test('every release opens whole', async () => {
    const releases = Object.fromEntries(storedAs('release.'));
    const opened = {};
    for (const [app, record] of Object.entries(records)) {
      for (const summary of record.releases)
        opened[`${app}.${summary.number}.0`] = await readRelease(system, app, summary);
    }
    expect(opened).toMatchObject(releases);
  });
});
