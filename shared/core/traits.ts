import type { ObjectRef } from './types.ts';

/** `sync` hooks run among the objects of their wave. `fail` hooks run after a failed deploy. */
export type HookPhase = 'pre' | 'sync' | 'post' | 'fail' | 'pre-delete' | 'post-delete';

export interface HookTraits {
  /** `when` limits a phase to an app's first release, or to the later ones. */
  runs: { phase: HookPhase; when?: 'install' | 'upgrade' }[];
  /** An earlier run's object always goes before a new run. These say what goes right after one. */
  deleteOnSuccess: boolean;
  deleteOnFailure: boolean;
}

/** What an object's annotations, ours or another tool's, ask of the engine. */
export interface Traits {
  /** Waves deploy in rising order. For a hook this is its order within its phase. */
  wave: number;
  hook?: HookTraits;
  /** Not for the cluster at all, such as a Helm test or Kustomize's local configuration. */
  omit?: true;
  /** `create-only`: written only if absent. `never`: neither written nor pruned. Neither can drift. */
  writes?: 'create-only' | 'never';
  /** Created if absent and otherwise left alone, whoever owns it. Never pruned. */
  shared?: true;
  /** `immutable`: recreate after an immutable-field error. `always`: recreate on any change. */
  replace?: 'immutable' | 'always';
  /** The annotation that forbids pruning it, as written, to give as the reason. */
  keepOnPrune?: string;
  /** The annotation that forbids deleting it with its app, as written. */
  keepOnDelete?: string;
  /** It may be deleted although it holds data. */
  disposable?: true;
  /** It has no status to wait for, so it is healthy once written. */
  healthy?: true;
  /** Its kind need not exist until its turn comes. */
  awaitsKind?: true;
  /** Objects that must be healthy before it is written. */
  dependsOn?: ObjectRef[];
}
