import { eventually } from '../../support/eventually.ts';
import {
  autoscaler,
  configMap,
  deployment,
  object,
  secret,
  service,
  statefulSet,
} from '../../support/objects.ts';
import { changesOf, Stage } from '../../support/stage.ts';

const CONTAINER = '/spec/template/spec/containers/0';
const web = (container = {}, spec = {}) => {
  const manifest = deployment(
    'web',
    { readinessProbe: { httpGet: { port: 80 } }, env: [{ name: 'MODE', value: 'a' }], ...container },
    { replicas: 1, ...spec },
  );
  manifest.metadata.labels = { team: 'shop' };
  return manifest;
};
const app = () => [web(), service('web'), configMap('c', { a: '1', b: '2' })];
const found = ({ objects }) =>
  objects.flatMap(({ object: { kind }, state, fields }) =>
    state === 'missing' ? [`${kind} missing`] : fields.map(({ path }) => path),
  );

test.concurrent.each([
  ['a scale', (s) => s.kubectl('scale deployment web --replicas=2'), 'spec.replicas'],
  [
    'a new image',
    (s) => s.kubectl('set image deployment/web main=other:1'),
    'spec.template.spec.containers[name=main].image',
  ],
  ['a removed field', (s) => s.patch('ConfigMap', 'c', { data: { b: null } }), 'data.b'],
  ['a deleted object', (s) => s.kubectl('delete service web'), 'Service missing'],
  ['a removed label', (s) => s.kubectl('label deployment web team-'), 'metadata.labels.team'],
  [
    'our own label removed',
    (s) => s.kubectl('label configmap c pilotboat.dev/app-'),
    'metadata.labels["pilotboat.dev/app"]',
  ],
  ['a replace', (s) => s.kubectl('replace -f -', [configMap('c', { a: '9', b: '2', extra: '3' })]), 'data.a'],
  [
    'an extended atomic map',
    (s) => s.patch('Service', 'web', { spec: { selector: { track: 'canary' } } }),
    'spec.selector.track',
  ],
  [
    'a removed probe',
    (s) => s.patch('Deployment', 'web', [{ op: 'remove', path: `${CONTAINER}/readinessProbe` }]),
    'spec.template.spec.containers[name=main].readinessProbe.httpGet.port',
  ],
  [
    'an edit behind wiped managedFields',
    (s) => s.patch('ConfigMap', 'c', { metadata: { managedFields: [{}] }, data: { a: '9' } }),
    'data.a',
  ],
  [
    'kubectl set env',
    (s) => s.kubectl('set env deployment/web DEBUG=1'),
    'spec.template.spec.containers[name=main].env[name=DEBUG]',
  ],
  ['an added key', (s) => s.patch('ConfigMap', 'c', { data: { extra: '1' } }, 'kubectl-edit'), 'data.extra'],
  [
    'an added container',
    (s) =>
      s.patch('Deployment', 'web', [
        { op: 'add', path: '/spec/template/spec/containers/-', value: { name: 'debug', image: 'shell' } },
      ]),
    'spec.template.spec.containers[name=debug]',
  ],
])('%s is found, left as it is by a report, and healed', async (_name, edit, path) => {
  const stage = new Stage();
  await stage.deployed(app());
  const snapshot = () =>
    Promise.all(
      [
        ['Deployment', 'web'],
        ['Service', 'web'],
        ['ConfigMap', 'c'],
      ].map(async ([kind, name]) => {
        const { spec, data, metadata } = (await stage.get(kind, name)) ?? {};
        return { spec: { ...spec, clusterIP: '', clusterIPs: [] }, data, labels: metadata?.labels };
      }),
    );
  const before = await snapshot();
  await edit(stage);
  const edited = await snapshot();

  const report = await stage.drift();
  expect([report.outcome, found(report)]).toEqual(['drifted', expect.arrayContaining([path])]);
  expect(await snapshot()).toEqual(edited);
  expect((await stage.heal()).outcome).toBe('healed');
  expect(await snapshot()).toEqual(before);
  expect((await stage.drift()).outcome).toBe('clean');
});

test.concurrent.each([
  ['ConfigMap', 'c', (live) => (live.data.a = '9')],
  ['Deployment', 'web', (live) => (live.spec.replicas = 2)],
])(
  "an edit to a %s under our own manager's name is found, even within the second",
  async (kind, name, edit) => {
    const stage = new Stage();
    await stage.deployed(app(), { noWait: true });
    const { labels, annotations } = (await stage.get(kind, name)).metadata;
    const manifest = app().find((one) => one.kind === kind);
    edit(manifest);
    Object.assign(manifest.metadata, {
      namespace: stage.name,
      labels,
      annotations: { 'pilotboat.dev/owner': annotations['pilotboat.dev/owner'] },
    });
    const { cluster } = stage.connect();
    await cluster.apply(
      (await cluster.discover()).preferred().find((one) => one.kind === kind),
      manifest,
    );

    expect((await stage.heal()).objects).toMatchObject([
      { healed: true, fields: [{ manager: 'pilotboat' }] },
    ]);
  },
);

