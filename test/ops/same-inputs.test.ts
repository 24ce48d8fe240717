import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { findTool } from '../../shared/render/tools/run.ts';
import { chart, configMap, packaged } from '../render/charts/support.ts';
import { pilotboat } from '../support/cli.ts';
import { startOwnCluster } from '../support/cluster.ts';
import { folder, writeFiles } from '../support/files.ts';
import { namespace, object, widgetCrd } from '../support/objects.ts';
import { changesOf, Stage, yaml } from '../support/stage.ts';

const RANDOM = `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {fixed: a, key: "{{ randAlphaNum 16 }}"}\n`;
const FACTS = configMap('facts', { is: '"{{ .Release.Revision }} {{ .Release.IsInstall }}"' });

const app = (templates, values = 'tag: 1\n') => ({
  'Chart.yaml': 'apiVersion: v2\nname: demo\nversion: 1.0.0\n',
  'values.yaml': values,
  'templates/all.yaml': templates.join('---\n'),
});
const keyOf = async (stage) => (await stage.get('Secret', 's')).data.key;
const factsOf = async (stage, name = 'facts') => (await stage.get('ConfigMap', name)).data.is;

test('a random value stays until an input changes, and the plan names its key', async () => {
  const stage = new Stage();
  await stage.deployed(app([RANDOM, FACTS]));
  const first = await keyOf(stage);
  const plan = await stage.plan();
  expect(changesOf(plan)).toEqual([]);
  expect(plan.warnings.map(({ cause }) => cause)).toEqual([
    'the chart makes a new random value for data.key at each render',
  ]);

  await stage.kubectl('delete secret s');
  const again = await stage.deployed();
  expect([changesOf(again), again.release]).toEqual([['create Secret/s'], 1]);
  expect([await keyOf(stage), await factsOf(stage)]).toEqual([first, '1 true']);

  await stage.deployed(app([RANDOM, FACTS], 'tag: 2\n'));
  expect(await keyOf(stage)).not.toBe(first);
  expect(await factsOf(stage)).toBe('2 false');
});

test('--rerender and another Helm render anyway', async () => {
  const stage = new Stage();
  await stage.deployed(app([RANDOM]));
  const cli = (args, env = {}) => pilotboat([...args, stage.dir, '--app', stage.name], { env });
  expect((await cli(['plan'])).status).toBe(0);
  expect((await cli(['plan', '--rerender'])).status).toBe(2);
  const bin = folder({
    helm: `#!/bin/sh\n[ "$1" = version ] && echo v4.99.0 || exec ${findTool('helm')} "$@"\n`,
  });
  chmodSync(join(bin, 'helm'), 0o755);
  expect((await cli(['plan'], { PATH: `${bin}:${process.env.PATH}` })).status).toBe(2);

  const first = await keyOf(stage);
  await cli(['apply', '--rerender']);
  expect(await keyOf(stage)).not.toBe(first);
  expect((await stage.record()).charts).toMatchObject([{ revision: 1 }]);
});

test('a user who may not read releases renders, at the same revision', async () => {
  const stage = new Stage();
  const revision = configMap('facts', { is: '"{{ .Release.Revision }}"' });
  await stage.deployed(app([RANDOM, revision]));
  await stage.deployed(app([RANDOM, revision], 'tag: 2\n'));
  const rbac = `--serviceaccount=${stage.name}:reader`;
  await stage.kubectl(`create rolebinding reader --clusterrole=cluster-admin ${rbac}`);
  await stage.kubectl(`create role ${stage.name} --verb=get,list --resource=configmaps -n pilotboat-system`);
  await stage.kubectl(`create rolebinding ${stage.name} --role=${stage.name} ${rbac} -n pilotboat-system`);
  const cluster = stage.connect().cluster.as({ namespace: stage.name, name: 'reader' });
  stage.session = { cluster, system: cluster };
  expect(changesOf(await stage.plan())).toEqual(['update Secret/s']);
});

test('the release of a rollback is not taken for that of the current inputs', async () => {
  const stage = new Stage();
  const tag = configMap('facts', { is: '"{{ .Values.tag }} {{ .Release.Revision }}"' });
  await stage.deployed(app([tag]));
  await stage.deployed(app([tag], 'tag: 2\n'));
  await stage.rollback();
  expect(await factsOf(stage)).toBe('1 1');
  await stage.deployed();
  expect(await factsOf(stage)).toBe('2 2');
});

