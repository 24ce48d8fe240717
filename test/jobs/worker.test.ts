// Jobs with their clients passed in: a real cluster, and no AWS or git host.
import { settingsSchema } from '../../shared/config/settings.ts';
import { TryAgainLater } from '../../shared/core/service-errors.ts';
import { workOn } from '../../shared/jobs/worker.ts';
import { branchProvider } from '../../shared/providers/source-provider.ts';
import { sourceOf } from '../render/support.ts';
import { kubectl, testCluster, uniqueName } from '../support/cluster.ts';

function installation(repository) {
  const name = uniqueName('job');
  const settings = settingsSchema.parse({
    clusters: { prod: { kubeconfigSecret: 'prod' } },
    targets: [{ name, github: { repo: 'acme/deploy' }, cluster: 'prod', namespaces: [name] }],
  });
  const [reports, hidden] = [[], []];
  const host = {
    repository: async () => ({
      head: async () => 'a'.repeat(40),
      files: () => sourceOf({ 'a.yaml': '{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }' }),
      isPublic: async () => false,
      writeCheck: async (check, report) => (reports.push(report), check),
      recordDeployment: async () => undefined,
      ...repository,
    }),
  };
  const ignore = () => undefined;
  const clients = {
    queue: { hide: async (_, seconds) => void hidden.push(seconds) },
    cluster: async () => testCluster(),
    gitHost: () => host,
    source: (target) => branchProvider(host, target.github, ''),
    renderAccess: () => ({ hosts: [] }),
    emit: ignore,
    logFor: () => ({ info: ignore, warn: ignore, error: ignore, appendPersistentKeys: ignore }),
  };
  const invocation = { settings, clients, signal: new AbortController().signal, timeLeftMs: () => 900_000 };
  const body = JSON.stringify({ kind: 'deploy', target: name, delivery: 'd' });
  const deliver = () => workOn({ body, attributes: { ApproximateReceiveCount: '1' } }, invocation);
  return { name, reports, hidden, deliver };
}

test('a deploy job applies the head and reports, and its repeat does nothing', async () => {
  const { name, reports, deliver } = installation({});
  expect(await deliver()).toBe(true);
  expect(await kubectl(['-n', name, 'get', 'configmap', 'a', '-o', 'name'])).toContain('configmap/a');
  expect(await deliver()).toBe(true);
  expect(reports.map(({ conclusion }) => conclusion)).toEqual([undefined, 'success']);
});

test('a host that says to try again later gets the job back after the time that it named', async () => {
  const { reports, hidden, deliver } = installation({
    head: () => Promise.reject(new TryAgainLater('rate limit', 90_000)),
  });
  expect(await deliver()).toBe(false);
  expect([hidden.at(-1), reports]).toEqual([90, []]);
});
