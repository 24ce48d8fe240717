import type { Problem } from './problem.ts';
import type { HookPhase } from './traits.ts';
import type { ObjectRef, Origin } from './types.ts';

/** One field that differs. An absent side means that the field is added, or removed. */
export interface FieldChange {
  /** As people write it: `spec.template.spec.containers[name=web].image`. */
  path: string;
  from?: unknown;
  to?: unknown;
  /** The values are secret. Each side that exists is the text `(hidden)`. */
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
