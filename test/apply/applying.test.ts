import { eventually } from '../support/eventually.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  job,
  namespace,
  object,
  replaceable,
  secret,
  service,
  statefulSet,
  widget,
  widgetCrd,
} from '../support/objects.ts';
import { changesOf, errorsOf, Stage } from '../support/stage.ts';

describe('order', () => {
  test.concurrent(
    'a custom resource listed before its CRD and its Namespace is planned and deployed in one go',
    async () => {
      const stage = new Stage();
      const plan = await stage.plan([
        widget(stage.group, 'w'),
        widgetCrd(stage.group),
        namespace(stage.name),
      ]);
      expect(errorsOf(plan)).toBe('');
      expect(changesOf(plan)).toEqual([
        `create CustomResourceDefinition/widgets.${stage.group}`,
        `create Namespace/${stage.name}`,
        'create Widget/w',
      ]);

      await stage.deployed();
      expect((await stage.get('Widget', 'w')).spec).toEqual({ size: 1 });
    },
  );

  test.concurrent('a custom resource may use a field that its CRD gains in the same deploy', async () => {
    const stage = new Stage();
    const crd = (...fields) =>
      widgetCrd(stage.group, ['v1'], {
        type: 'object',
        properties: {
          spec: {
            type: 'object',
            properties: Object.fromEntries(fields.map((field) => [field, { type: 'integer' }])),
          },
        },
      });
    await stage.deployed([crd('size'), widget(stage.group, 'w')]);
    await stage.deployed([crd('size', 'weight'), widget(stage.group, 'w', { spec: { size: 1, weight: 2 } })]);

    expect((await stage.get('Widget', 'w')).spec).toEqual({ size: 1, weight: 2 });
  });

  test.concurrent("a fail-closed webhook that matches the app's own objects is registered last", async () => {
    const stage = new Stage();
    const webhook = object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', stage.name, {
      webhooks: [
        {
          name: `check.${stage.group}`,
          failurePolicy: 'Fail',
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': stage.name } },
          clientConfig: { service: { namespace: stage.name, name: 'backend' } },
          rules: [
            {
              apiGroups: ['', 'apps'],
              apiVersions: ['v1'],
              operations: ['CREATE'],
              resources: ['services', 'deployments', 'secrets'],
            },
          ],
        },
      ],
    });
    const result = await stage.deployed([
      webhook,
      service('backend'),
      deployment('backend'),
      secret('settings', { a: 'b' }),
    ]);

    expect(changesOf(result).at(-1)).toBe(`create ValidatingWebhookConfiguration/${stage.name}`);
    await stage.delete();
  });

  test.concurrent('an object waits for the one it depends on', async () => {
    const stage = new Stage();
    const dependent = annotated(configMap('after'), {
      'config.kubernetes.io/depends-on': `apps/namespaces/${stage.name}/Deployment/db`,
    });
    const result = await stage.deploy([dependent, deployment('db', { image: 'does-not-exist' })], {
      timeoutMs: 1000,
    });

    expect(result.outcome).toBe('unhealthy');
    expect(await stage.get('ConfigMap', 'after')).toBeUndefined();
    expect(changesOf(await stage.deployed([dependent, deployment('db')]))).toEqual([
      'update Deployment/db',
      'create ConfigMap/after',
    ]);
  });
});

test.concurrent('a StatefulSet that comes back larger grows the PVCs that it left', async () => {
  const stage = new Stage();
  await stage.deployed([statefulSet('db', '1Gi')]);
  await stage.delete();
  await stage.deployed([statefulSet('db', '2Gi')]);

  expect((await stage.get('PersistentVolumeClaim', 'data-db-0')).spec.resources.requests.storage).toBe('2Gi');
});

