import type { ObjectRef } from '../../core/types.ts';

/** A line for a POSIX shell, in which each word stays one word and is never expanded. */
export function commandLine(...words: string[]): string {
  return words.map((word) => (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : quoted(word))).join(' ');
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** `widget.example.com/a -n shop`. With the kind in front, no name can pass for a flag. */
function addressWords({ group, kind, namespace, name }: ObjectRef): string[] {
  return [`${kind.toLowerCase()}${group && `.${group}`}/${name}`, ...(namespace ? ['-n', namespace] : [])];
}

export function kubectl(verb: string, object: ObjectRef, ...flags: string[]): string {
  return commandLine('kubectl', verb, ...addressWords(object), ...flags);
}

export function removalCommand(object: ObjectRef, finalizer: string): string {
  return commandLine('pilotboat', 'cleanup', '--release', ...addressWords(object), '--finalizer', finalizer);
}
