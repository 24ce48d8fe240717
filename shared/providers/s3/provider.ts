import type { Target } from '../../config/settings.ts';
import { memoized } from '../../core/memoized.ts';
import { Failure } from '../../core/problem.ts';
import { statusKeyOf } from '../aws/contract.ts';
import { environment } from '../aws/environment.ts';
import type { SourceProvider } from '../source-provider.ts';
import { writeStatus } from './status-file.ts';

/** The S3 client is loaded only where a target uses it, and then kept. */
const loadClient = memoized(String, async () => {
  const { S3Object, s3Client, isVersion } = await import('./object.ts');
  const client = s3Client();
  return { isVersion, objectAt: (key: string) => new S3Object(client, environment('bucket'), key) };
});

/** What is uploaded to one key of the stack's bucket. */
export function uploadProvider({ key, repos }: NonNullable<Target['s3']>, home: string): SourceProvider {
  return {
    async head() {
      const upload = await (await loadClient()).objectAt(key).current();
      if (!upload) return undefined;
      const { repo: named = '', commit: sha = '' } = upload.metadata;
      const repo = repos.find((listed) => listed.toLowerCase() === named.toLowerCase());
      const commit = repo && /^[0-9a-f]{40}$/i.test(sha) ? { repo, sha: sha.toLowerCase() } : undefined;
      return { revision: upload.revision, commit, uploadedAt: upload.uploadedAt };
    },

    async files(revision) {
      const [bytes, { openArchive }] = await Promise.all([
        loadClient().then(({ objectAt }) => objectAt(key).read(revision)),
        import('../../source/archive.ts'),
      ]);
      if (!bytes)
        throw new Failure({ step: 'fetch', cause: `this version of ${key} is no longer in the bucket` });
      return openArchive(bytes, key, home);
    },

    describe: (revision) => `version ${revision}`,

    async isUncovered(head, newest) {
      const { objectAt, isVersion } = await loadClient();
      // Without versions an upload replaces the one before, and there is nothing to uncover.
      if (!isVersion(newest.revision) && !isVersion(head.revision)) return false;
      // Version 0.1.0 recorded no time. The status file was written just after that upload.
      const newestAt = newest.uploadedAt ?? (await objectAt(statusKeyOf(key)).current())?.uploadedAt;
      if (newestAt === undefined || head.uploadedAt! > newestAt) return false;
      // S3's times are whole seconds, so a newer upload can have the same. The one before it is then still there.
      return !(await objectAt(key).has(newest.revision));
    },

    publishResult: async (result) => writeStatus((await loadClient()).objectAt(statusKeyOf(key)), result),
  };
}
