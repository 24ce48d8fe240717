import { configMap } from '../render/support.ts';
import { uniqueName } from '../support/cluster.ts';
import { startSandbox } from '../support/sandbox.ts';

const id = uniqueName('teams');
const sandbox = await startSandbox({
  targets: [{ name: id, path: 'prod', github: { repo: 'acme/deploy' }, namespaces: [id] }],
});
const check = (sha, suffix = '') => sandbox.check(sha, `pilotboat / ${id}${suffix}`);
const CONFIG = `defaults: { namespace: ${id} }\ninclude: [teams/*/apps.yaml]`;
const team = (name, version = 'one') => ({
  [`prod/teams/${name}/apps.yaml`]: `apps: [{ name: ${id}-${name}, path: app }]`,
  [`prod/teams/${name}/app/a.yaml`]: configMap(name, `data: { version: ${version} }`),
});

async function plan(files) {
  const branch = uniqueName('change');
  const sha = await sandbox.repo.push(files, { branch });
  await sandbox.repo.openPull(branch);
  return check(sha, ' / plan');
}

test("a team's broken file fails its own commit, and no other team's", async () => {
  const pushed = async (files) => check(await sandbox.repo.push(files));
  expect((await pushed({ 'prod/pilotboat.yaml': CONFIG, ...team('a'), ...team('b') })).conclusion).toBe(
    'success',
  );

  const broken = await pushed({ 'prod/teams/b/apps.yaml': 'apps: [{ nmae: b }]' });
  expect(broken.conclusion).toBe('failure');
  expect(broken.output.summary).toContain('nmae');

  const other = await sandbox.repo.push(team('a', 'two'));
  expect((await check(other)).conclusion).toBe('success');
  const health = await check(other, ' / health');
  expect(health.conclusion).toBe('failure');
  expect(health.output.summary).toContain('nmae');
  expect((await plan(team('a', 'three'))).conclusion).toBe('success');
  expect((await pushed(team('b'))).conclusion).toBe('success');
}, 180_000);

test('a broken pilotboat.yaml fails neither the pull request that mends it, nor one for another target', async () => {
  await sandbox.repo.push({ 'prod/pilotboat.yaml': 'apps: [' });
  expect((await plan({ 'dev/a.yaml': configMap('dev') })).conclusion).not.toBe('failure');
  expect((await plan({ 'prod/pilotboat.yaml': CONFIG })).conclusion).not.toBe('failure');
}, 180_000);
