import { DeleteObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { packArchive } from '../../../shared/source/pack.ts';
import { pilotboat } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { folder } from '../../support/files.ts';
import { appFile, config, many, MARKER, secret, shop } from '../manifests.ts';
import { scenario, type Scene } from '../world.ts';

const uploads = (ending: string) => (name: string) => ({
  github: undefined,
  s3: { key: `team a/${name}.${ending}`, repos: [`acme/${name}`] },
});

function bucketOf({ sandbox, name }: Scene, ending: string) {
  const [Bucket, Key] = [sandbox.outputs.Bucket, `team a/${name}.${ending}`];
  const s3 = new S3Client(sandbox.awsConfig);
  const env = {
    ...sandbox.awsEnv,
    KUBECONFIG: '/nowhere',
    GITHUB_REPOSITORY: undefined,
    GITHUB_SHA: undefined,
  };
  return {
    key: Key,
    push: (path: string, ...flags: string[]) =>
      pilotboat(['push', path, `s3://${Bucket}/${Key}`, ...flags], { env }),
    remove: (VersionId?: string) => s3.send(new DeleteObjectCommand({ Bucket, Key, VersionId })),
    async status() {
      const text = (await sandbox.download(`${Key}.status.json`)) ?? '{}';
      expect(text).not.toContain(MARKER);
      return JSON.parse(text);
    },
  };
}

for (const ending of ['tar.gz', 'zip'] as const) {
  scenario(
    `an uploaded .${ending} deploys, and a truncated one fails and prunes nothing`,
    async (scene) => {
      const bucket = bucketOf(scene, ending);
      const pushed = await bucket.push(folder(shop()));
      expect(pushed).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Deployed: \d created/) });
      const good = await bucket.status();
      expect(good).toMatchObject({ status: 'succeeded', apps: [{ app: scene.name, outcome: 'healthy' }] });
      expect(pushed.stderr).toContain(good.revision);
      const before = await scene.versions();
      expect(Object.keys(before)).toHaveLength(4);

      const archive = await packArchive(folder({ 'config.yaml': config('two') }), ending);
      await scene.sandbox.upload(archive.subarray(0, archive.length - 30), { key: bucket.key });
      await eventually(async () =>
        expect(await bucket.status()).toMatchObject({
          status: 'failed',
          problems: [{ cause: expect.stringContaining('truncated') }],
          earlier: [{ revision: good.revision, status: 'succeeded' }],
        }),
      );
      await bucket.remove();
      await scene.drift();
      expect(await scene.versions()).toEqual(before);
    },
    uploads(ending),
  );
}

scenario(
  'pilotboat push exits with the outcome, and the commit that it names gets the check',
  async (scene) => {
    const bucket = bucketOf(scene, 'yaml');
    const file = (text: string) => `${folder({ 'app.yaml': text })}/app.yaml`;
    const sha = (await scene.repo.head())!;
    const named = await bucket.push(
      file(secret()),
      '--repo',
      scene.repo.fullName,
      '--commit',
      sha,
      '-o',
      'json',
    );
    expect([named.status, JSON.parse(named.stdout).status]).toEqual([0, 'succeeded']);
    expect(await scene.check(sha)).toMatchObject({ conclusion: 'success' });

    const failed = await bucket.push(file(secret(`[${MARKER}]`)), '--repo', 'acme/unlisted', '--commit', sha);
    expect(failed).toMatchObject({ status: 1, stderr: expect.stringMatching(/error: .*\.yaml:\d/) });
    expect(failed.stderr + failed.stdout).not.toContain(MARKER);
    expect((await bucket.status()).status).toBe('failed');
    expect(scene.sandbox.github.calls.filter(({ repo }) => repo === 'acme/unlisted')).toEqual([]);

    const misfit = await bucket.push(folder(shop()));
    expect(misfit).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('takes one YAML or JSON file'),
    });
  },
  uploads('yaml'),
);

scenario(
  'deleting an upload does not deploy the version that it uncovers',
  async (scene) => {
    const { sandbox } = scene;
    const bucket = bucketOf(scene, 'yaml');
    const deployed = async (value: string) => {
      const revision = await sandbox.upload(Buffer.from(config(value)), { key: bucket.key });
      await eventually(async () =>
        expect(await bucket.status()).toMatchObject({ revision, status: 'succeeded' }),
      );
      return revision;
    };
    const value = () => scene.kubectl('get', 'cm/settings', '-o', 'jsonpath={.data.value}');
    await deployed('one');
    const newest = await deployed('two');
    await bucket.remove(newest);

    await scene.drift();
    const late = { kind: 'deploy', target: scene.name, delivery: 'late' };
    await sandbox.stack.storage.sqs.sendMessage({
      QueueUrl: sandbox.outputs.QueueUrl,
      MessageBody: JSON.stringify(late),
      MessageGroupId: scene.name,
      MessageDeduplicationId: scene.name,
    });
    await eventually(() => expect(sandbox.logs()).toMatch(/nothing was changed.*"delivery":"late"/));
    expect([await value(), (await bucket.status()).revision]).toEqual(['two', newest]);

    await deployed('one');
    expect(await value()).toBe('one');
  },
  uploads('yaml'),
);

scenario(
  'an upload whose prune waits is suspended, pinned or deleted, and confirmPrune in the next lets it go ahead',
  async (scene) => {
    const bucket = bucketOf(scene, 'zip');
    await bucket.push(folder({ 'config.yaml': config('one'), 'many.yaml': many(12) }));
    const asked = await bucket.push(folder({ 'config.yaml': config('one') }));
    expect(asked).toMatchObject({ status: 1, stdout: expect.stringContaining('many-11') });
    expect((await bucket.status()).status).toBe('held');
    const [setting] = /confirmPrune: \w+/.exec(asked.stderr)!;
    const confirmed = await bucket.push(
      folder({ 'config.yaml': config('one'), ...appFile(scene.name, setting) }),
    );
    expect(confirmed).toMatchObject({ status: 0, stdout: 'Deployed: 12 pruned\n' });
  },
  uploads('zip'),
);
