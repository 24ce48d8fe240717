import { hash } from 'node:crypto';
import { listing } from './listing.ts';
import type { Entry, Source } from './source.ts';

/** An entry with its content. A link's is its target. */
export interface MemoryEntry extends Entry {
  bytes: Buffer;
}

export function memorySource(members: MemoryEntry[]): Source {
  const list = listing(members.map(({ path, type }) => ({ path, type })));
  const contents = new Map(members.map(({ path, bytes }) => [path, bytes]));
  return {
    list: async (path) => list(path),
    read: async (paths) => paths.map((path) => contents.get(path)!),
    hashes: async (paths) => paths.map((path) => hash('sha256', contents.get(path)!)),
  };
}
