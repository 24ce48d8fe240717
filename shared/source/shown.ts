import { Failure, type Problem } from '../core/problem.ts';
import type { Origin } from '../core/types.ts';
import type { Source } from './source.ts';

/** Rewrites the origins of problems or manifests to paths that the source's user can open. */
export function showing(source: Source): <T extends { origin?: Origin }>(item: T) => T {
  const known = new Map<string, string>();
  return (item) => {
    if (!item.origin || !source.shown || item.origin.file.includes('://')) return item;
    const { file, line } = item.origin;
    if (!known.has(file)) known.set(file, source.shown(file));
    return { ...item, origin: { file: known.get(file)!, line } };
  };
}

/** Runs work that reads a source, and shows the origins of its failure likewise. */
export async function showingFailure<T>(source: Source, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof Failure ? new Failure(error.problems.map<Problem>(showing(source))) : error;
  }
}
