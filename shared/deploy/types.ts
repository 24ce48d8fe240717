import type { Cluster } from '../cluster/cluster.ts';
import type { AdoptRule } from '../config/app.ts';
import type { Grant } from '../config/grant.ts';
import type { Unverified } from '../health/types.ts';
import type { Problem, Step } from '../object/problem.ts';
import type { ObjectRef } from '../object/types.ts';
import type { LargePrune } from '../plan/large-prune.ts';
import type { Change, Plan } from '../plan/types.ts';
import type { RenderAccess } from '../render/types.ts';
import type { Source } from '../source/source.ts';

export interface Progress {
  app: string;
  step: Step;
  /** Plain text, such as `waiting for Deployment shop/web: 1 of 3 replicas are available`. */
  message: string;
}

/** Who acts on which cluster, within what bounds. Every operation of the engine takes one. */
export interface Session {
  /** Reads and writes the app's objects. It may impersonate the target's ServiceAccount. */
  cluster: Cluster;
  /** Reads and writes records, releases and Leases, as Pilotboat itself. */
  system: Cluster;
  /** The target's name. Absent in the CLI. */
  target?: string;
  grant: Grant;
  /** Who asked: a GitHub login, or the CLI's user. Kept in records. */
  actor: string;
  /** Once it fires, work stops at the next wait or app, with the outcome `pending`. Calling again goes on. */
  pause?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface SourceRequest {
  source: Source;
  /** Where `pilotboat.yaml` may be, relative to the source's root. */
  path: string;
  /** A commit, an object's version, or what the CLI says of its folder. */
  revision: string;
  access: RenderAccess;
  /** The app's name when there is no `pilotboat.yaml`. */
  defaultApp: string;
  /** The CLI's flags, which override `pilotboat.yaml`. `app` picks one app. */
  overrides?: { app?: string; namespace?: string; timeoutMs?: number; adopt?: AdoptRule };
  /**
   * `push`: skip apps that are held, or whose inputs have not changed. `continue`: the same, as a later
   * slice of a push, which does not try again what failed at this revision. `rerun`: a person asked, so
   * render everything and lift a rollback's hold.
   */
  trigger: 'push' | 'continue' | 'rerun';
  /** Apps that an earlier slice has begun. For them the trigger is `continue`. */
  begun?: string[];
  /** The digests of the large prunes that may go ahead, besides each app's `confirmPrune`. */
  confirmedPrunes?: string[] | 'all';
  /** Skip the last wait for health. */
  noWait?: boolean;
}

export type Outcome =
  /** Rolled out and healthy. */
  | 'healthy'
  /** Written, without the wait for health. */
  | 'applied'
  /** Written, but it did not become healthy. */
  | 'unhealthy'
  /** It did not become healthy, so the last healthy release is back. */
  | 'rolled-back'
  /** Refused or rejected. */
  | 'failed'
  /** Not tried, because an app that it depends on failed. */
  | 'blocked'
  /** Skipped, because it is rolled back, suspended or deleted. */
  | 'held'
  /** Paused. A later call goes on from here. */
  | 'pending'
  | 'deleted';

export interface AppResult {
  app: string;
  outcome: Outcome;
  /** The release that is now current. */
  release?: number;
  /** The last healthy release before that one: what "Roll back" would restore. */
  previousRelease?: number;
  /** What was done, in order, earlier slices of the same release included. */
  changes: Change[];
  unchanged: number;
  /** A large prune that was not carried out, because nobody has confirmed it. */
  waitingPrune?: LargePrune;
  /** After a rejected write: each earlier write, and why it stays if it could not be undone. */
  undone: { object: ObjectRef; stays?: string }[];
  problems: Problem[];
  warnings: Problem[];
  /** Plain sentences, such as who holds the app, or that a StatefulSet still runs old pods. */
  notes: string[];
  /** The objects that count as healthy with no evidence. Absent unless the app passed a wait. */
  unverified?: Unverified[];
  /** Milliseconds in each step. */
  timings: Partial<Record<Step, number>>;
}

export interface SourceResult {
  /** `pending` if any app is; else `failed` if any is not well; `held` if any is held; else `succeeded`. */
  verdict: 'succeeded' | 'failed' | 'held' | 'pending';
  apps: AppResult[];
  /** Problems of the source as a whole, such as a `pilotboat.yaml` that does not parse. */
  problems: Problem[];
  /** Such as an app that was dropped from `pilotboat.yaml` and keeps running. */
  warnings: Problem[];
}

export interface AppPlan extends Plan {
  app: string;
  /** Why a deploy would skip this app, if it would. */
  skipped?: string;
}

export interface SourcePlan {
  apps: AppPlan[];
  problems: Problem[];
  warnings: Problem[];
}
