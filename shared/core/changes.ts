import type { Problem } from './problem.ts';
import type { HookPhase } from './traits.ts';
import type { KubeObject, ObjectRef, Origin } from './types.ts';

/** One field that differs. An absent side means that the field is added, or removed. */
export interface FieldChange {
  /** As people write it: `spec.template.spec.containers[name=web].image`. */
  path: string;
  from?: unknown;
  to?: unknown;
  /** The values are secret. Each side that exists is the text `(hidden)`. With neither, they were not compared. */
  hidden?: true;
}

export type Action = 'create' | 'update' | 'adopt' | 'replace' | 'prune' | 'keep';

/** What a deploy will do to one object, and why. It holds no Secret's value, so it is safe to show. */
export interface Change {
  action: Action;
  object: ObjectRef;
  origin?: Origin;
  reason?: string;
  fields?: FieldChange[];
  /** For a generated ConfigMap or Secret that is created: its name under the old hash. `fields` is the diff from that object. */
  previous?: string;
  /** For a creation: the object. Absent if it is sensitive, or past what a report can show. A Secret has only its keys. */
  content?: KubeObject;
  /** What mutators did to it. */
  mutations?: string[];
}

export interface Plan {
  /** In the order in which they are made. Unchanged objects are only counted. */
  changes: Change[];
  unchanged: number;
  hooks: { phase: HookPhase; object: ObjectRef }[];
  /** What stops the deploy before its first write. */
  refusals: Problem[];
  warnings: Problem[];
}
