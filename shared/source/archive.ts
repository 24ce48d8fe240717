import { LIMITS } from '../core/limits.ts';
import { formatBytes } from '../core/numbers.ts';
import { Failure, messageOf } from '../core/problem.ts';
import { ArchiveRefusal, readTarGz, readZip, unpacksTooLarge, type Item } from './formats.ts';
import { memorySource, type MemoryEntry } from './memory.ts';
import { ancestorsOf, below, isWithin, nameIn, parentOf, resolveIn, SYSTEM_LITTER } from './paths.ts';
import type { Source } from './source.ts';

/**
 * An upload as a source, by the ending of its name: an archive, or one file of YAML or JSON. One folder that
 * wraps everything is taken off, unless `path`, the place to be deployed, shows it to be part of the source.
 */
export async function openArchive(bytes: Buffer, name: string, path = ''): Promise<Source> {
  try {
    if (bytes.length > LIMITS.archiveBytes)
      throw new ArchiveRefusal(`is larger than ${formatBytes(LIMITS.archiveBytes)}, which is the limit`);
    if (/\.(ya?ml|json)$/i.test(name)) return memorySource([{ path: nameIn(name), type: 'file', bytes }]);
    const members = unwrapped(membersOf(await itemsOf(bytes, name)), path);
    for (const { path: link, type, bytes: target } of members)
      if (type === 'link' && resolveIn(parentOf(link), target.toString()) === undefined)
        throw leaves('link', link);
    return memorySource(members);
  } catch (error) {
    if (error instanceof ArchiveRefusal)
      throw new Failure({ step: 'fetch', cause: `${name} ${error.message}` });
    const cause = `${name} is truncated or damaged, or is neither a gzipped tar nor a zip: ${messageOf(error)}`;
    throw new Failure({ step: 'fetch', cause, remedy: 'Pack it and upload it again.' });
  }
}

function itemsOf(bytes: Buffer, name: string): Promise<Item[]> {
  // A target has one key, and people upload both tar and zip archives to it, whatever its ending.
  if (/\.(tar\.gz|tgz|zip)$/i.test(name))
    return bytes.toString('latin1', 0, 2) === 'PK' ? readZip(bytes) : readTarGz(bytes);
  throw new ArchiveRefusal('ends in none of .tar.gz, .tgz, .zip, .yaml, .yml and .json');
}

/** Of two items with one path the later wins, as it does when an archive is extracted. */
function membersOf(items: Item[]): MemoryEntry[] {
  const members = new Map<string, MemoryEntry>();
  let total = 0;
  for (const { name, type, bytes } of items) {
    const path = cleaned(name);
    if (!path) throw leaves('path', name);
    if (SYSTEM_LITTER.test(path)) continue;
    const member = type === 'hard link' ? members.get(cleaned(bytes.toString()) ?? '') : { type, bytes };
    if (!member) throw leaves('link', name);
    if ((total += member.bytes.length) > LIMITS.unpackedBytes) throw unpacksTooLarge();
    members.set(path, { ...member, path });
  }
  for (const folder of new Set([...members.keys()].map(parentOf))) {
    const blocker = [...ancestorsOf(folder), folder].find((step) => members.has(step));
    if (blocker)
      throw new ArchiveRefusal(`holds ${blocker} both as a folder and as a ${members.get(blocker)!.type}`);
  }
  return [...members.values()];
}

function cleaned(name: string): string | undefined {
  return resolveIn('', name.replaceAll('\\', '/'));
}

function leaves(what: 'path' | 'link', name: string): ArchiveRefusal {
  return new ArchiveRefusal(`holds the ${what} ${name}, which leads out of the archive`);
}

function unwrapped(members: MemoryEntry[], path: string): MemoryEntry[] {
  const [wrapper] = ancestorsOf(members[0]?.path ?? '');
  if (!wrapper || !members.every((member) => isWithin(wrapper, member.path))) return members;
  const inner = members.map((member) => ({ ...member, path: below(wrapper, member.path) }));
  const hasPath = (candidates: MemoryEntry[]): boolean =>
    candidates.some((member) => isWithin(path, member.path));
  if (path === '' || !hasPath(members)) return inner;
  if (!hasPath(inner)) return members;
  throw new ArchiveRefusal(
    `holds both ${path} and ${wrapper}/${path}, so either could be meant. Wrap it in a folder of another name.`,
  );
}
