import { allOf, anyOf, passes } from '../../shared/plan/ownership-checks.ts';
import { eventually } from '../support/eventually.ts';
import { configMap, deployment, namespace, object, service } from '../support/objects.ts';
import { changesOf, errorsOf, rejectWritesOf, Stage } from '../support/stage.ts';

describe('PVCs compose', () => {
  const live = configMap('c');
  const [yes, no] = [() => true, () => false];
  const broken = () => Promise.reject(new Error('unreadable'));

  test('an empty any-of is false', async () => expect(await passes(anyOf(), live)).toBe(false));
  test('a PVC on no object is an error', () =>
    expect(passes(yes, undefined)).rejects.toThrow(/needs an object/));
  test('all-of needs each, and any-of one', async () => {
    const results = [allOf(yes, yes), allOf(yes, no), anyOf(no, yes), anyOf(no, allOf(no, yes))].map(
      (claim) => passes(claim, live),
    );
    expect(await Promise.all(results)).toEqual([true, false, true, false]);
  });
  test('the first error stops', async () => {
    await expect(passes(anyOf(no, broken, yes), live)).rejects.toThrow('unreadable');
    await expect(passes(allOf(yes, broken, no), live)).rejects.toThrow('unreadable');
  });
});

/** A stage whose namespace holds objects that kubectl made. */
async function madeByKubectl(manifests, flags = '') {
  const stage = new Stage();
  await stage.kubectl(`apply ${flags}-f -`, [namespace(stage.name), ...manifests(stage)]);
  return stage;
}

