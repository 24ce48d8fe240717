import { traitsOf } from './annotations.ts';
import { problemAt, type Problem } from './problem.ts';
import { idOf, refOf } from './ref.ts';
import type { Manifest } from './types.ts';

/** A problem for each object that stands twice, naming both places. Namespaces should be defaulted first. */
export function duplicatesIn(manifests: Manifest[]): Problem[] {
  const seen = new Map<string, Manifest>();
  const problems: Problem[] = [];
  for (const manifest of manifests) {
    if (!manifest.body.metadata.name) continue;
    const { omit, hook } = traitsOf(manifest.body);
    if (omit) continue;
    // A chart may render one object both as a hook and normally, so that it exists while other hooks run.
    const id = idOf(refOf(manifest.body)) + (hook ? JSON.stringify(hook.runs) : '');
    const first = seen.get(id);
    if (!first) seen.set(id, manifest);
    else {
      const cause = `the same object is also at ${first.origin.file}:${first.origin.line}`;
      problems.push(problemAt(manifest, { step: 'read', cause, remedy: 'Remove or rename one of them.' }));
    }
  }
  return problems;
}