describe('fields that cannot change', () => {
  const reselected = (spec = {}) => {
    const manifest = deployment('web', {}, spec);
    manifest.spec.selector.matchLabels.app = manifest.spec.template.metadata.labels.app = 'other';
    return manifest;
  };

  test.concurrent.each([
    ['a selector', deployment('web'), reselected(), /spec\.selector cannot be changed/],
    [
      "a StatefulSet's service",
      statefulSet('db'),
      statefulSet('db', '1Gi', { serviceName: 'other' }),
      /spec\.serviceName cannot be changed/,
    ],
    [
      "a StatefulSet's last PVC template, by dropping it",
      statefulSet('db'),
      statefulSet('db', '1Gi', { volumeClaimTemplates: undefined }),
      /spec\.volumeClaimTemplates\[0\] cannot be changed/,
    ],
    ["a Job's template", job('j'), job('j', { image: 'example/job:2' }), /spec\.template cannot be changed/],
    [
      'an immutable ConfigMap',
      configMap('c', { a: '1' }, { immutable: true }),
      configMap('c', { a: '2' }, { immutable: true }),
      /data cannot be changed/,
    ],
    [
      "a PVC's size, downwards",
      claim('c', '2Gi'),
      replaceable(claim('c', '1Gi')),
      /requests\.storage of a PVC cannot shrink/,
    ],
    [
      "a PVC's modes",
      claim('c'),
      replaceable(claim('c', '1Gi', { accessModes: ['ReadWriteMany'] })),
      /spec\.accessModes of a PVC cannot change/,
    ],
    [
      "a PVC's class",
      claim('c'),
      replaceable(claim('c', '1Gi', { storageClassName: 'other' })),
      /spec\.storageClassName of a PVC cannot change/,
    ],
  ])('%s is refused by name, before any write', async (_name, before, after, message) => {
    const stage = new Stage();
    await stage.deployed([configMap('first', { n: '1' }), before]);
    const uid = await stage.uid(before.kind, before.metadata.name);
    const result = await stage.deploy([configMap('first', { n: '2' }), after]);

    expect(errorsOf(result)).toMatch(message);
    expect(result.undone).toEqual([]);
    expect((await stage.get('ConfigMap', 'first')).data).toEqual({ n: '1' });
    expect(await stage.uid(before.kind, before.metadata.name)).toBe(uid);
  });

  test.concurrent.each([
    ['alone', deployment('web', {}, { replicas: -1 })],
    ['beside a change that needs a replacement', reselected({ replicas: -1 })],
  ])('an invalid edit to a replaceable Deployment, %s, deletes nothing', async (_name, invalid) => {
    const stage = new Stage();
    await stage.deployed([replaceable(deployment('web'))]);
    const uid = await stage.uid('Deployment', 'web');

    expect(errorsOf(await stage.deploy([replaceable(invalid)]))).toMatch(/spec\.replicas: Invalid value/);
    expect(await stage.uid('Deployment', 'web')).toBe(uid);
  });

  test.concurrent('a replaceable object is updated in place where that works', async () => {
    const stage = new Stage();
    await stage.deployed([replaceable(deployment('web'))]);
    expect(
      changesOf(await stage.deployed([replaceable(deployment('web', { image: 'example/app:2' }))])),
    ).toEqual(['update Deployment/web']);
    expect(changesOf(await stage.deployed([replaceable(reselected())]))).toEqual(['replace Deployment/web']);
  });

  test.concurrent('a changed Job that is marked replaceable is replaced, and its old pods go', async () => {
    const stage = new Stage();
    await stage.deployed([replaceable(job('j'))]);
    expect(changesOf(await stage.deployed([replaceable(job('j', { image: 'example/job:2' }))]))).toEqual([
      'replace Job/j',
    ]);

    await eventually(async () =>
      expect((await stage.list('Pod')).map((pod) => pod.spec.containers[0].image)).toEqual(['example/job:2']),
    );
  });

  test.concurrent('renaming a Service with a fixed address names the old one, and the way out', async () => {
    const stage = new Stage();
    await stage.deployed([service('old')]);
    const { clusterIP } = (await stage.get('Service', 'old')).spec;

    const errors = errorsOf(await stage.deploy([service('new', { clusterIP })]));
    expect(errors).toContain(`still held by Service ${stage.name}/old`);
    expect(errors).toContain(`kubectl -n ${stage.name} delete service old`);
    expect(await stage.get('Service', 'old')).toBeDefined();
  });
});

test.concurrent(
  'a deploy waits for its own object to finish terminating, then says what holds it',
  async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c')]);
    await stage.patch(
      'ConfigMap',
      'c',
      { metadata: { finalizers: ['example.com/hold'] } },
      'some-controller',
    );
    await stage.kubectl('delete configmap c --wait=false');
    expect(errorsOf(await stage.deploy(undefined, { timeoutMs: 500 }))).toMatch(
      /still terminating, held by the finalizer example\.com\/hold/,
    );

    const deploying = stage.deployed();
    await stage.patch('ConfigMap', 'c', { metadata: { finalizers: null } });
    expect(changesOf(await deploying)).toEqual(['create ConfigMap/c']);
  },
);
