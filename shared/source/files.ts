import { LIMITS } from '../core/limits.ts';
import { formatBytes, formatCount } from '../core/numbers.ts';
import { Failure, type Problem } from '../core/problem.ts';
import { below, byPath, childOf, isWithin, parentOf, resolveIn } from './paths.ts';
import type { Source } from './source.ts';

/** A file as it appears once links are followed. */
export interface SourceFile {
  path: string;
  /** Where its bytes are. It differs from `path` behind a link. */
  real: string;
}

export interface Found {
  files: SourceFile[];
  /** Each link that was followed, and where it led. They are inputs of whatever reads the files. */
  followed: string[];
}

const LONGEST_CHAIN = 40;
const LFS_POINTER = /^version https:\/\/(git-lfs|hawser)\.github\.com\/spec\//;
const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** A problem with a file as a whole. */
export function fileProblem(file: string, cause: string, remedy?: string): Problem {
  return { step: 'read', origin: { file, line: 1 }, cause, ...(remedy && { remedy }) };
}

export function leavingLink(path: string): Problem {
  return fileProblem(path, 'this link leads out of the source', 'Put a copy of what it names in its place.');
}

/**
 * The files at or under a path, following links. What cannot be followed is refused, never left out: an
 * object that seemed to be missing would be pruned. `unwanted` is asked of folders and files alike.
 */
export async function filesAt(
  source: Source,
  path: string,
  unwanted: (path: string) => boolean = () => false,
): Promise<Found> {
  const files: SourceFile[] = [];
  const followed: string[] = [];
  const problems: Problem[] = [];

  /** Says whether anything is at `real`. `chain` counts the links that led there. */
  async function visit(shown: string, real: string, chain: number): Promise<boolean> {
    const appearance = (entry: string): string => childOf(shown, below(real, entry));
    const entries = await source.list(real, (entry) => unwanted(appearance(entry)));
    for (const entry of entries) {
      const onTheWay = !isWithin(real, entry.path);
      const at = onTheWay ? shown : appearance(entry.path);
      if (at !== path && unwanted(at)) continue;
      if (entry.type === 'file') files.push({ path: at, real: entry.path });
      else if (entry.type === 'link')
        await follow(entry.path, at, onTheWay ? below(entry.path, real) : '', chain);
      else {
        const remedy = 'Commit its files to this repository, or deploy it as a source of its own.';
        problems.push(fileProblem(entry.path, 'this is a git submodule, whose files are not here', remedy));
      }
    }
    if (files.length > LIMITS.files || followed.length > 2 * LIMITS.links) {
      const limits = `${formatCount(LIMITS.files)} files or ${formatCount(LIMITS.links)} links`;
      throw new Failure(fileProblem(path || '.', `this holds more than ${limits}, which is the limit`));
    }
    return entries.length > 0;
  }

  async function follow(link: string, shown: string, rest: string, chain: number): Promise<void> {
    const [written] = await source.read([link]);
    const target = resolveIn(parentOf(link), written!.toString());
    if (target === undefined) return void problems.push(leavingLink(link));
    if (chain >= LONGEST_CHAIN || (isWithin(target, link) && !rest))
      throw new Failure(fileProblem(link, 'this link leads round in a circle', 'Remove it.'));
    followed.push(link, childOf(target, rest));
    if (!(await visit(shown, childOf(target, rest), chain + 1)) && !rest)
      problems.push(fileProblem(link, 'this link leads to nothing', 'Restore what it names, or remove it.'));
  }

  await visit(path, path, 0);
  if (problems.length > 0) throw new Failure(problems.slice(0, LIMITS.problems));
  return { files: followed.length > 0 ? files.sort(byPath) : files, followed: [...new Set(followed)] };
}

/** The bytes of files, in one fetch. Refuses one that is too large, or that Git LFS holds. */
export async function readFiles(source: Source, files: SourceFile[]): Promise<Buffer[]> {
  const contents = await source.read(files.map(({ real }) => real));
  const problems = contents.flatMap((bytes, index) => {
    const { real } = files[index]!;
    if (bytes.length > LIMITS.fileBytes) return [tooLarge(real)];
    if (bytes.length > 1024 || !LFS_POINTER.test(bytes.toString('latin1', 0, 60))) return [];
    return [fileProblem(real, 'this is a Git LFS pointer, not the file', 'Commit the file itself to git.')];
  });
  if (problems.length > 0) throw new Failure(problems);
  return contents;
}

export function tooLarge(path: string): Problem {
  return fileProblem(path, `this file is larger than ${formatBytes(LIMITS.fileBytes)}, which is the limit`);
}

export function tooMuch(path: string): Problem {
  const limit = formatBytes(LIMITS.unpackedBytes);
  return fileProblem(path, `with this one, the files come to more than ${limit}, which is the limit`);
}

export function textOf(bytes: Uint8Array, file: string): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    throw new Failure(fileProblem(file, 'this file is not UTF-8 text', 'Save it as UTF-8.'));
  }
}
