import { ConnectionError, isTransient } from '../../../shared/kube/errors.ts';
import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../../shared/kube/resources.ts';
import { capabilitiesOf } from '../../../shared/render/helm/capabilities.ts';
import { startProxy } from '../../../shared/render/helm/proxy.ts';
import { testCluster, uniqueName } from '../../support/cluster.ts';
import { chart, configMap, helm, named, problemsOf } from './support.ts';

const PASSWORD = 'correct-horse-battery';
const cluster = testCluster();
const [namespace, foreign] = [uniqueName('lookup'), uniqueName('foreign')];
const scope = { namespaces: [namespace], clusterScoped: false };

const secret = (metadata, password = PASSWORD) =>
  cluster.create(SECRETS, { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { password } });
const render = (templates, options = {}) =>
  helm(chart('app', templates), { app: { namespace }, cluster, scope, ...options });
/** What a template expression comes to. */
const evaluate = async (expression, options?, files = {}) => {
  const template = configMap('result', { value: `{{ ${expression} | toString | quote }}` });
  return named(await render({ ...files, 'templates/a.yaml': template }, options), 'result').body.data.value;
};

beforeAll(async () => {
  for (const name of [namespace, foreign]) {
    await cluster.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  }
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': `{"old":"${PASSWORD}"}` };
  await secret({ namespace, name: 'db', annotations });
  await secret({ namespace: foreign, name: 'db' }, 'foreign-password');
});