test.concurrent.each([
  ['no annotation', () => ({})],
  [
    'our label',
    (stage) => ({ labels: { 'pilotboat.dev/app': stage.name, 'app.kubernetes.io/managed-by': 'pilotboat' } }),
  ],
  [
    "another object's mark",
    (stage) => ({
      labels: { 'pilotboat.dev/app': stage.name },
      annotations: { 'pilotboat.dev/owner': `${stage.name}:/ConfigMap/${stage.name}/other` },
    }),
  ],
])('an object with %s is refused, and nothing is written', async (_name, marks) => {
  const stage = await madeByKubectl((one) => [configMap('theirs', { a: '1' }, { metadata: marks(one) })]);
  const result = await stage.deploy([configMap('theirs', { a: '2' }), configMap('ours')]);

  expect(errorsOf(result)).toMatch(/theirs.*not this app's: kubectl-client-side-apply manages it.*--adopt/);
  expect((await stage.get('ConfigMap', 'theirs')).data).toEqual({ a: '1' });
  expect(await stage.get('ConfigMap', 'ours')).toBeUndefined();
});

test.concurrent("another app's object is refused by its owner's name, even with --adopt", async () => {
  const [owner, other] = [new Stage(), new Stage()];
  await owner.deployed([configMap('c')]);
  const result = await other.deploy([configMap('c', { a: '2' }, { metadata: { namespace: owner.name } })], {
    adopt: {},
  });

  expect(errorsOf(result)).toContain(`belongs to the app ${owner.name}`);
});

test.concurrent('an object that appears between the plan and the write is not overwritten', async () => {
  const stage = await madeByKubectl(() => []);
  const proxy = await stage.proxied();
  proxy.intercept = async ({ writes, path }) => {
    if (writes && path.includes('/configmaps/raced'))
      await stage.kubectl('create configmap raced --from-literal=a=theirs');
    return false;
  };
  const result = await stage.deploy([configMap('raced', { a: 'ours' })]);
  proxy.close();

  expect(errorsOf(result)).toContain('someone else created it');
  expect((await stage.get('ConfigMap', 'raced')).data).toEqual({ a: 'theirs' });
  expect((await stage.record()).objects).toEqual([]);
});

describe('adoption', () => {
  const running = (data) => [
    configMap('c', data),
    deployment('web', { env: [{ name: 'A', value: '1' }] }, { replicas: 2 }),
    service('web'),
  ];

  test.concurrent.each([
    ['client-side apply', ''],
    ['server-side apply', '--server-side '],
    ['Argo CD', '--field-manager=argocd-controller '],
    ['Flux', '--server-side --field-manager=kustomize-controller '],
  ])('from %s restarts nothing, and a key that is then dropped goes', async (_name, flags) => {
    const stage = await madeByKubectl(() => running({ a: '1', b: '2' }), flags);
    await stage.kubectl('rollout restart deployment web');
    const before = await stage.get('Deployment', 'web');
    const plan = await stage.plan(running({ a: '1', b: '2' }), { adopt: {} });
    expect(changesOf(plan)).toEqual(['adopt ConfigMap/c', 'adopt Service/web', 'adopt Deployment/web']);
    expect(plan.changes.flatMap(({ fields }) => fields)).toEqual([]);
    expect((await stage.get('ConfigMap', 'c')).metadata.labels).toBeUndefined();

    await stage.deployed(undefined, { adopt: {} });
    const after = await stage.get('Deployment', 'web');
    expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec]);
    expect((await stage.drift()).outcome).toBe('clean');
    await stage.deployed(running({ a: '1' }));
    expect((await stage.get('ConfigMap', 'c')).data).toEqual({ a: '1' });
  });

  test.concurrent(
    'the plan shows what the old tool set and the manifest lacks, which then goes, all but replicas',
    async () => {
      const stage = await madeByKubectl(() => running({ a: '1', b: '2' }));
      const plan = await stage.plan([configMap('c', { a: '1' }), deployment('web')], { adopt: {} });
      expect(plan.changes.flatMap(({ fields }) => fields.map(({ path }) => path))).toEqual([
        'data.b',
        'spec.template.spec.containers[name=main].env[name=A]',
      ]);

      await stage.deployed(undefined, { adopt: {} });
      const { spec } = await stage.get('Deployment', 'web');
      expect([
        (await stage.get('ConfigMap', 'c')).data,
        spec.template.spec.containers[0].env,
        spec.replicas,
      ]).toEqual([{ a: '1' }, undefined, 2]);
    },
  );

  test.concurrent('an object with no managedFields at all is adopted whole', async () => {
    const stage = await madeByKubectl(() => running({ a: '1', b: '2' }));
    await Promise.all(
      [
        ['ConfigMap', 'c'],
        ['Service', 'web'],
      ].map(([kind, name]) => stage.patch(kind, name, { metadata: { managedFields: [{}] } })),
    );
    const { clusterIP } = (await stage.get('Service', 'web')).spec;
    await stage.deployed([configMap('c', { a: '1' }), service('web')], { adopt: {} });

    expect([
      (await stage.get('ConfigMap', 'c')).data,
      (await stage.get('Service', 'web')).spec.clusterIP,
    ]).toEqual([{ a: '1' }, clusterIP]);
  });

  test.concurrent.each([
    [{ labels: { team: 'a' } }, 'healthy'],
    [{ labels: { team: 'b' } }, 'failed'],
    [{ managers: ['kubectl'] }, 'healthy'],
    [{ managers: ['helm', 'flux'] }, 'failed'],
  ])('narrowed to %j ends %s', async (adopt, outcome) => {
    const stage = await madeByKubectl(() => [configMap('c', {}, { metadata: { labels: { team: 'a' } } })]);
    expect((await stage.deploy([configMap('c')], { adopt })).outcome).toBe(outcome);
  });

  test.concurrent('neither an undo nor a rollback deletes what was adopted', async () => {
    const stage = await madeByKubectl(() => [configMap('theirs', { a: '1' })]);
    await stage.deployed([configMap('ours')]);
    const before = await stage.get('ConfigMap', 'theirs');
    const allow = await rejectWritesOf(stage, 'refused');
    const wanted = [configMap('ours'), configMap('theirs', { b: '2' })];
    expect((await stage.deploy([...wanted, deployment('refused')], { adopt: {} })).outcome).toBe('failed');
    await allow();
    const { metadata, data } = await stage.get('ConfigMap', 'theirs');
    expect({ ...metadata, resourceVersion: '', data }).toEqual({
      ...before.metadata,
      resourceVersion: '',
      data: { a: '1' },
    });

    await stage.deployed(wanted, { adopt: {} });
    expect(changesOf(await stage.rollback())).toEqual(['keep ConfigMap/theirs']);
    expect(await stage.uid('ConfigMap', 'theirs')).toBe(before.metadata.uid);
  });

  test.concurrent('an orphaned app keeps running, and another can adopt its objects', async () => {
    const [old, heir] = [new Stage(), new Stage()];
    await old.deployed([configMap('c')]);
    const uid = await old.uid('ConfigMap', 'c');
    expect((await old.delete({ orphan: true })).outcome).toBe('deleted');
    expect(await old.record()).toBeUndefined();

    const moved = [configMap('c', { a: '2' }, { metadata: { namespace: old.name } })];
    expect((await heir.deploy(moved)).outcome).toBe('failed');
    await heir.deployed(moved, { adopt: {} });
    expect(await old.get('ConfigMap', 'c')).toMatchObject({ metadata: { uid }, data: { a: '2' } });
  });
});

