import { GetObjectCommand, HeadObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { LIMITS } from '../../core/limits.ts';
import { formatBytes } from '../../core/numbers.ts';
import { Failure } from '../../core/problem.ts';
import { clientOptions } from '../aws/clients.ts';

export interface Upload {
  revision: string;
  /** In milliseconds, though S3 keeps only whole seconds. */
  uploadedAt: number;
  metadata: Record<string, string>;
}

const BY_ETAG = 'etag:';

/** One key of a bucket. */
export class S3Object {
  readonly #client: S3Client;
  readonly #at: { Bucket: string; Key: string };

  constructor(client: S3Client, bucket: string, key: string) {
    this.#client = client;
    this.#at = { Bucket: bucket, Key: key };
  }

  /** What the key holds now, or undefined if nothing. */
  async current(): Promise<Upload | undefined> {
    const head = await this.#client.send(new HeadObjectCommand(this.#at)).catch(ifMissing);
    if (!head) return undefined;
    return {
      revision: revisionOf(head),
      uploadedAt: Number(head.LastModified),
      metadata: head.Metadata ?? {},
    };
  }

  /** Whether a revision is still in the bucket. */
  async has(revision: string): Promise<boolean> {
    const command = new HeadObjectCommand({ ...this.#at, ...selectorOf(revision) });
    return (await this.#client.send(command).catch(ifMissing)) !== undefined;
  }

  /** The bytes of one revision, or of the current one. Undefined if it is gone. */
  async read(revision?: string): Promise<Buffer | undefined> {
    const which = revision === undefined ? {} : selectorOf(revision);
    const object = await this.#client.send(new GetObjectCommand({ ...this.#at, ...which })).catch(ifMissing);
    if (!object?.Body) return undefined;
    if ((object.ContentLength ?? 0) > LIMITS.archiveBytes) {
      await object.Body.transformToWebStream().cancel();
      const cause = `${this.#at.Key} is larger than ${formatBytes(LIMITS.archiveBytes)}, which is the limit`;
      throw new Failure({ step: 'fetch', cause });
    }
    const { buffer, byteOffset, length } = await object.Body.transformToByteArray();
    return Buffer.from(buffer, byteOffset, length);
  }

  /** Gives the new revision. */
  async write(
    body: Buffer | string,
    options: { Metadata?: Record<string, string>; ContentType?: string },
  ): Promise<string> {
    return revisionOf(await this.#client.send(new PutObjectCommand({ ...this.#at, ...options, Body: body })));
  }
}

export function s3Client(): S3Client {
  return new S3Client({ ...clientOptions(), followRegionRedirects: true });
}

export function isForbidden(error: unknown): boolean {
  return statusOf(error) === 403;
}

/** Whether a revision is one of S3's versions, as opposed to the ETag of an object that has none. */
export function isVersion(revision: string): boolean {
  return !revision.startsWith(BY_ETAG);
}

function selectorOf(revision: string): { VersionId: string } | { IfMatch: string } {
  return isVersion(revision) ? { VersionId: revision } : { IfMatch: `"${revision.slice(BY_ETAG.length)}"` };
}

// Where versioning is off or suspended, every upload has no version, or the version `null`.
function revisionOf({ VersionId, ETag = '' }: { VersionId?: string; ETag?: string }): string {
  return VersionId && VersionId !== 'null' ? VersionId : BY_ETAG + ETag.replaceAll('"', '');
}

// An answer to HEAD has no body, and so no error code. 412 means that the key holds something else by now.
function ifMissing(error: Error): undefined {
  const status = statusOf(error);
  if ((status === 404 && error.name !== 'NoSuchBucket') || status === 412) return undefined;
  throw error;
}

function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}
