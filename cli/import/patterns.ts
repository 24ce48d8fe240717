import { posix } from 'node:path';

/** Whether text matches one of Argo CD's patterns, in which a * also matches slashes. */
export function matches(text: string, pattern: string): boolean {
  return posix.matchesGlob(text.replaceAll('/', '\0'), pattern.replaceAll('/', '\0'));
}
