import { statusKeyOf } from '../aws/contract.ts';
import { environment } from '../aws/environment.ts';
import { headOf } from '../github/repository.ts';
import { githubSource } from '../github/source.ts';
import { Failure } from '../object/problem.ts';
import type { S3Object } from '../source/s3.ts';
import type { Source } from '../source/source.ts';
import type { Commit } from './job.ts';
import type { Scope } from './scope.ts';
import { readTargetState } from './state.ts';

/** What a target's source holds at one moment. */
export interface Head {
  /** A commit's SHA, or an object's version. */
  revision: string;
  /** The commit that gets the check, if there is one. */
  commit?: Commit;
  /** For an upload: when S3 took it, in milliseconds. */
  uploadedAt?: number;
}

let objects: Promise<(key: string) => S3Object> | undefined;

/** A key of the bucket. The S3 client is loaded only where a target uses it. */
export async function objectAt(key: string): Promise<S3Object> {
  objects ??= import('../source/s3.ts').then(({ S3Object, s3Client }) => {
    const client = s3Client();
    return (name) => new S3Object(client, environment('bucket'), name);
  });
  return (await objects)(key);
}

/** What there is to deploy. Undefined if the source is not there, or is an old upload that a deletion uncovered. */
export async function readHead(scope: Scope): Promise<Head | undefined> {
  const head = await readLatest(scope);
  return head && scope.target.s3 && (await isUncovered(scope, head)) ? undefined : head;
}

/** The branch's head or the key's current object. Undefined if the branch or the object is not there. */
export async function readLatest(scope: Scope): Promise<Head | undefined> {
  const { github, s3 } = scope.target;
  if (github) {
    const sha = await headOf(await scope.repo(github.repo), github.branch);
    return sha === undefined ? undefined : { revision: sha, commit: { repo: github.repo, sha } };
  }
  const upload = await (await objectAt(s3!.key)).current();
  if (!upload) return undefined;
  const { repo: named = '', commit: sha = '' } = upload.metadata;
  const repo = s3!.repos.find((listed) => listed.toLowerCase() === named.toLowerCase());
  const commit = repo && /^[0-9a-f]{40}$/i.test(sha) ? { repo, sha: sha.toLowerCase() } : undefined;
  return { revision: upload.revision, commit, uploadedAt: upload.uploadedAt };
}

/** Whether the key's current object is current only because a newer upload, which has had a run, was deleted. */
async function isUncovered(scope: Scope, head: Head): Promise<boolean> {
  const { run, upload, last } = await readTargetState(scope);
  const newest: Head | undefined = run ?? upload ?? last;
  if (!newest || newest.revision === head.revision) return false;
  // Without versions an upload replaces the one before, and there is nothing to uncover.
  const { isVersion } = await import('../source/s3.ts');
  if (!isVersion(newest.revision) && !isVersion(head.revision)) return false;
  const { key } = scope.target.s3!;
  // A state with no time in it is older than this check. The status file was written just after that upload.
  const newestAt = newest.uploadedAt ?? (await (await objectAt(statusKeyOf(key))).current())?.uploadedAt;
  if (newestAt === undefined || head.uploadedAt! > newestAt) return false;
  // S3's times are whole seconds, so a newer upload can have the same. The one before it is then still there.
  return !(await (await objectAt(key)).has(newest.revision));
}

export async function openSource(scope: Scope, revision: string): Promise<{ source: Source; path: string }> {
  const { github, s3, path } = scope.target;
  if (github) return { source: githubSource(await scope.repo(github.repo), revision, path), path };
  const { key } = s3!;
  const [bytes, { unpack }] = await Promise.all([
    objectAt(key).then((object) => object.read(revision)),
    import('../source/archive.ts'),
  ]);
  if (!bytes)
    throw new Failure({ step: 'fetch', cause: `this version of ${key} is no longer in the bucket` });
  return { source: await unpack(bytes, key, path), path };
}
