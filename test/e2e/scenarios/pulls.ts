import { eventually } from '../../support/eventually.ts';
import { config, MARKER, secret, shop, web } from '../manifests.ts';
import { scenario, type Scene } from '../world.ts';

const claim = (size: string) => `apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: ${size}
`;

async function propose({ repo, check }: Scene, branch: string, files: Parameters<Scene['deploy']>[0]) {
  const sha = await repo.push(files, { branch });
  await repo.openPull(branch);
  return check(sha, 'plan');
}

scenario('a pull request shows what merging would do, and changes nothing', async (scene) => {
  await scene.deploy(shop());
  const changes = { 'web.yaml': web('web:2'), 'service.yaml': null, 'secret.yaml': secret(`${MARKER}-2`) };
  const sha = await scene.repo.push(changes, { branch: 'topic' });
  // The plan is of the merge, so what the branch lacks of main is not shown as a change.
  await scene.deploy({ 'config.yaml': config('two') });
  const before = await scene.versions();
  await scene.repo.openPull('topic');

  const run = await scene.check(sha, 'plan');
  expect(run).toMatchObject({ conclusion: 'success', output: { title: 'Plan: 1 to prune, 2 to update' } });
  expect(run.output.summary).toMatch(/prune.*Service[^]*update.*Deployment/);
  expect(run.output.text).toMatch(/- .*image: web:1\n\+ .*image: web:2/);
  expect(await scene.versions()).toEqual(before);

  await scene.repo.click(run, 'rerun');
  expect((await scene.check(sha, 'plan', run)).output.title).toBe(run.output.title);
  expect(scene.latest(sha)).toBeUndefined();
});

scenario("a merge queue's commit gets the plan too, and is not deployed", async (scene) => {
  await scene.deploy({ 'config.yaml': config('one') });
  const before = await scene.versions();
  await scene.repo.push({ 'config.yaml': config('two') }, { branch: 'topic' });
  const { number } = await scene.repo.openPull('topic');
  const merged = { 'config.yaml': config('two'), 'web.yaml': web('web:1') };
  const sha = await scene.repo.push(merged, { branch: `gh-readonly-queue/main/pr-${number}-abc` });
  expect((await scene.check(sha, 'plan')).output.title).toBe('Plan: 1 to update, 1 to create');
  expect(await scene.versions()).toEqual(before);
});

scenario(
  'a branch that does not render fails only the pull requests that touch its app',
  async (scene) => {
    await scene.deploy({ 'prod/config.yaml': 'a: [' }, 'failure');
    expect((await propose(scene, 'docs', { 'notes.txt': 'a' })).output.title).toContain('untouched');
    expect((await propose(scene, 'more', { 'prod/web.yaml': web('web:1') })).conclusion).toBe('failure');
  },
  () => ({ path: 'prod' }),
);

scenario('a pull request that shrinks a PVC fails at that line', async (scene) => {
  await scene.deploy({ 'claim.yaml': claim('2Gi') });
  const run = await propose(scene, 'smaller', { 'claim.yaml': claim('1Gi') });
  expect(run.conclusion).toBe('failure');
  expect(run.annotations).toMatchObject([{ path: 'claim.yaml', start_line: 8 }]);
});

scenario(
  "a pull request passes if it leaves the target's files alone, and a fork's is planned only once a writer presses Plan",
  async (scene) => {
    await scene.deploy({ 'prod/config.yaml': config('one') });
    const elsewhere = await propose(scene, 'elsewhere', { 'dev/config.yaml': config('two') });
    expect(elsewhere).toMatchObject({
      conclusion: 'success',
      output: { title: expect.stringContaining('untouched') },
    });

    const fork = await scene.sandbox.github.createRepo(`stranger/${scene.name}`, { forkOf: scene.repo });
    const sha = await fork.push({ 'prod/config.yaml': config('three') }, { branch: 'theirs' });
    await scene.repo.openPull('theirs', { from: fork });
    const forked = await scene.check(sha, 'plan');
    expect(forked).toMatchObject({
      conclusion: 'action_required',
      output: { title: expect.stringContaining('fork') },
    });
    expect(JSON.stringify(forked.output)).not.toContain('ConfigMap');
    const branch = `gh-readonly-queue/main/pr-${scene.repo.pulls.length}-abc`;
    const queued = await scene.repo.push({ 'prod/config.yaml': config('three') }, { branch });
    expect((await scene.check(queued, 'plan')).output.title).toBe(forked.output.title);

    await scene.repo.click(forked, 'plan', { as: 'reader' });
    expect((await scene.check(sha, 're-run')).output.title).toMatch(/^Refused: reader/);
    await scene.repo.click(forked, 'rerun');
    const still = await scene.check(sha, 'plan', forked);
    expect(still.conclusion).toBe('action_required');
    await scene.repo.click(still, 'plan');
    const planned = await scene.check(sha, 'plan', still);
    expect(planned).toMatchObject({ conclusion: 'success', output: { title: 'Plan: 1 to update' } });
    const again = await scene.repo.push({ 'notes.txt': 'a' }, { branch });
    expect((await scene.check(again, 'plan')).output.title).toBe('Plan: 1 to update');

    const next = await fork.push({ 'prod/config.yaml': config('four') }, { branch: 'theirs' });
    expect((await scene.check(next, 'plan')).conclusion).toBe('action_required');
  },
  () => ({ path: 'prod' }),
);

scenario("neither a fork's plan nor a superseded one hides another pull request's verdict", async (scene) => {
  const { repo } = scene;
  await scene.deploy({ 'config.yaml': config('one') });
  const verdict = await propose(scene, 'broken', { 'config.yaml': 'a: [' });
  const sha = verdict.head_sha;
  const fork = await scene.sandbox.github.createRepo(`stranger/${scene.name}`, { forkOf: repo });
  const forked = await repo.openPull('broken', { from: fork });
  expect((await scene.check(sha, `plan / #${forked.number}`)).conclusion).toBe('action_required');

  await repo.moveBranch('twin', sha);
  const twin = await closeWhilePlanning(scene, 'twin', sha);
  expect((await scene.check(sha, `plan / #${twin}`)).conclusion).toBe('cancelled');
  await eventually(() =>
    expect(scene.latest(sha, 'plan')).toMatchObject({ id: verdict.id, conclusion: 'failure' }),
  );
});

scenario('a superseded plan is cancelled', async (scene) => {
  await scene.deploy({ 'config.yaml': config('one') });
  const sha = await scene.repo.push({ 'config.yaml': config('two') }, { branch: 'topic' });
  await closeWhilePlanning(scene, 'topic', sha);
  expect((await scene.check(sha, 'plan')).conclusion).toBe('cancelled');
});

/** Opens a pull request, and closes it while its plan waits for the test merge. Gives its number. */
async function closeWhilePlanning({ repo, latest }: Scene, branch: string, sha: string) {
  const pull = await repo.openPull(branch, { deliveries: 0 });
  pull.computing = true;
  await pull.changed('reopened');
  await eventually(() => expect(latest(sha, 'plan')).toMatchObject({ status: 'in_progress' }));
  await pull.changed('closed');
  return pull.number;
}