describe('capabilities', () => {
  test("are the cluster's own version and APIs, and no others", async () => {
    const { gitVersion } = await cluster.request({ path: '/version' });
    const has = ['apps/v1', 'v1/Secret', 'batch/v1/CronJob', 'batch/v1beta1'].map(
      (name) => `(.Capabilities.APIVersions.Has "${name}")`,
    );
    expect(await evaluate(`list .Capabilities.KubeVersion.Version ${has.join(' ')}`)).toBe(
      `[${gitVersion} true true true false]`,
    );
  });

  test('include the kinds in the crds/ of enabled charts, before the cluster has them', async () => {
    const crds = (group) => ({
      'crds/a.yaml': `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.${group} }
spec: { group: ${group}, scope: Namespaced, names: { kind: Widget, plural: widgets }, versions: [{ name: v1, served: true }] }`,
    });
    const files = {
      ...crds('on.example'),
      ...chart('charts/extra', crds('off.example')),
      'Chart.yaml':
        'apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{ name: extra, version: 1.0.0, condition: extra.enabled }]',
      'values.yaml': 'extra: { enabled: false }',
      'templates/widget.yaml': 'apiVersion: unknown.example/v1\nkind: Gadget\nmetadata: { name: a }',
    };
    const expression = `list (.Capabilities.APIVersions.Has "on.example/v1/Widget") (.Capabilities.APIVersions.Has "off.example/v1") (lookup "on.example/v1" "Widget" .Release.Namespace "")`;
    expect(await evaluate(expression, {}, files)).toMatch(/^\[true false map\[.*items:\[\]/);
  });
});

describe('a Secret that is looked up', () => {
  const TEMPLATES = {
    'templates/all.yaml': `{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: { name: db }
data: { password: {{ $live.data.password }} }
---
${configMap('disguised', { value: '{{ $live.data.password | b64dec | upper }}' })}---
${configMap('annotations', { value: '{{ $live.metadata.annotations | toJson | quote }}' })}---
${configMap('harmless', { value: '{{ $live.metadata.name }}' })}`,
  };

  test('is reported as a secret, and marks the objects that it reaches in any form', async () => {
    const rendered = await render(TEMPLATES);
    expect(named(rendered, 'disguised').body.data.value).toBe(PASSWORD.toUpperCase());
    expect(rendered.secrets).toEqual(expect.arrayContaining([PASSWORD, btoa(PASSWORD)]));
    const plain = rendered.manifests.filter(({ sensitive }) => !sensitive);
    expect(plain.map(({ body }) => body.metadata.name)).toEqual(['harmless']);
  });

  test('is masked in a review, in its annotations too', async () => {
    const rendered = await render(TEMPLATES, { review: true });
    expect(named(rendered, 'db').body.data).toEqual({ password: btoa('masked-by-pilotboat') });
    expect(JSON.stringify(rendered.manifests)).not.toMatch(/horse/i);
    expect(rendered.warnings).toMatchObject([{ cause: expect.stringContaining('masked') }]);
  });

  const value = '(lookup "v1" "Secret" .Release.Namespace "db").data.password';
  test.each([
    [`{{ fail (${value} | b64dec | upper) }}`, 'MASKED-BY-PILOTBOAT'],
    [
      `{{ $p := ${value} | b64dec }}{{ if hasPrefix "correct" $p }}{{ fail ($p | upper) }}{{ end }}`,
      'withheld',
    ],
  ])('is not quoted by the error of %s', async (template, cause) => {
    const problems = await problemsOf(render({ 'templates/a.yaml': `\n${template}` }));
    expect(problems).toMatchObject([
      { origin: { file: 'app/templates/a.yaml', line: 2 }, cause: expect.stringContaining(cause) },
    ]);
    expect(JSON.stringify(problems)).not.toMatch(/horse/i);
  });
});

describe('a lookup', () => {
  test('of something absent gives nothing, and one of the own namespace works', async () => {
    const expression = `list (lookup "v1" "Secret" .Release.Namespace "none") (lookup "v1" "NoSuchKind" "" "a") (lookup "v1" "Namespace" "" .Release.Namespace).metadata.name`;
    expect(await evaluate(expression)).toBe(`[map[] map[] ${namespace}]`);
  });

  test('across namespaces sees only the granted ones', async () => {
    const seen = await evaluate('list (lookup "v1" "Secret" "" "") (lookup "v1" "Namespace" "" "") | toJson');
    expect(seen).toContain(btoa(PASSWORD));
    expect(seen).not.toContain(foreign);
  });

  test.each([
    [
      `"v1" "Secret" "${foreign}" "db"`,
      `Secret ${foreign}/db: the namespace ${foreign} is outside the target's scope`,
    ],
    [`"v1" "Secret" "${foreign}" ""`, "outside the target's scope"],
    [`"v1" "Namespace" "" "${foreign}"`, "outside the target's scope"],
    ['"v1" "Secret" "pilotboat-system" ""', "never in a target's scope"],
    ['"v1" "Node" "" ""', 'cluster-scoped'],
  ])('of %s fails the render', async (what, cause) => {
    expect(await problemsOf(evaluate(`lookup ${what}`))).toMatchObject([
      { origin: { file: 'app/templates/a.yaml', line: 6 }, cause: expect.stringContaining(cause) },
    ]);
  });

  test('that the impersonated account may not make fails the render', async () => {
    const options = { cluster: cluster.as({ namespace, name: 'nobody' }) };
    const [problem] = await problemsOf(evaluate('lookup "v1" "Secret" .Release.Namespace "db"', options));
    expect(problem.cause).toMatch(/cannot look up Secret .*forbidden.*nobody/);
  });

  test('that gets no answer fails the render, as something to try again', async () => {
    const flaky = testCluster();
    flaky.get = () => Promise.reject(new ConnectionError('the connection closed'));
    const error = await evaluate('lookup "v1" "Secret" .Release.Namespace "db"', { cluster: flaky }).catch(
      (e) => e,
    );
    expect(isTransient(error)).toBe(true);
  });
});

test('the proxy answers only reads, and only those who know its key', async () => {
  const proxy = await startProxy(await capabilitiesOf(cluster), async ({ name }) => ({ name }));
  const path = `/api/v1/namespaces/${namespace}/secrets/db`;
  const statusOf = async (url, method = 'GET') => (await fetch(url, { method })).status;
  try {
    expect(await statusOf(proxy.url + path)).toBe(200);
    expect(await statusOf(new URL(path, proxy.url))).toBe(401);
    expect(await statusOf(proxy.url + path, 'DELETE')).toBe(405);
    expect(await statusOf(`${proxy.url}/api/v1/namespaces/${namespace}/pods/web/log`)).toBe(404);
  } finally {
    proxy.close();
  }
});

test("a live object that is not Helm's does not stop a render", async () => {
  await cluster.create(CONFIG_MAPS, {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name: 'result' },
  });
  expect(await evaluate('.Release.IsInstall')).toBe('true');
});

test('a release that Helm has makes it an upgrade, until Helm uninstalls it', async () => {
  const revision = (version, status) =>
    secret({
      namespace,
      name: `kept.v${version}`,
      labels: { owner: 'helm', name: 'kept', version: `${version}`, status },
    });
  await revision(9, 'deployed');
  expect(await evaluate('.Release.IsInstall', { app: { namespace, name: 'kept' } })).toBe('false');
  await revision(10, 'uninstalled');
  expect(await evaluate('.Release.IsInstall', { app: { namespace, name: 'kept' } })).toBe('true');
});

test('an API whose server is down still counts as present, and no guess is made about its kinds', async () => {
  const ailing = testCluster();
  const discovery = await ailing.discover();
  discovery.failed.push({ group: 'down.example', version: 'v1' });
  ailing.discover = async () => discovery;
  const options = { cluster: ailing };
  expect(await evaluate('.Capabilities.APIVersions.Has "down.example/v1"', options)).toBe('true');
  for (const question of [
    '.Capabilities.APIVersions.Has "down.example/v1/Widget"',
    'lookup "down.example/v1" "Widget" "" ""',
  ]) {
    expect((await problemsOf(evaluate(question, options)))[0].cause).toContain('server does not answer');
  }
});
