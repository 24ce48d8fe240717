import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { crc32, gunzip } from 'node:zlib';
import { LIMITS } from '../core/limits.ts';
import { formatBytes, formatCount } from '../core/numbers.ts';

/** What an archive holds, under the name that it gives. The bytes of either kind of link are its target. */
export interface Item {
  name: string;
  type: 'file' | 'link' | 'hard link';
  bytes: Buffer;
}

/** Why an archive is refused, in words that follow its name. Any other error means that it is damaged. */
export class ArchiveRefusal extends Error {}

const BLOCK = 512;
const UNIX_TYPE = 0o170000;
const UNIX_LINK = 0o120000;

export async function readTarGz(bytes: Buffer): Promise<Item[]> {
  const [{ Parser }, tar] = await Promise.all([
    import('tar'),
    promisify(gunzip)(bytes, { maxOutputLength: LIMITS.unpackedBytes, chunkSize: 256 * 1024 }).catch(
      (error: NodeJS.ErrnoException) => {
        throw error.code === 'ERR_BUFFER_TOO_LARGE' ? unpacksTooLarge() : error;
      },
    ),
  ]);
  const parser = new Parser({ strict: true });
  parser.push(tar);
  parser.end();
  const items: Item[] = [];
  for (let event; (event = parser.next()) && event.type !== 'end';) {
    if (event.type !== 'entry' || event.entry.type === 'Directory') continue;
    const { path: name, type, size, linkpath = '' } = event.entry;
    checkItem(name, size, items.length + 1);
    if (type === 'SymbolicLink' || type === 'Link')
      items.push({ name, type: type === 'Link' ? 'hard link' : 'link', bytes: Buffer.from(linkpath) });
    else if (type === 'File' || type === 'OldFile' || type === 'ContiguousFile')
      items.push({ name, type: 'file', bytes: tar.subarray(parser.offset, parser.offset + size) });
    else throw new ArchiveRefusal(`holds ${name}, which is not a file, a folder or a link (${type})`);
  }
  // The parser takes a tar that stops between two files as whole. A whole one ends in empty blocks.
  if (tar.length < parser.position + BLOCK) throw new Error('its tar has no end');
  return items;
}

export async function readZip(bytes: Buffer): Promise<Item[]> {
  const { default: yauzl } = await import('yauzl');
  // Names are decoded here, because macOS and Linux write UTF-8 without the flag that says so.
  const zip = await yauzl.fromBufferPromise(bytes, { decodeStrings: false });
  const wanted = [];
  let total = 0;
  for await (const entry of zip.eachEntry()) {
    const name = entry.fileNameRaw.toString();
    checkItem(name, entry.uncompressedSize, zip.entriesRead);
    if ((total += entry.uncompressedSize) > LIMITS.unpackedBytes) throw unpacksTooLarge();
    if (entry.isEncrypted()) throw new ArchiveRefusal('needs a password');
    // No checksum covers a file's name, but a zip stores it twice, so the two are compared.
    const { fileName } = await zip.readLocalFileHeaderPromise(entry);
    if (!fileName.equals(entry.fileNameRaw))
      throw new Error(`the name ${name} is not the same in both its places`);
    if (!/[\\/]$/.test(name)) wanted.push({ name, entry });
  }
  const items: Item[] = [];
  for (const { name, entry } of wanted) {
    // The library stops a file that is larger than it says, but leaves the checksum to us.
    const content = await buffer(await zip.openReadStreamPromise(entry));
    if (crc32(content) !== entry.crc32) throw new Error(`the checksum of ${name} is wrong`);
    const isLink = ((entry.externalFileAttributes >>> 16) & UNIX_TYPE) === UNIX_LINK;
    items.push({ name, type: isLink ? 'link' : 'file', bytes: content });
  }
  return items;
}

function checkItem(name: string, size: number, count: number): void {
  if (count > LIMITS.files)
    throw new ArchiveRefusal(`holds more than ${formatCount(LIMITS.files)} files, which is the limit`);
  if (name.length > LIMITS.pathLength)
    throw new ArchiveRefusal(
      `holds a path longer than ${formatCount(LIMITS.pathLength)} characters, which is the limit`,
    );
  if (size > LIMITS.fileBytes)
    throw new ArchiveRefusal(
      `holds ${name}, which is larger than the limit of ${formatBytes(LIMITS.fileBytes)} for a file`,
    );
}

export function unpacksTooLarge(): ArchiveRefusal {
  return new ArchiveRefusal(`unpacks to more than ${formatBytes(LIMITS.unpackedBytes)}, which is the limit`);
}
