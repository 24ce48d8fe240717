import { readFile, stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../shared/core/duration.ts';
import { Failure, messageOf } from '../shared/core/problem.ts';
import { statusKeyOf } from '../shared/providers/aws/contract.ts';
import { isForbidden, s3Client, S3Object } from '../shared/providers/s3/object.ts';
import { readStatusFile, type StatusFile } from '../shared/providers/s3/status-file.ts';
import type { RevisionOutcome } from '../shared/providers/source-provider.ts';
import { openArchive } from '../shared/source/archive.ts';
import { packArchive } from '../shared/source/pack.ts';

// The uploader's side of an S3 target.

interface Destination {
  bucket: string;
  key: string;
}

const FORMATS = { 'tar.gz': /\.(tar\.gz|tgz)$/i, zip: /\.zip$/i, text: /\.(ya?ml|json)$/i };
const [FIRST_POLL_MS, LONGEST_POLL_MS] = [200, 3000];

/** Gives the new version. */
export async function upload(
  path: string,
  { bucket, key }: Destination,
  { repo, commit }: { repo?: string; commit?: string },
): Promise<string> {
  if ((repo || commit) && !(/^[\w-]+\/[\w.-]+$/.test(repo ?? '') && /^[0-9a-f]{40}$/i.test(commit ?? ''))) {
    throw new Error("to name a commit, give both --repo OWNER/NAME and --commit with the commit's full SHA");
  }
  const bytes = await bytesFor(path, key);
  const Metadata = repo && commit ? { repo, commit } : undefined;
  return new S3Object(s3Client(), bucket, key).write(bytes, { Metadata }).catch((error: unknown) => {
    throw new Failure({
      step: 'fetch',
      cause: `cannot upload to s3://${bucket}/${key}: ${messageOf(error)}`,
    });
  });
}

/** The outcome of that very version: in full, unless a later one has replaced it in the status file. */
export async function waitForOutcome(
  { bucket, key }: Destination,
  revision: string,
  timeoutMs: number,
): Promise<StatusFile | RevisionOutcome> {
  const client = s3Client();
  const [object, statusObject] = [key, statusKeyOf(key)].map((name) => new S3Object(client, bucket, name));
  const deadline = Date.now() + timeoutMs;
  let forbidden = false;
  // Without s3:ListBucket, a key that is not there yet reads as forbidden.
  const unlessForbidden = (error: unknown): undefined => {
    if (!isForbidden(error)) throw error;
    forbidden = true;
  };
  for (let wait = FIRST_POLL_MS; ; wait = Math.min(wait * 1.3, LONGEST_POLL_MS)) {
    const status = await readStatusFile(statusObject!).catch(unlessForbidden);
    if (status) {
      forbidden = false;
      const own = [status, ...status.earlier].find((outcome) => outcome.revision === revision);
      if (own) return own;
      // An upload that is replaced before its turn comes is never deployed, and so has no outcome.
      const current = await object!.current().catch(unlessForbidden);
      if (current?.revision === status.revision) {
        return { revision, status: 'superseded', summary: `Superseded by version ${status.revision}` };
      }
    }
    if (Date.now() >= deadline) {
      throw new Failure({
        step: 'wait',
        cause: `version ${revision} has no outcome after ${formatDuration(timeoutMs)}. Its deploy may still go on`,
        remedy: forbidden
          ? `Check that these credentials have s3:GetObject on ${key} and ${statusKeyOf(key)}.`
          : `Check that a target has the key ${key}, or raise --timeout.`,
      });
    }
    await sleep(wait);
  }
}

async function bytesFor(path: string, key: string): Promise<Buffer> {
  const [wanted, given] = [key, path].map(
    (name) => Object.entries(FORMATS).find(([, end]) => end.test(name))?.[0],
  );
  const isFile = (await stat(path)).isFile();
  if (isFile && given === wanted) {
    const bytes = await readFile(path);
    // A damaged archive is refused here, before it replaces a good one.
    await openArchive(bytes, path);
    return bytes;
  }
  if (wanted !== 'text' && (!isFile || given === 'text'))
    return packArchive(path, wanted as 'tar.gz' | 'zip');
  const fitting =
    wanted === 'text' ? 'one YAML or JSON file' : `a folder, a manifest or a .${wanted} archive`;
  throw new Error(`${path} cannot be uploaded as ${key}, which takes ${fitting}`);
}