test.concurrent('a report says what was wanted and found, who changed it, and when', async () => {
  const stage = new Stage();
  await stage.deployed(app());
  await stage.kubectl('set env deployment/web MODE=b');

  expect((await stage.drift()).objects[0].fields).toEqual([
    {
      path: 'spec.template.spec.containers[name=main].env[name=MODE].value',
      wanted: 'a',
      found: 'b',
      manager: 'kubectl-set',
      time: expect.stringMatching(/^\d{4}-/),
    },
  ]);
  expect(changesOf(await stage.deployed())).toEqual(['update Deployment/web']);
});

test.concurrent(
  'one heal removes all that was added by hand, though some of it would fail the apply',
  async () => {
    const stage = new Stage();
    await stage.deployed([deployment('web', { livenessProbe: { exec: { command: ['true'] } } })]);
    const before = (await stage.get('Deployment', 'web')).spec;
    const main = '/spec/template/spec/containers/0';
    const edits = [
      { op: 'replace', path: `${main}/livenessProbe`, value: { httpGet: { port: 80 } } },
      { op: 'add', path: `${main}/env`, value: [{ name: 'A', value: '1' }] },
      { op: 'add', path: '/spec/minReadySeconds', value: 3 },
    ];
    await stage.patch('Deployment', 'web', edits, 'kubectl-edit');
    await stage.heal();

    expect((await stage.get('Deployment', 'web')).spec).toEqual(before);
  },
);

describe('is no drift:', () => {
  /** Makes every object a possibly changed object, so that the server's dry run is the judge, and not the fast path. */
  const suspectAll = async (stage, manifests) => {
    for (const { kind, metadata } of manifests)
      await stage.patch(kind, metadata.name, { metadata: { managedFields: [{}] } }, 'some-controller');
  };

  test.concurrent('respelt quantities, a PVC template, and empty lists and maps', async () => {
    const stage = new Stage();
    const resources = { limits: { cpu: '1000m', memory: '1000M' }, requests: {} };
    const manifests = [
      web({ resources, args: [], securityContext: {} }),
      statefulSet('db', '1024Mi'),
      configMap('empty', {}),
    ];
    await stage.deployed(manifests);
    await suspectAll(stage, manifests);

    expect([found(await stage.drift()), changesOf(await stage.plan())]).toEqual([[], []]);
  });

  test.concurrent('what a controller adds between our read and our dry run', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c')]);
    await suspectAll(stage, [configMap('c')]);
    const proxy = await stage.proxied();
    proxy.intercept = async ({ path }) => {
      if (!path.includes('dryRun')) return false;
      proxy.intercept = undefined;
      await stage.patch('ConfigMap', 'c', { data: { leader: 'pod-1' } }, 'some-controller');
      return false;
    };

    expect([(await stage.drift()).outcome, proxy.intercept]).toEqual(['clean', undefined]);
    proxy.close();
  });

  test.concurrent("what a controller adds outside a pod's spec", async () => {
    const stage = new Stage();
    await stage.deployed(app());
    await stage.patch(
      'Deployment',
      'web',
      { spec: { template: { metadata: { annotations: { 'mesh.example/version': '1' } } } } },
      'mesh-operator',
    );
    await stage.patch(
      'Service',
      'web',
      { metadata: { annotations: { 'cloud.example/id': '7' } } },
      'cloud-controller',
    );

    expect((await stage.drift()).outcome).toBe('clean');
  });

  test.concurrent('a caBundle that an injector fills in, which survives a deploy', async () => {
    const stage = new Stage();
    const webhook = (timeoutSeconds) =>
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', stage.name, {
        webhooks: [
          {
            name: `a.${stage.group}`,
            timeoutSeconds,
            sideEffects: 'None',
            admissionReviewVersions: ['v1'],
            clientConfig: { caBundle: 'Cg==', service: { namespace: stage.name, name: 'none' } },
          },
        ],
      });
    await stage.deployed([webhook(5)]);
    const injected = btoa('injected');
    await stage.patch(
      'ValidatingWebhookConfiguration',
      stage.name,
      [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: injected }],
      'cainjector',
    );
    expect((await stage.drift()).outcome).toBe('clean');

    for (const timeout of [6, 7]) await stage.deployed([webhook(timeout)]);
    expect((await stage.get('ValidatingWebhookConfiguration', stage.name)).webhooks[0]).toMatchObject({
      timeoutSeconds: 7,
      clientConfig: { caBundle: injected },
    });
    await stage.delete();
  });

  test.concurrent('a rollout restart, which healing does not repeat', async () => {
    const stage = new Stage();
    await stage.deployed(app());
    await stage.kubectl('rollout restart deployment web');
    expect((await stage.drift()).outcome).toBe('clean');

    const { template } = (await stage.get('Deployment', 'web')).spec;
    await stage.kubectl('label deployment web team=other --overwrite');
    expect((await stage.heal()).outcome).toBe('healed');
    expect((await stage.get('Deployment', 'web')).spec.template).toEqual(template);
  });

  test.concurrent.each([['in the app'], ['outside it']])(
    'replicas that an autoscaler %s changed, which a deploy does not reset',
    async (where) => {
      const stage = new Stage();
      const scaler = where === 'in the app' ? [autoscaler('web', 3)] : [];
      await stage.deployed([web(), ...scaler]);
      if (scaler.length === 0) await stage.kubectl('create -f -', [autoscaler('web', 3)]);
      const replicas = async () => (await stage.get('Deployment', 'web')).spec.replicas;
      await eventually(async () => expect(await replicas()).toBe(3));
      expect((await stage.drift()).outcome).toBe('clean');
      await stage.deployed([web({ image: 'example/app:2' }), ...scaler]);
      expect(await replicas()).toBe(3);

      await stage.kubectl('delete hpa web');
      await stage.deployed([web({ image: 'example/app:2' })]);
      expect(await replicas()).toBe(1);
    },
  );

  test.concurrent('replicas that git leaves out, and fields that `ignore` names', async () => {
    const stage = new Stage();
    const ignore = [{ kind: 'ConfigMap', name: 'c', paths: ['/data/a', '/data/b', '/data/extra'] }];
    await stage.deployed(
      stage.configured({ ignore }, [deployment('web'), configMap('c', { a: '1', b: '2', n: '1' })]),
    );
    await stage.kubectl('scale deployment web --replicas=2');
    await stage.patch('ConfigMap', 'c', { data: { a: 'theirs', b: null, extra: 'theirs' } });
    expect(found(await stage.drift())).toEqual([]);

    await stage.deployed(
      stage.configured({ ignore }, [deployment('web'), configMap('c', { a: '1', b: '2', n: '2' })]),
    );
    expect((await stage.get('ConfigMap', 'c')).data).toMatchObject({ a: 'theirs', extra: 'theirs', n: '2' });
  });
});