test('what a chart looks up is an input, but for its own objects as they were written', async () => {
  // A chart that looks things up has the cluster's APIs as an input, and other test files install CRDs.
  const stage = new Stage({}, (await startOwnCluster({ controllers: false })).kubeconfig);
  const read = (kind, name) =>
    `{{ dig "data" "key" "" (lookup "v1" "${kind}" .Release.Namespace "${name}") }}`;
  const facts = configMap('facts', { is: `"${read('ConfigMap', 'theirs')}"` });
  const guarded = `apiVersion: v1\nkind: Secret\nmetadata: {name: own}\ndata: {key: {{ dig "data" "key" (randAlphaNum 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "own") }} }\n`;
  await stage.deployed(app([RANDOM, facts, guarded]));
  expect(changesOf(await stage.deployed())).toEqual([]);

  await stage.kubectl('create configmap theirs --from-literal=key=found');
  await stage.deployed();
  expect(await factsOf(stage)).toBe('found');

  await stage.patch('Secret', 'own', { data: { key: btoa('rotated') } });
  await stage.deployed();
  expect((await stage.get('Secret', 'own')).data.key).toBe(btoa('rotated'));
});

test('APIs count if others installed them, and a change that the chart ignores is no revision', async () => {
  const stage = new Stage();
  const has = (group) => `{{ .Capabilities.APIVersions.Has "${group}/v1" }}`;
  const [theirs, unrelated] = [`theirs.${stage.group}`, `unrelated.${stage.group}`];
  const install = async (group) => {
    await stage.kubectl('apply -f -', [widgetCrd(group)]);
    await stage.kubectl(`wait --for=condition=Established crd/widgets.${group}`);
  };
  await stage.deployed(
    app([
      configMap('facts', { is: `"${has(theirs)} {{ .Release.Revision }}"` }),
      yaml([widgetCrd(stage.group)]),
    ]),
  );
  await install(unrelated);
  expect(changesOf(await stage.deployed())).toEqual([]);
  await install(theirs);
  await stage.deployed();
  expect(await factsOf(stage)).toBe('true 2');
});

test("the revision continues from Helm's, in subcharts too", async () => {
  const stage = new Stage();
  const labels = { owner: 'helm', name: stage.name, version: '7', status: 'deployed' };
  await stage.kubectl('apply -f -', [
    namespace(stage.name),
    object('v1', 'Secret', 'v7', { metadata: { labels } }),
  ]);
  stage.write(app([FACTS]));
  const inner = configMap('inner', { is: '"{{ .Release.Revision }}"' });
  writeFiles(stage.dir, { 'charts/db.tgz': packaged('db', '1.0.0', { 'templates/deep/er/a.yaml': inner }) });
  await stage.deployed(undefined, { adopt: {} });
  expect([await factsOf(stage), await factsOf(stage, 'inner')]).toEqual(['8 false', '8']);
});

test('a chart that joins an app is installed, while the other is left as it is', async () => {
  const stage = new Stage();
  const hook = (phase) =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ .Release.Name }}-${phase}", annotations: {helm.sh/hook: ${phase}}}\n`;
  const facts = FACTS.replace('name: facts', 'name: "{{ .Release.Name }}"');
  const files = (...names) => ({
    ...chart('charts/db', {
      'templates/a.yaml': [facts, hook('pre-install'), hook('pre-upgrade')].join('---\n'),
    }),
    'kustomization.yaml': { helmCharts: names.map((releaseName) => ({ name: 'db', releaseName })) },
  });
  await stage.deployed(files('a'));
  const plan = await stage.plan(files('a', 'b'));
  expect(changesOf(plan)).toEqual(['create ConfigMap/b']);
  expect(plan.hooks.map(({ object }) => object.name)).toEqual(['a-pre-upgrade', 'b-pre-install']);
  await stage.deployed();
  expect(await factsOf(stage, 'b')).toBe('1 true');
  expect(await stage.get('ConfigMap', 'b-pre-install')).toBeDefined();
});
