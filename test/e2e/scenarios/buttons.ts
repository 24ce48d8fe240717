import { pilotboat } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { config, web } from '../manifests.ts';
import { scenario } from '../world.ts';

scenario(
  'Roll back is refused for a reader, restores the release for a writer, and holds until Re-run',
  async (scene) => {
    const { repo } = scene;
    const first = await scene.deploy({ 'web.yaml': web('web:1') });
    expect(first.actions).toEqual([]);
    const second = await scene.deploy({ 'web.yaml': web('web:2') });
    const sha = second.head_sha;

    await repo.click(second, 'rollback', { as: 'reader' });
    const refused = await scene.check(sha, 'rollback');
    expect(refused.output.title).toMatch(/^Refused: reader has no write permission/);
    expect([await scene.image(), scene.latest(sha)!.conclusion]).toEqual(['web:2', 'success']);

    await repo.click(second, 'rollback');
    expect(await scene.check(sha, 'rollback', refused)).toMatchObject({ conclusion: 'success' });
    const held = await scene.check(sha, undefined, second);
    expect(held).toMatchObject({ conclusion: 'neutral', output: { title: 'Rolled back by writer' } });
    expect(await scene.image()).toBe('web:1');
    await eventually(() => expect(repo.deployments[0]!.sha).toBe(first.head_sha));
    expect((await pilotboat(['history', scene.name])).stdout).toContain('writer');

    const skipped = await scene.deploy({ 'README.md': 'Unrelated.' }, 'neutral');
    expect(skipped.output.summary).toContain('writer');
    await repo.click(held, 'rerun');
    expect((await scene.check(sha, 're-run')).output.title).toContain('only the newest revision');
    await repo.click(skipped, 'rerun', { as: 'reader' });
    expect((await scene.check(skipped.head_sha, 're-run')).output.title).toContain('Refused');
    expect(await scene.image()).toBe('web:1');

    await repo.rerunAll(skipped.head_sha);
    const again = await scene.check(skipped.head_sha, undefined, skipped);
    expect(again).toMatchObject({
      conclusion: 'success',
      output: { summary: expect.stringContaining('Re-run by `writer`') },
    });
    expect(await scene.image()).toBe('web:2');
  },
);

scenario('Roll back on an older check does not undo a later deploy', async (scene) => {
  await scene.deploy({ 'config.yaml': config('one') });
  const older = await scene.deploy({ 'config.yaml': config('two') });
  await scene.deploy({ 'config.yaml': config('three') });
  const before = await scene.versions();
  await scene.repo.click(older, 'rollback');
  expect(await scene.check(older.head_sha, 'rollback')).toMatchObject({ conclusion: 'failure' });
  expect(await scene.versions()).toEqual(before);
  expect(scene.latest(older.head_sha)!.id).toBe(older.id);
});

scenario("Roll back marks the head's check too, and leaves a red one red", async (scene) => {
  const { name } = scene;
  const entry = (app: string) => `{ name: ${name}-${app}, path: ${app}.yaml, namespace: ${name} }`;
  const files = (app: string, value: string) => ({ [`${app}.yaml`]: config(value, app) });
  const apps = `apps: [${entry('a')}, ${entry('b')}]`;
  await scene.deploy({ 'pilotboat.yaml': apps, ...files('a', '1'), ...files('b', '1') });
  const older = await scene.deploy(files('a', '2'));
  const head = await scene.deploy(files('b', '2'));
  await scene.repo.click(older, 'rollback');
  const marked = await scene.check(head.head_sha, undefined, head);
  expect(marked).toMatchObject({ conclusion: 'neutral', output: { title: 'Rolled back by writer' } });

  const red = await scene.deploy({ 'pilotboat.yaml': 'apps: [' }, 'failure');
  await scene.repo.click(marked, 'rollback');
  expect(await scene.check(red.head_sha, undefined, red)).toMatchObject({
    conclusion: 'failure',
    output: { title: 'Rolled back by writer' },
  });
});

scenario("a rollback from the CLI reaches the head's check with the next drift check", async (scene) => {
  await scene.deploy({ 'config.yaml': config('one') });
  const head = await scene.deploy({ 'config.yaml': config('two') });
  expect((await pilotboat(['rollback', scene.name])).status).toBe(0);
  await scene.drift();
  expect((await scene.check(head.head_sha, undefined, head)).output.title).toMatch(
    /^Skipped: .* was rolled back/,
  );
  expect(await scene.kubectl('get', 'cm/settings', '-o', 'jsonpath={.data.value}')).toBe('one');
});
