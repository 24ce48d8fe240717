import {
  annotated,
  autoscaler,
  claim,
  configMap,
  deployment,
  object,
  secret,
  service,
  statefulSet,
  template,
  widget,
  widgetCrd,
} from '../../support/objects.ts';
import { changesOf, Stage } from '../../support/stage.ts';

describe('fields that an apply alone gets wrong', () => {
  test.concurrent('status is written where it is an ordinary field', async () => {
    const stage = new Stage();
    for (const tier of ['a', 'b'])
      await stage.deployed([widgetCrd(stage.group), widget(stage.group, 'w', { status: { tier } })]);

    expect((await stage.get('Widget', 'w')).status).toEqual({ tier: 'b' });
  });

  test.concurrent.each(['serviceAccountName', 'serviceAccount'])(
    "a pod template's %s changes, and goes",
    async (key) => {
      const stage = new Stage();
      const accounts = [];
      for (const pod of [{ [key]: 'one' }, { [key]: 'two' }, {}]) {
        await stage.deployed([deployment('x', {}, { replicas: 0, template: template('x', {}, pod) })]);
        accounts.push((await stage.get('Deployment', 'x')).spec.template.spec.serviceAccountName);
      }

      expect(accounts).toEqual(['one', 'two', undefined]);
    },
  );

  test.concurrent("a NetworkPolicy's types follow its egress rules", async () => {
    const stage = new Stage();
    const types = [];
    for (const egress of [undefined, [{}], []]) {
      await stage.deployed([
        object('networking.k8s.io/v1', 'NetworkPolicy', 'p', { spec: { podSelector: {}, egress } }),
      ]);
      types.push((await stage.get('NetworkPolicy', 'p')).spec.policyTypes.join());
    }

    expect(types).toEqual(['Ingress', 'Ingress,Egress', 'Ingress']);
  });

  test.concurrent.each(['edited by hand', 'made by kubectl'])(
    'a field that was %s gives way to its rival',
    async (how) => {
      const stage = new Stage();
      const budget = (spec) => object('policy/v1', 'PodDisruptionBudget', 'b', { spec });
      if (how === 'made by kubectl') {
        await stage.deployed([configMap('c')]);
        await stage.kubectl('apply -f -', [
          budget({ minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' }),
        ]);
      } else {
        await stage.deployed([budget({ minAvailable: 1 })]);
        await stage.patch('PodDisruptionBudget', 'b', { spec: { minAvailable: 2 } }, 'kubectl-edit');
      }
      await stage.deployed([budget({ maxUnavailable: 1 })], { adopt: {} });

      expect((await stage.get('PodDisruptionBudget', 'b')).spec).toEqual({ maxUnavailable: 1 });
    },
  );

  test.concurrent("a custom resource's nulls count as absent, and its maps can be emptied", async () => {
    const stage = new Stage();
    const text = { type: 'string' };
    const map = { type: 'object', additionalProperties: text };
    const item = { type: 'object', required: ['name'], properties: { name: text, map } };
    const items = {
      type: 'array',
      items: item,
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['name'],
    };
    const properties = { text, map, items, maybe: { ...text, nullable: true } };
    const crd = widgetCrd(stage.group, ['v1'], {
      type: 'object',
      properties: { spec: { type: 'object', properties } },
    });
    const full = {
      map: { a: 'b' },
      items: [
        { name: 'x', map: { a: 'b' } },
        { name: 'y', map: { a: 'b' } },
      ],
    };
    const emptied = { map: {}, items: [{ name: 'y', map: {} }, full.items[0]] };
    for (const [spec, stored = spec] of [
      [{ text: null, map: null, maybe: null }, { maybe: null }],
      [full],
      [emptied],
      [{ text: null }, {}],
    ]) {
      await stage.deployed([crd, widget(stage.group, 'w', { spec })]);
      expect((await stage.get('Widget', 'w')).spec).toEqual(stored);
      expect((await stage.drift()).outcome).toBe('clean');
    }
  });

  test.concurrent(
    'what a chart leaves blank for the cluster to fill in is neither drift nor a change',
    async () => {
      const stage = new Stage();
      const blank = (note) => [
        annotated(claim('c', '1Gi', { storageClassName: null, volumeName: '' }), { note }),
        deployment(
          'web',
          {},
          {
            replicas: null,
            template: template(
              'web',
              {},
              { volumes: [{ name: 'c', persistentVolumeClaim: { claimName: 'c' } }] },
            ),
          },
        ),
      ];
      await stage.deployed(blank('one'));

      expect((await stage.drift()).outcome).toBe('clean');
      expect(changesOf(await stage.deployed(blank('two')))).toEqual(['update PersistentVolumeClaim/c']);
    },
  );

  test.concurrent('a renamed stringData key goes', async () => {
    const stage = new Stage();
    await stage.deployed([secret('s', { kept: 'one', old: 'two' })]);
    await stage.deployed([secret('s', { kept: 'one', renamed: 'two' })]);

    expect(Object.keys((await stage.get('Secret', 's')).data)).toEqual(['kept', 'renamed']);
  });

  test.concurrent('replicas stay when an autoscaler arrives and the field is dropped', async () => {
    const stage = new Stage();
    await stage.deployed([deployment('web', {}, { replicas: 3 })]);
    await stage.deployed([deployment('web'), autoscaler('web', 1)]);
    await stage.deployed([deployment('web', { image: 'example/app:2' }), autoscaler('web', 1)]);

    expect((await stage.get('Deployment', 'web')).spec.replicas).toBe(3);
  });

  test.concurrent.each([
    [
      'RollingUpdate to Recreate',
      deployment('x'),
      deployment('x', {}, { strategy: { type: 'Recreate' } }),
      { strategy: { type: 'Recreate' } },
    ],
    [
      'RollingUpdate to Recreate, written as charts do',
      deployment('x'),
      deployment('x', {}, { strategy: { type: 'Recreate', rollingUpdate: null } }),
      { strategy: { type: 'Recreate' } },
    ],
    [
      'a StatefulSet to OnDelete',
      statefulSet('x'),
      statefulSet('x', '1Gi', { updateStrategy: { type: 'OnDelete' } }),
      { updateStrategy: { type: 'OnDelete' } },
    ],
    ['NodePort to ClusterIP', service('x', { type: 'NodePort' }), service('x'), { type: 'ClusterIP' }],
    [
      'LoadBalancer to ClusterIP',
      service('x', { type: 'LoadBalancer' }),
      service('x'),
      { type: 'ClusterIP' },
    ],
    [
      'ClusterIP to ExternalName',
      service('x'),
      service('x', { type: 'ExternalName', externalName: 'db.example' }),
      { type: 'ExternalName' },
    ],
    [
      'session affinity to none',
      service('x', { sessionAffinity: 'ClientIP' }),
      service('x', { sessionAffinity: 'None' }),
      { sessionAffinity: 'None' },
    ],
  ])('%s works in place, despite the defaults', async (_name, before, after, spec) => {
    const stage = new Stage();
    await stage.deployed([before]);
    const uid = await stage.uid(before.kind, 'x');
    await stage.deployed([after]);

    expect(await stage.get(before.kind, 'x')).toMatchObject({ metadata: { uid }, spec });
    expect(changesOf(await stage.plan())).toEqual([]);
  });

  test.concurrent.each([
    [
      'a probe',
      { livenessProbe: { httpGet: { port: 80 } } },
      'livenessProbe/httpGet/port',
      81,
      { livenessProbe: { exec: { command: ['true'] } } },
    ],
    [
      'a variable',
      { env: [{ name: 'A', value: '1' }] },
      'env/0/value',
      '2',
      { env: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }] },
    ],
    [
      'a named port',
      { ports: [{ name: 'web', containerPort: 80 }] },
      'ports/0/containerPort',
      81,
      { ports: [{ name: 'web', containerPort: 82 }] },
    ],
  ])(
    '%s that someone once edited by hand can take another form',
    async (_name, before, path, value, after) => {
      const stage = new Stage();
      await stage.deployed([deployment('web', before)]);
      await stage.patch(
        'Deployment',
        'web',
        [{ op: 'replace', path: `/spec/template/spec/containers/0/${path}`, value }],
        'kubectl-edit',
      );
      await stage.deployed([deployment('web', after)]);

      expect((await stage.get('Deployment', 'web')).spec.template.spec.containers[0]).toMatchObject(after);
      expect((await stage.drift()).outcome).toBe('clean');
    },
  );

  test.concurrent('a hand edit that git took up goes when git drops it', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('c', { a: '1' })]);
    await stage.patch('ConfigMap', 'c', { data: { hotfix: 'on' } });
    await stage.deployed([configMap('c', { a: '1', hotfix: 'on' })]);
    await stage.deployed([configMap('c', { a: '1' })]);

    expect((await stage.get('ConfigMap', 'c')).data).toEqual({ a: '1' });
  });
});
