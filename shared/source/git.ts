import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/** The work tree that holds a folder, if any does. */
export function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/** The commit that a work tree has checked out. It reads git's files, because starting git takes longer. */
export function checkedOutCommit(repository: string): string | undefined {
  const dotGit = join(repository, '.git');
  // In a linked work tree or a submodule, .git is a file that names the real folder.
  const own = statSync(dotGit).isFile()
    ? resolve(repository, textAt(dotGit).replace('gitdir: ', ''))
    : dotGit;
  const common = resolve(own, textAt(join(own, 'commondir')));
  const head = textAt(join(own, 'HEAD'));
  const ref = /^ref: (.+)/.exec(head)?.[1];
  const packed = (): string | undefined =>
    textAt(join(common, 'packed-refs'))
      .split('\n')
      .find((line) => line.endsWith(` ${ref}`));
  return /^[0-9a-f]{40,64}/.exec(ref ? textAt(join(common, ref)) || (packed() ?? '') : head)?.[0];
}

function textAt(file: string): string {
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
}
