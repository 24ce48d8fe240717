import { setTimeout as sleep } from 'node:timers/promises';
import { lastWriteDuringDeletion } from '../../../shared/ops/cleanup/life.ts';
import { protection } from '../../../shared/ops/cleanup/protected.ts';
import { testCluster, uniqueName } from '../../support/cluster.ts';
import { crd, FINALIZER, held, keptIn, namespace, ownWorld, textOf, widget } from './world.ts';

const world = ownWorld({ controllers: false });
let ns;
beforeEach(() => world.make(namespace((ns = uniqueName('app')))));

const sweep = (settings = {}, request = {}) =>
  world.sweep(
    { all: true, ...settings },
    { targets: [{ name: 't', scope: { namespaces: [ns] }, cluster: world.cluster }], ...request },
  );

test('a finalizer stays for 24 hours after a controller wrote during the deletion, even if it is listed', async () => {
  await world.make(crd('life.example.com'));
  const live = await world.stick(widget('life.example.com', ns, 'a'));
  await sleep(1000);
  await world.cluster.request({
    method: 'PATCH',
    path: `/apis/life.example.com/v1/namespaces/${ns}/widgets/a`,
    query: { fieldManager: 'its-controller' },
    headers: { 'content-type': 'application/merge-patch+json' },
    body: { status: { state: 'taking the last snapshot' } },
  });
  await sweep();
  const result = await sweep({ finalizers: ['*'] });
  expect(keptIn(result, live)).toEqual(['sign-of-life']);
  expect(textOf(result)).toContain('its-controller wrote to the object');
  expect(textOf(result)).not.toContain('is gone');

  const after = (hours) => {
    const system = testCluster(world.kubeconfig);
    system.now = () => Date.now() + hours * 3_600_000;
    return sweep({}, { system, dryRun: true });
  };
  expect(keptIn(await after(23.9), live)).toEqual(['sign-of-life']);
  expect(keptIn(await after(24.1), live)).toEqual(['dry-run']);
});

test.each([['kro.run/finalizer'], ['resources-finalizer.argocd.argoproj.io/background']])(
  '%s stays on EKS, and only there',
  async (finalizer) => {
    const live = await world.stick(held(ns, 'a', [finalizer, FINALIZER]));
    const system = testCluster(world.kubeconfig);
    const request = system.request.bind(system);
    system.request = async (call) =>
      call.path === '/version' ? { gitVersion: 'v1.33.1-eks-595af52' } : request(call);
    const kept = async (more) => keptIn(await sweep({}, { dryRun: true, ...more }), live).sort();
    expect(await kept({ system })).toEqual(['first-sighting', 'sign-of-life']);
    expect(await kept({ eks: true })).toEqual(['first-sighting', 'sign-of-life']);
    expect(await kept({})).toEqual(['first-sighting', 'first-sighting']);
  },
);

test.each([
  ['a later write by a controller', { manager: 'operator' }, 1, true],
  ['a status within the second of the deletion', { manager: 'operator', subresource: 'status' }, 0, true],
  ['a status that a script wrote', { manager: 'kubectl-patch', subresource: 'status' }, 1, true],
  ['an earlier status', { manager: 'operator', subresource: 'status' }, -1, false],
  ["a person's annotation", { manager: 'kubectl-annotate' }, 1, false],
  ['our own write', { manager: 'pilotboat' }, 1, false],
  ["Kubernetes' own report", { manager: 'kube-controller-manager', subresource: 'status' }, 1, false],
])('%s', (_, entry, seconds, counts) => {
  const at = (offset) => `2026-01-01T00:00:${30 + offset}Z`;
  const metadata = { name: 'a', deletionTimestamp: at(0), managedFields: [{ ...entry, time: at(seconds) }] };
  expect(lastWriteDuringDeletion(metadata) !== undefined).toBe(counts);
});

test.each([
  ['', 'PersistentVolumeClaim', 'storage'],
  ['postgresql.cnpg.io', 'Cluster', 'a database'],
  ['velero.io', 'Backup', 'a backup'],
  ['sql.cnrm.cloud.google.com', 'SQLInstance', 'a cloud resource'],
])('every finalizer of a %s %s is protected', (group, kind, asset) => {
  expect(protection({ group, kind, name: 'a' }, FINALIZER)).toBe(`it guards ${asset}`);
});
