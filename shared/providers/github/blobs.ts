import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { LIMITS, MIB } from '../../core/limits.ts';
import type { Repo } from './client.ts';
import { githubError } from './errors.ts';

const CACHE_BYTES = 48 * MIB;
const TARBALL_TIMEOUT_MS = 180_000;
/** Files that a later read may well ask for, and so are worth keeping from a tarball. */
const LIKELY_INPUT = /\.(ya?ml|json|tpl|txt|env|properties|lock|helmignore)$/i;

// Keyed by content, and reached only through a tree that names that content.
const cache = new LRUCache<string, Buffer, Repo>({
  maxSize: CACHE_BYTES,
  sizeCalculation: (bytes) => bytes.length + 256,
  ignoreFetchAbort: true,
  async fetchMethod(sha, _stale, { context: repo }) {
    const { data } = await repo.rest.git.getBlob({ ...repo.at, file_sha: sha });
    return Buffer.from(data.content, 'base64');
  },
});

export function cachedBlob(sha: string): Buffer | undefined {
  return cache.get(sha);
}

/** One request, unless it is cached or already on its way. */
export function fetchBlob(repo: Repo, sha: string): Promise<Buffer> {
  return cache.forceFetch(sha, { context: repo });
}

/**
 * Takes blobs from a commit's tarball, and caches what else looks useful. `git archive` leaves out
 * `export-ignore` files and rewrites `export-subst` ones, so content counts only under the SHA that it
 * hashes to. What is not given back must be fetched by itself.
 */
export async function blobsFromTarball(
  repo: Repo,
  commit: string,
  wanted: { path: string; sha: string }[],
  isNearby: (path: string) => boolean,
): Promise<Map<string, Buffer>> {
  const shas = new Map(wanted.map(({ path, sha }) => [path, sha]));
  const request = { parseSuccessResponseBody: false, signal: AbortSignal.timeout(TARBALL_TIMEOUT_MS) };
  const [{ data }, { entries }] = await Promise.all([
    repo.rest.repos.downloadTarballArchive({ ...repo.at, ref: commit, request }),
    import('tar'),
  ]);
  const found = new Map<string, Buffer>();
  let spare = CACHE_BYTES / 2;
  try {
    for await (const entry of entries(data as ReadableStream<Uint8Array>)) {
      const path = entry.path.slice(entry.path.indexOf('/') + 1);
      if (entry.type !== 'File' || entry.size > LIMITS.fileBytes) continue;
      if (!shas.has(path)) {
        if (entry.size > spare || !(isNearby(path) || LIKELY_INPUT.test(path))) continue;
        spare -= entry.size;
      }
      const bytes = Buffer.from(await entry.arrayBuffer());
      const sha = createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
      cache.set(sha, bytes);
      if (sha === shas.get(path)) found.set(sha, bytes);
    }
  } catch (error) {
    throw githubError(`the tarball of ${repo.name}`, error);
  }
  return found;
}