describe('grants', () => {
  const granted = (more = {}) => {
    const stage = new Stage();
    stage.session = {
      target: stage.name,
      scope: { namespaces: [stage.name, `${stage.name}-*`], clusterScoped: false, ...more },
    };
    return stage;
  };

  test.concurrent.each([
    [
      'another namespace',
      {},
      configMap('out', {}, { metadata: { namespace: 'default' } }),
      /namespace default is outside/,
    ],
    [
      'a cluster-scoped object',
      {},
      object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'x', { metadata: { namespace: 'pretend' } }),
      /cluster-scoped/,
    ],
    [
      'a Namespace that is not granted',
      { clusterScoped: true },
      namespace('default'),
      /namespace default is outside/,
    ],
    [
      'pilotboat-system, under *',
      { namespaces: ['*'], clusterScoped: true },
      namespace('pilotboat-system'),
      /never in a target's scope/,
    ],
  ])('%s fails the plan with no write', async (_name, scope, outside, message) => {
    const stage = granted(scope);
    expect(errorsOf(await stage.deploy([configMap('in'), outside]))).toMatch(message);
    expect(await stage.get('Namespace', stage.name)).toBeUndefined();
  });

  test.concurrent('a narrower grant stops prune, rollback and heal', async () => {
    const stage = granted({ clusterScoped: true });
    const other = `${stage.name}-b`;
    const far = [namespace(other), configMap('far', { a: '1' }, { metadata: { namespace: other } })];
    await stage.deployed([configMap('near'), ...far]);
    await stage.kubectl(`-n ${other} patch configmap far -p {"data":{"a":"2"}}`);
    stage.session.scope = { namespaces: [stage.name], clusterScoped: false };

    expect((await stage.heal()).outcome).toBe('unchecked');
    expect(changesOf(await stage.deployed([configMap('near')]))).toContain('keep ConfigMap/far');
    expect(errorsOf(await stage.rollback())).toContain('outside the target');
    expect((await stage.get('ConfigMap', 'far', other)).data).toEqual({ a: '2' });
  });

  test.concurrent("an impersonated ServiceAccount's RBAC is the limit", async () => {
    const stage = granted();
    await stage.kubectl('apply -f -', [namespace(stage.name), object('v1', 'ServiceAccount', 'deployer')]);
    await stage.kubectl('create role deployer --verb=* --resource=configmaps,persistentvolumeclaims');
    await stage.kubectl(
      `create rolebinding deployer --role=deployer --serviceaccount=${stage.name}:deployer`,
    );
    const session = { cluster: stage.connect().cluster.as({ namespace: stage.name, name: 'deployer' }) };
    await stage.deployed([configMap('a'), configMap('b')], { session });

    // Until it may see whether a pod uses the ConfigMap, that stays.
    expect(changesOf(await stage.deployed([configMap('a')], { session }))).toEqual(['keep ConfigMap/b']);
    await stage.kubectl(
      `create rolebinding viewer --clusterrole=view --serviceaccount=${stage.name}:deployer`,
    );
    await eventually(async () => {
      expect(changesOf(await stage.deployed([configMap('a')], { session }))).toEqual(['prune ConfigMap/b']);
    });
    expect(errorsOf(await stage.deploy([configMap('a'), service('s')], { session }))).toMatch(
      /deployer" cannot (patch|create) resource "services"/,
    );
  });

  test.concurrent(
    "an app is one target's: others are refused, and so is the CLI unless it is suspended",
    async () => {
      const stage = granted();
      await stage.deployed([configMap('c', { a: '1' })]);
      const edit = [configMap('c', { a: '2' })];
      const cli = { session: { target: undefined }, trigger: 'rerun' };

      expect(errorsOf(await stage.deploy(edit, { session: { target: 'rival' } }))).toContain(
        `belongs to the target ${stage.name}`,
      );
      expect(errorsOf(await stage.deploy(edit, cli))).toContain('pilotboat suspend');
      await stage.suspend();
      await stage.deployed(edit, { ...cli, app: stage.name });
      expect(await stage.record()).toMatchObject({
        target: stage.name,
        hold: { kind: 'suspended' },
        current: 2,
      });
    },
  );
});
