import { respelledPaths } from '../../shared/plan/operator-edits.ts';
import { defineKind } from '../health/support.ts';
import { object } from '../support/objects.ts';
import { changesOf, Stage } from '../support/stage.ts';

const HASH = 'rollouts-pod-template-hash';
const web = (selector = { app: 'web' }, port = 80) =>
  object('v1', 'Service', 'web', { spec: { selector, ports: [{ port }] } });

/** Does to the Service what Argo Rollouts does when it sends the traffic to a revision. */
const route = (stage, hash) =>
  stage.patch(
    'Service',
    'web',
    {
      metadata: { annotations: { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'web' } },
      spec: { selector: { [HASH]: hash } },
    },
    'rollouts-controller',
  );
const selectorOf = async (stage) => (await stage.get('Service', 'web')).spec.selector;

test.concurrent("Argo Rollouts' hash in a selector is not drift, and survives every deploy", async () => {
  const stage = new Stage();
  await stage.deployed([web()]);
  const { metadata } = await route(stage, 'blue');
  expect((await stage.drift()).outcome).toBe('clean');
  expect(changesOf(await stage.deployed([web()]))).toEqual([]);
  expect((await stage.get('Service', 'web')).metadata.resourceVersion).toBe(metadata.resourceVersion);

  await stage.deployed([web(undefined, 81)]);
  expect(await selectorOf(stage)).toEqual({ app: 'web', [HASH]: 'blue' });
  for (const port of [81, 82]) {
    await stage.deployed([web({ app: 'shop' }, port)]);
    expect(await selectorOf(stage)).toEqual({ app: 'shop', [HASH]: 'blue' });
  }
  await route(stage, 'green');
  await stage.rollback();
  expect(await selectorOf(stage)).toEqual({ app: 'shop', [HASH]: 'green' });
});

test.concurrent.each(['kubectl-patch', 'a-program'])(
  "%s's change to the rest of that selector is drift, and healing keeps the hash",
  async (manager) => {
    const stage = new Stage();
    await stage.deployed([web()]);
    await route(stage, 'blue');
    await stage.deployed([web()]);
    await stage.patch('Service', 'web', { spec: { selector: { app: 'other' } } }, manager);
    expect((await stage.drift()).objects[0].fields.map(({ path }) => path)).toEqual(['spec.selector.app']);
    await stage.heal();
    expect(await selectorOf(stage)).toEqual({ app: 'web', [HASH]: 'blue' });
  },
);

test.concurrent("an operator's spelling of a quantity is not drift, but another amount is", async () => {
  const stage = new Stage();
  await defineKind(`${stage.group}/v1`, 'Gadget');
  const spec = (cpu, memory, version = '1.10') => ({ version, resources: { limits: { cpu, memory } } });
  const gadget = object(`${stage.group}/v1`, 'Gadget', 'a', { spec: spec(0.5, '1024Mi') });
  await stage.deployed([gadget]);
  await stage.patch('Gadget', 'a', { spec: spec('500m', '1Gi') }, 'operator');
  expect((await stage.drift()).outcome).toBe('clean');
  expect(changesOf(await stage.deployed([gadget]))).toEqual([]);

  await stage.patch('Gadget', 'a', { spec: spec('500m', '1G', '1.1') }, 'operator');
  const paths = (await stage.drift()).objects[0].fields.map(({ path }) => path);
  expect(paths.sort()).toEqual(['spec.resources.limits.memory', 'spec.version']);
});

test('a Rollout may lack an empty value only where that means the same', () => {
  const rollout = (spec) => object('argoproj.io/v1alpha1', 'Rollout', 'web', { spec });
  const container = { env: [{ name: 'A', value: '' }], args: [], securityContext: { runAsUser: 0 } };
  const body = rollout({
    replicas: 0,
    paused: false,
    minReadySeconds: 5,
    strategy: { blueGreen: { autoPromotionEnabled: false } },
    template: { metadata: { labels: { paused: '' } }, spec: { containers: [container] } },
  });
  const lacking = (live) => respelledPaths(body, live, (path) => path).map((path) => path.join('.'));
  expect(lacking(rollout({}))).toEqual([
    'spec.paused',
    'spec.template.spec.containers.0.env.0.value',
    'spec.template.spec.containers.0.args',
  ]);
  expect(lacking(rollout({ paused: true }))).not.toContain('spec.paused');
});
