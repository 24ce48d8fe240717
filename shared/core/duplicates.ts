import { traitsOf } from './annotations.ts';
import { problemAt, type Problem } from './problem.ts';
import { idOf, refOf } from './ref.ts';
import type { KubeObject, Manifest } from './types.ts';

/** What two copies of an object share. Undefined for one that has no name yet, or is never applied. */
export function identityOf(body: KubeObject): string | undefined {
  const { omit, hook } = traitsOf(body);
  if (omit || !body.metadata.name) return undefined;
  // A chart may render one object both as a hook and normally, so that it exists while other hooks run.
  return idOf(refOf(body)) + (hook ? JSON.stringify(hook.runs) : '');
}

/** A problem for each object that stands twice, naming both places. Namespaces should be defaulted first. */
export function duplicatesIn(manifests: Manifest[]): Problem[] {
  const seen = new Map<string, Manifest>();
  const problems: Problem[] = [];
  for (const manifest of manifests) {
    const id = identityOf(manifest.body);
    if (!id) continue;
    const first = seen.get(id);
    if (!first) seen.set(id, manifest);
    else {
      const cause = `the same object is also at ${first.origin.file}:${first.origin.line}`;
      problems.push(problemAt(manifest, { step: 'read', cause, remedy: 'Remove or rename one of them.' }));
    }
  }
  return problems;
}
