import { config, many } from '../manifests.ts';
import { scenario, type Scene } from '../world.ts';

const objectsOf = async (scene: Scene) => Object.keys(await scene.versions()).length;

scenario('a large prune waits on a check of its own, until a writer confirms that list', async (scene) => {
  const { repo } = scene;
  await scene.deploy({ 'many.yaml': many(12), 'a.yaml': config('1', 'a'), 'b.yaml': config('1', 'b') });
  const first = await scene.deploy({ 'many.yaml': null });
  expect(first.output.title).toBe('Deployed, but a prune of 12 objects waits for a confirmation');
  const shorter = await scene.check(first.head_sha, 'prune');
  expect(shorter).toMatchObject({ conclusion: 'action_required', actions: [{ label: 'Confirm' }] });
  expect(shorter.output.summary).toContain('many-11');

  await scene.deploy({ 'b.yaml': null });
  const { head_sha: sha } = await scene.deploy({ 'README.md': 'Unrelated.' });
  const asking = await scene.check(sha, 'prune');
  await repo.click(shorter, 'confirm');
  expect((await scene.check(first.head_sha, 'confirm')).output.title).toMatch(/^Not confirmed/);
  await repo.click(asking, 'confirm', { as: 'reader' });
  expect((await scene.check(sha, 'confirm')).output.title).toMatch(/^Refused: reader/);
  expect([await objectsOf(scene), scene.latest(sha, 'prune')!.conclusion]).toEqual([14, 'action_required']);

  await repo.click(asking, 'confirm');
  expect(await scene.check(sha, 'prune', asking)).toMatchObject({
    conclusion: 'success',
    output: { title: 'Confirmed by writer' },
  });
  expect(await objectsOf(scene)).toBe(1);
});
