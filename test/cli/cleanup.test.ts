import { readRecord } from '../../shared/store/record-file.ts';
import {
  account,
  binding,
  crd,
  FINALIZER,
  object,
  ownWorld,
  role,
  widget,
  workload,
} from '../ops/cleanup/world.ts';
import { pilotboat } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { folder, writeFiles } from '../support/files.ts';

const world = ownWorld();
const run = (...args) => pilotboat(args, { env: { KUBECONFIG: world.kubeconfig } });
const cleanup = (...args) => run('cleanup', '--grace', '0', ...args);
const yaml = (...bodies) => bodies.map((body) => JSON.stringify(body)).join('\n---\n');

async function apply(app, dir, files) {
  writeFiles(dir, files);
  const { status, stderr } = await run('apply', dir, '--app', app, '-n', app, '--no-wait');
  expect({ status, stderr: status === 0 ? '' : stderr }).toEqual({ status: 0, stderr: '' });
}

test('a clean cluster exits 0', async () => {
  expect(await run('cleanup')).toEqual({ status: 0, stdout: 'Nothing is stuck.\n', stderr: '' });
});

test("a removed operator's resource goes after two sweeps, if it is ours and the operator is really gone", async () => {
  const group = 'shop.example.com';
  const dir = folder();
  const operator = (replicas) =>
    yaml(
      account('shop', 'operator'),
      role(undefined, 'operator', [{ apiGroups: [group], resources: ['*'], verbs: ['*'] }]),
      binding(
        undefined,
        'operator',
        ['ClusterRole', 'operator'],
        [{ kind: 'ServiceAccount', namespace: 'shop', name: 'operator' }],
      ),
      workload('Deployment', 'shop', 'operator', 'operator', { replicas }),
    );
  const [early, late, theirs] = ['early', 'late', 'theirs'].map((name) => widget(group, 'shop', name));
  await apply('shop', dir, {
    'crd.yaml': yaml(crd(group)),
    'operator.yaml': operator(0),
    'early.yaml': yaml(early),
    'late.yaml': yaml(late),
  });
  await world.stick(theirs);
  await world.remove(early);

  await cleanup();
  const scaled = await cleanup();
  expect(scaled.status).toBe(2);
  expect(scaled.stdout).toContain('Deployment shop/operator is scaled to zero');
  expect(scaled.stdout).toContain('kubectl scale deployment.apps/operator -n shop --replicas=1');
  expect(await world.get(early)).toBeDefined();
  expect((await run('cleanup', '--release', 'widget/early', '-n', 'shop')).status).toBe(0);

  await apply('shop', dir, { 'operator.yaml': null, 'early.yaml': null });
  await apply('shop', dir, { 'late.yaml': null });
  await eventually(async () => expect((await cleanup('--dry-run')).stdout).not.toContain('ServiceAccount'));
  await cleanup();
  expect(await world.get(late)).toBeDefined();
  const second = await cleanup();
  expect(second.stdout).toContain(`Removed the finalizer ${FINALIZER} of Widget shop/late`);
  expect(await world.get(late)).toBeUndefined();

  const [, copy] = /--copy (\S+)/.exec(second.stdout);
  expect((await run('cleanup', '--copies')).stdout).toMatch(new RegExp(`${copy} +Widget shop/late`));
  expect((await run('cleanup', '--copy', copy)).stdout).toMatch(
    /# Why: its controller is gone[^]*name: late/,
  );

  expect(second.status).toBe(2);
  expect(second.stdout).toMatch(/Widget shop\/theirs.*\n.*whose controller is gone\n.*not ours/);
  expect(await world.get(theirs)).toBeDefined();
  const all = await cleanup('--all', '-o', 'json');
  expect(JSON.parse(all.stdout)).toMatchObject({ stuck: [], released: [{ object: { name: 'theirs' } }] });
  expect(all.status).toBe(0);
});

test('a prune that was cut short is finished, within the scope, and nothing else is deleted', async () => {
  const [dangling, waiting] = ['dangling', 'waiting'].map((name) => object('v1', 'Secret', 'cut', name));
  await apply('cut', folder(), { 'app.yaml': yaml(dangling, waiting) });
  const { objects, ...record } = await readRecord(world.cluster, 'cut');
  const entries = objects.map((owned) => (owned.name === 'dangling' ? { ...owned, pruning: true } : owned));
  await world.record('cut', entries, { ...record, target: 'team' });

  const scope = { namespaces: ['elsewhere'], clusterScoped: false };
  await world.sweep({}, { targets: [{ name: 'team', scope, cluster: world.cluster }] });
  await world.sweep(
    {},
    { targets: [{ name: 'other', scope: { ...scope, namespaces: ['*'] }, cluster: world.cluster }] },
  );
  expect((await cleanup('--dry-run')).stdout).toMatch(/Would finish .* cut .*\n {2}Secret cut\/dangling/);
  expect(await world.get(dangling)).toBeDefined();

  expect(await cleanup()).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('1 leftover object deleted'),
  });
  expect(await world.get(dangling)).toBeUndefined();
  expect(await world.get(waiting)).toBeDefined();
});

test("a Secret's value is shown only when its copy is printed", async () => {
  const value = Buffer.from('marker-value').toString('base64');
  const metadata = { finalizers: [FINALIZER], annotations: { 'last-applied': value } };
  await world.stick(object('v1', 'Secret', 'default', 'key', { metadata, data: { value } }));
  const outputs = [
    await cleanup('-o', 'json'),
    await run('cleanup', '--release', 'secret/key', '-n', 'default', '-o', 'json'),
    await run('cleanup', '--copies', '-o', 'json'),
  ];
  expect(JSON.stringify(outputs)).not.toContain(value);
  const [{ copy }] = JSON.parse(outputs[1].stdout).released;
  expect((await run('cleanup', '--copy', copy)).stdout).toContain(`value: ${value}`);
});

test('a name cannot reach the terminal or the shell as anything but text', async () => {
  const live = await world.stick(
    role(undefined, "$(x) '\u001b[2J", [], { metadata: { finalizers: [FINALIZER] } }),
  );
  const { stdout } = await cleanup('--dry-run');
  await world.patch(live, { metadata: { finalizers: null } });
  expect(stdout).toContain(`--release 'clusterrole.rbac.authorization.k8s.io/$(x) '\\''\\u001b[2J'`);
  expect(stdout).not.toContain('\u001b');
});

test.concurrent.each([
  [['--grace', 'soon'], 'Give a duration'],
  [['-n', 'shop', '--all'], '-n goes with --release'],
  [['--release', 'cm/a', '--all'], 'cannot be used with'],
  [['--disregard', 'operator'], 'NAMESPACE/ACCOUNT'],
  [['--copy', 'nothing'], 'there is no saved copy named nothing'],
])('cleanup %j exits 1', async (args, message) => {
  expect(await run('cleanup', ...args)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});
