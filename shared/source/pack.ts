import { buffer } from 'node:stream/consumers';
import { LIMITS } from '../core/limits.ts';
import { formatBytes } from '../core/numbers.ts';
import { Failure } from '../core/problem.ts';
import { filesAt, readFiles } from './files.ts';
import { openLocal } from './local.ts';
import { below, nameIn, SYSTEM_LITTER } from './paths.ts';
import { withoutPrivate } from './private-files.ts';
import { showingFailure } from './shown.ts';

/** `unpack` takes off one wrapping folder. With one of our own there, it never takes a real one. */
const WRAPPER = 'pilotboat-source';

/** A folder or a file of this machine as an archive. A link is packed as what it leads to. */
export async function packArchive(written: string, format: 'tar.gz' | 'zip' = 'tar.gz'): Promise<Buffer> {
  const { source, path } = openLocal(written);
  const members = await showingFailure(source, async () => {
    const unwanted = (at: string): boolean => SYSTEM_LITTER.test(at) || nameIn(at) === 'node_modules';
    const files = await withoutPrivate(source, path, (await filesAt(source, path, unwanted)).files);
    const contents = await readFiles(source, files);
    return files.map((file, index) => ({
      name: `${WRAPPER}/${below(path, file.path) || nameIn(path)}`,
      bytes: contents[index]!,
    }));
  });
  if (members.length === 0)
    throw new Failure({ step: 'read', cause: `${written} does not exist, or has no files` });
  const archive = await (format === 'zip' ? zip(members) : tarGz(members));
  if (archive.length <= LIMITS.archiveBytes) return archive;
  const cause = `${written} packs to ${formatBytes(archive.length)}, and the limit is ${formatBytes(LIMITS.archiveBytes)}`;
  throw new Failure({ step: 'read', cause });
}

async function tarGz(members: { name: string; bytes: Buffer }[]): Promise<Buffer> {
  const { create, WriteEntry } = await import('tar');
  const entries = members.map(({ name, bytes }) => new WriteEntry({ path: name, mode: 0o644 }, bytes));
  return buffer(create({ gzip: true, strict: true }, entries));
}

async function zip(members: { name: string; bytes: Buffer }[]): Promise<Buffer> {
  const { default: yazl } = await import('yazl');
  const file = new yazl.ZipFile();
  for (const { name, bytes } of members) file.addBuffer(bytes, name);
  file.end();
  return buffer(file.outputStream);
}
