import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { parseSettings } from '../../infra/validate.ts';
import { githubApiUrl } from '../../shared/providers/aws/contract.ts';

const target = { name: 'shop', github: { repo: 'acme/deploy' }, cluster: 'prod', namespaces: ['shop'] };
const clusters = { prod: { eks: { name: 'prod' } } };

function faultsIn(settings) {
  try {
    parseSettings(settings);
    return [];
  } catch ({ message }) {
    const [head, ...lines] = message.split('\n');
    expect(head).toBe("Pilotboat's settings are wrong:");
    return lines.map((line) => line.trim());
  }
}

test('the defaults grant nothing that was not asked for', () => {
  expect(parseSettings({ clusters, targets: [{ ...target, path: './envs//prod/' }] })).toMatchObject({
    clusters: { prod: { cleanup: { every: '15m', grace: '10m', all: false, finalizers: [] } } },
    targets: [
      {
        github: { branch: 'main' },
        path: 'envs/prod',
        clusterScoped: false,
        hosts: [],
        sops: { kmsKeys: [] },
        drift: { every: '10m' },
      },
    ],
  });
});

test('every fault is reported at once, under its key', () => {
  const faults = faultsIn({
    clusters: {
      prod: { eks: { name: 'prod' }, kubeconfigSecret: 'both' },
      again: { eks: { name: 'prod' } },
      far: { eks: { name: 'far', region: 'us-west-2', access: 'admin' } },
      Loud: { kubeconfigSecret: 'x' },
    },
    targets: [
      { ...target, namespaces: ['pilotboat-system'], path: 'a/../..', clusterscoped: true },
      { ...target, github: { repo: 'https://github.test/a/b', branch: 'refs/heads/main' }, cluster: 'stage' },
      {
        name: 'a',
        cluster: 'prod',
        namespaces: 'shop',
        hosts: ['https://charts.test', { host: 'a.test', secrets: 'x' }],
      },
      { name: 'b', s3: { key: 'b.rar' }, cluster: 'prod', namespaces: [], drift: { every: '30s' } },
      { s3: { key: 'b.rar' }, cluster: 'constructor', namespaces: ['a'], sops: { kmsKeys: ['alias/sops'] } },
    ],
    logRetentionDays: 31,
  });
  expect(faults.map((line) => line.split(' ')[0]).sort()).toEqual(
    [
      ...['prod', 'again.eks', 'far.eks.access', 'Loud'].map((key) => `clusters.${key}`),
      ...['namespaces[0]', 'path', 'clusterscoped'].map((key) => `targets[0].${key}`),
      ...['name', 'github.repo', 'github.branch', 'cluster'].map((key) => `targets[1].${key}`),
      ...['', '.namespaces', '.hosts[0]', '.hosts[1].secrets'].map((key) => `targets[2]${key}`),
      ...['s3.key', 'namespaces', 'drift.every'].map((key) => `targets[3].${key}`),
      ...['name', 's3.key', 's3.key', 'cluster', 'sops.kmsKeys[0]'].map((key) => `targets[4].${key}`),
      'logRetentionDays',
    ].sort(),
  );
  expect(faults).toContain('targets[1].name is the same as targets[0].name');
  expect(faults).toContainEqual(expect.stringMatching(/^clusters.Loud must be .* lower-case/));
  expect(faults).toContainEqual(expect.stringMatching(/^targets\[2\].hosts\[0\] must be .* no scheme/));
});

test('settings of any shape give that list, and never a crash', () => {
  const any = fc.jsonValue({ maxDepth: 2 });
  const record = (...keys) =>
    fc.record(Object.fromEntries(keys.map((key) => [key, any])), { requiredKeys: [] });
  const near = fc.record({
    clusters: fc.oneof(any, fc.record({ prod: fc.oneof(any, record('eks', 'context')) })),
    targets: fc.oneof(any, fc.array(fc.oneof(any, record('name', 's3', 'cluster', 'namespaces', 'hosts')))),
  });
  fc.assert(
    fc.property(fc.oneof(any, near), (settings) => faultsIn(settings).length > 0),
    { seed: 1 },
  );
});

test.each([
  ['https://github.com', 'https://api.github.com'],
  ['https://acme.ghe.com', 'https://api.acme.ghe.com'],
  ['https://git.acme.test:8443', 'https://git.acme.test:8443/api/v3'],
])('the API of %s is at %s', (url, api) => {
  expect(githubApiUrl({ url })).toBe(api);
});

test("the committed JSON Schemas and the construct's props are current (run `npm run schemas`)", async () => {
  const { generatedFiles } = await import('../../scripts/schemas.ts');
  for (const [path, text] of Object.entries(await generatedFiles()))
    expect(readFileSync(path, 'utf8')).toBe(text);
});
