import { configMap, deployment, job, object, service, widget, widgetCrd } from '../support/objects.ts';
import { changesOf, errorsOf, Stage, yaml } from '../support/stage.ts';

const lineOf = (text, part) => text.split('\n').findIndex((line) => line.includes(part)) + 1;

test.concurrent('scalars reach the server as kubectl would send them, long integers included', async () => {
  const stage = new Stage();
  const sample = (name) => `apiVersion: ${stage.group}/v1\nkind: Widget\nmetadata: {name: ${name}}
spec: {mode: 0644, word: yes, quoted: "on", big: 9007199254740993, day: 2024-01-02, 80: port, time: 12:30, ratio: 1.10}\n`;
  await stage.deployed({ 'crd.yaml': [widgetCrd(stage.group)], 'ours.yaml': sample('ours') });
  stage.write({ 'theirs.yaml': sample('theirs') });
  await stage.kubectl(`create -f ${stage.dir}/theirs.yaml`);

  const [ours, theirs] = await Promise.all(
    ['ours', 'theirs'].map(async (name) => JSON.stringify((await stage.get('Widget', name)).spec)),
  );
  expect(ours).toBe(theirs);
  expect(ours).toContain('"big":9007199254740993');
  expect(ours).toContain('"mode":420');
});

test.concurrent('fields that generated clients drop are stored whole', async () => {
  const stage = new Stage();
  const ingress = [
    { from: [{ podSelector: { matchLabels: { app: 'web' } } }], ports: [{ port: 80, protocol: 'TCP' }] },
  ];
  const schema = {
    type: 'object',
    properties: {
      spec: {
        type: 'object',
        'x-kubernetes-preserve-unknown-fields': true,
        'x-kubernetes-map-type': 'atomic',
      },
    },
  };
  await stage.deployed([
    object('networking.k8s.io/v1', 'NetworkPolicy', 'only-web', { spec: { podSelector: {}, ingress } }),
    widgetCrd(stage.group, ['v1'], schema),
  ]);

  expect((await stage.get('NetworkPolicy', 'only-web')).spec.ingress).toEqual(ingress);
  expect(
    (await stage.get('CustomResourceDefinition', `widgets.${stage.group}`)).spec.versions[0].schema
      .openAPIV3Schema,
  ).toEqual(schema);
});

test.concurrent.each([
  ['an unknown field', deployment('web', {}, { replicaz: 1 }), 'replicaz', /spec\.replicaz: unknown field/],
  [
    'an unknown field in a list',
    deployment('web', { imagee: 'x' }),
    'imagee',
    /containers\[.*\]\.imagee: unknown field/,
  ],
  ['a value of the wrong type', deployment('web', {}, { replicas: 'three' }), 'three', /spec\.replicas/],
  [
    'an invalid value',
    deployment('web', { ports: [{ containerPort: 70000 }] }),
    '70000',
    /containerPort: Invalid value: 70000/,
  ],
  [
    'one port under two names',
    deployment('web', {
      ports: [
        { name: 'http', containerPort: 80 },
        { name: 'twin', containerPort: 80 },
      ],
    }),
    'twin',
    /ports.*duplicate entries for key \[containerPort=80/,
  ],
])(
  '%s is refused with its file, line and field, and is asked about once',
  async (_name, bad, marker, message) => {
    const stage = new Stage();
    const proxy = await stage.proxied();
    const text = yaml([configMap('good'), bad]);
    const result = await stage.deploy({ 'app.yaml': text });
    proxy.close();

    expect(result.outcome).toBe('failed');
    expect(errorsOf(result)).toMatch(message);
    expect(result.problems[0].origin).toEqual({
      file: expect.stringMatching(/app\.yaml$/),
      line: lineOf(text, marker),
    });
    expect(
      proxy.requests.filter(({ method, path }) => method !== 'GET' && path.includes('/deployments')),
    ).toHaveLength(1);
    expect(await stage.get('Namespace', stage.name)).toBeUndefined();
  },
);

test.concurrent.each([
  ['a file that does not parse', 'a: [', /bad\.yaml:\d+/],
  [
    'a Job with only generateName',
    yaml([{ ...job('x'), metadata: { generateName: 'migrate-' } }]),
    /bad\.yaml:\d+.*generateName/,
  ],
  ['the same object twice', yaml([configMap('good')]), /(app\.yaml.*bad\.yaml)|(bad\.yaml.*app\.yaml)/],
  [
    'a kind that the cluster lacks',
    yaml([widget('nowhere.example', 'w')]),
    /bad\.yaml:2.*does not serve Widget/,
  ],
  [
    'a version that the cluster lacks',
    yaml([{ ...deployment('web'), apiVersion: 'extensions/v1beta1' }]),
    /serves Deployment at apps\/v1/,
  ],
  [
    'a namespace that does not exist',
    yaml([configMap('lost', {}, { metadata: { namespace: 'no-such-place' } })]),
    /no-such-place does not exist/,
  ],
  [
    "Pilotboat's own namespace",
    yaml([configMap('spy', {}, { metadata: { namespace: 'pilotboat-system' } })]),
    /never in a target's scope/,
  ],
])('%s changes nothing, and the attempt is remembered', async (_name, bad, message) => {
  const stage = new Stage();
  await stage.deployed([configMap('good', { n: '1' }), service('old')]);
  const result = await stage.deploy({ 'app.yaml': [configMap('good', { n: '2' })], 'bad.yaml': bad });

  expect(errorsOf(result)).toMatch(message);
  expect(changesOf(result)).toEqual([]);
  expect((await stage.get('ConfigMap', 'good')).data).toEqual({ n: '1' });
  expect(await stage.get('Service', 'old')).toBeDefined();
  expect(await stage.record()).toMatchObject({ current: 1, attempt: { outcome: 'failed', revision: 'r2' } });
});

test.concurrent('a number in a Secret is refused without being shown', async () => {
  const stage = new Stage();
  const result = await stage.deploy([object('v1', 'Secret', 'pin', { stringData: { pin: 86753091 } })]);

  expect(errorsOf(result)).toMatch(/app\.yaml:6.*stringData\.pin is a number/);
  expect(JSON.stringify(result)).not.toContain('86753091');
});

test.concurrent('a manifest saved from `kubectl get -o yaml` deploys', async () => {
  const [source, stage] = [new Stage(), new Stage()];
  await source.deployed([deployment('web')]);
  const saved = await source.kubectl('get deployment web -o yaml --show-managed-fields');

  await stage.deployed({
    'web.yaml': saved.replace(`namespace: ${source.name}`, `namespace: ${stage.name}`),
  });
  expect(changesOf(await stage.plan())).toEqual([]);
});