describe('healing', () => {
  test.concurrent(
    'brings back an app whose namespace was deleted, and no deploy is green meanwhile',
    async () => {
      const stage = new Stage();
      await stage.deployed([configMap('c')]);
      await stage.kubectl(`delete namespace ${stage.name} --wait=false`);
      expect((await stage.deploy(undefined, { timeoutMs: 100 })).outcome).not.toBe('healthy');
      await eventually(async () => expect(await stage.get('Namespace', stage.name)).toBeUndefined());

      expect((await stage.heal()).outcome).toBe('healed');
      expect(await stage.get('ConfigMap', 'c')).toBeDefined();
    },
  );

  test.concurrent('leaves keys that were added to a Secret, and shows no value', async () => {
    const stage = new Stage();
    await stage.deployed([secret('s', { password: 'wanted-value' })]);
    await stage.patch('Secret', 's', {
      stringData: { password: 'found-value' },
      data: { added: btoa('added-value') },
    });
    const report = await stage.heal();

    expect(report).toMatchObject({
      outcome: 'drifted',
      objects: [{ unhealed: expect.stringContaining('added to a Secret') }],
    });
    expect((await stage.get('Secret', 's')).data).toEqual({
      password: btoa('wanted-value'),
      added: btoa('added-value'),
    });
    for (const value of ['wanted-value', 'found-value', 'added-value'])
      expect(JSON.stringify(report)).not.toMatch(new RegExp(`${value}|${btoa(value)}`));
  });

  test.concurrent(
    'gives up on a field that something keeps changing, and goes on healing the others',
    async () => {
      const stage = new Stage();
      await stage.deployed([configMap('c', { fought: '1', calm: '1' })]);
      const fight = (more = {}) =>
        stage.patch('ConfigMap', 'c', { data: { fought: '2', ...more } }, 'stubborn-operator');
      for (let round = 0; round < 3; round++)
        expect((await fight().then(() => stage.heal())).outcome).toBe('healed');

      await fight({ calm: '2' });
      expect((await stage.heal()).objects).toMatchObject([
        { unhealed: expect.stringContaining('gave up on data.fought') },
      ]);
      expect((await stage.get('ConfigMap', 'c')).data).toEqual({ fought: '2', calm: '1' });
      expect(found(await stage.heal())).toEqual(['data.fought']);
    },
  );

  test.concurrent("follows the app's setting, and a button heals only what it showed", async () => {
    const stage = new Stage();
    const files = (drift) => stage.configured({ drift }, [configMap('a'), configMap('b')]);
    const edit = () =>
      Promise.all(['a', 'b'].map((name) => stage.patch('ConfigMap', name, { data: { key: 'other' } })));
    await stage.deployed(files('report'));
    await edit();
    expect((await stage.drift({ heal: 'settings' })).outcome).toBe('drifted');
    const only = [{ app: stage.name, release: 1, objects: [`/ConfigMap/${stage.name}/a`] }];
    expect((await stage.drift({ heal: 'always', only })).objects.map(({ healed }) => healed)).toEqual([
      true,
      undefined,
    ]);

    await stage.deployed(files('heal'));
    await edit();
    expect((await stage.drift({ heal: 'settings' })).outcome).toBe('healed');
  });
});
