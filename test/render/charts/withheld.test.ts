import { CONFIG_MAPS } from '../../../shared/kube/resources.ts';
import { testCluster, uniqueName } from '../../support/cluster.ts';
import { startSandbox } from '../../support/sandbox.ts';
import { chart, configMap } from './support.ts';

const cluster = testCluster();
const [closed, open] = [uniqueName('private'), uniqueName('public')];
const sandbox = await startSandbox({
  targets: [closed, open].map((name) => ({
    name,
    path: name,
    github: { repo: 'acme/deploy' },
    namespaces: [name],
  })),
});

const lookup = (kind, name) => `(lookup "v1" "${kind}" .Release.Namespace "${name}")`;
const check = async (sha, name) => JSON.stringify((await sandbox.check(sha, `pilotboat / ${name}`)).output);
const dataOf = async (namespace, name) => (await cluster.get(CONFIG_MAPS, { namespace, name })).data;

async function plan(target, files) {
  const branch = uniqueName('change');
  const sha = await sandbox.repo.push(files, { branch });
  await sandbox.repo.openPull(branch);
  return check(sha, `${target} / plan`);
}

test('a plan cannot read an object that is recorded as sensitive, and a deploy does not show it', async () => {
  const template = (name) => `${closed}/templates/${name}.yaml`;
  const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: correct-horse}';
  await check(await sandbox.repo.push(chart(closed, { 'templates/db.yaml': secret })), closed);
  const first = {
    [template('url')]: configMap('url', {
      k: `{{ ${lookup('Secret', 'db')}.data.password | b64dec | upper }}`,
    }),
    [template('plain')]: configMap('plain', { k: 'harmless' }),
    [template('copy')]: configMap('copy', { k: 'none' }),
    [template('echo')]: configMap('echo', { k: 'none' }),
  };
  await check(await sandbox.repo.push(first), closed);
  expect(await dataOf(closed, 'url')).toEqual({ k: 'CORRECT-HORSE' });

  const copies = {
    [template('copy')]: configMap('copy', {
      k: `{{ ${lookup('ConfigMap', 'url')}.data.k | title | replace "-" "_" }}`,
    }),
    [template('echo')]: configMap('echo', { k: `{{ ${lookup('ConfigMap', 'plain')}.data.k }}` }),
  };
  const planned = await plan(closed, copies);
  expect(planned).toContain('harmless');
  expect(planned).not.toMatch(/horse/i);

  const listed = await plan(closed, {
    [template('all')]: `{{ fail (${lookup('ConfigMap', '')}.items | last | toJson) }}`,
  });
  expect(listed).toContain('masked-by-pilotboat');
  expect(listed).not.toMatch(/horse/i);

  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'url' }] };
  const substituted = await plan(closed, {
    [`${closed}/pilotboat.yaml`]: JSON.stringify({
      apps: [{ name: closed, postBuild, helm: { values: { k: '${k}' } } }],
    }),
    [template('copy')]: configMap('copy', { k: '{{ .Values.k }}' }),
  });
  expect(substituted).toContain(`${closed}/copy`);
  expect(substituted).not.toMatch(/horse/i);

  expect(await check(await sandbox.repo.push(copies), closed)).not.toMatch(/horse/i);
  expect(await dataOf(closed, 'copy')).toEqual({ k: 'CORRECT_HORSE' });
}, 180_000);

test("a public repository's checks show no looked-up value", async () => {
  sandbox.repo.private = false;
  await check(
    await sandbox.repo.push(chart(open, { 'templates/a.yaml': configMap('a', { k: 'none' }) })),
    open,
  );
  const metadata = { namespace: open, name: 'settings' };
  await cluster.create(CONFIG_MAPS, {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata,
    data: { k: 'db.internal' },
  });
  const change = {
    [`${open}/templates/a.yaml`]: configMap('a', { k: `{{ ${lookup('ConfigMap', 'settings')}.data.k }}` }),
  };
  for (const shown of [await plan(open, change), await check(await sandbox.repo.push(change), open)]) {
    expect(shown).toContain(`${open}/a`);
    expect(shown).not.toContain('db.internal');
  }
  expect(await dataOf(open, 'a')).toEqual({ k: 'db.internal' });
}, 180_000);
