import type { App } from '../config/app.ts';
import type { Outcome } from '../deploy/types.ts';
import type { Problem } from '../object/problem.ts';
import type { Manifest, ObjectRef, Provenance } from '../object/types.ts';
import type { Action } from '../plan/types.ts';
import type { Inputs } from '../render/types.ts';

/** An object that an app owns, or was about to create. */
export interface Owned extends ObjectRef {
  uid?: string;
  /** What we last wrote, hashed. Absent while a write is intended but not known to be done. */
  wrote?: string;
  /** Our `managedFields` entry after that write, hashed, and the `resourceVersion` it left. */
  fields?: string;
  version?: string;
  /** It was adopted or handed over, so neither undo nor rollback deletes it. */
  inherited?: true;
  /** Created for the app but shared, like its namespace. It is never deleted. */
  shared?: true;
  hook?: true;
  /** It holds decrypted or looked-up values, so no diff shows what it was. */
  sensitive?: true;
  /** Of a Secret's live values. Absent if it is not known. */
  provenance?: Provenance;
  /** The PVCs of the workloads that have used this Secret. `#` stands for a StatefulSet pod's ordinal. */
  pvcs?: string[];
  /** A Job that was seen to complete, and then deletes itself. */
  finished?: true;
  /** Why the last wait had no evidence that it is healthy. */
  unverified?: string;
  /** Why it stays although the app no longer renders it. */
  kept?: string;
  /** The app no longer renders it. */
  dropped?: Drop;
  /** Its deletion has been decided, and started unless it is `kept` for now. Cleanup may finish it. */
  pruning?: true;
  /** The replicas of a workload that is being recreated, in case we die while it is absent. */
  replicas?: number;
  /** A hash of fields that others added and a scan found to be no drift, such as defaults after a restore. */
  harmless?: string;
  /** In how many scans in a row each field had to be healed. */
  heals?: Record<string, number>;
}

/** What the rule on large prunes must remember of an object that is no longer rendered. */
export interface Drop {
  /** How many objects the app had before the deploy that dropped it. */
  appSize: number;
  /** It is generated, and another object with a new hash in its name took its place. */
  replaced?: true;
  /** It is on the list of a large prune that waits for a confirmation. */
  waiting?: true;
}

/** What a render read, and the digest of it. */
export interface Fingerprint {
  inputs: Inputs;
  digest: string;
}

export interface Hold {
  kind: 'rollback' | 'suspended' | 'deleted';
  by: string;
  at: string;
  /** A rollback holds until these inputs change. */
  against?: Fingerprint;
  /** The rollback was automatic, so the revision that it holds against is a failed one. */
  automatic?: true;
}

export interface ReleaseSummary {
  number: number;
  revision: string;
  at: string;
  by: string;
  outcome: Outcome;
  /** The release that it restored. */
  rollbackOf?: number;
  /** A keyed hash of its objects. */
  digest: string;
  /** How many Secrets hold it. */
  parts: number;
}

/** The last try at a deploy, even one that did not parse. */
export interface Attempt {
  revision: string;
  at: string;
  outcome: Outcome;
  problems: Problem[];
  /** Absent if it did not render, and for a rollback. */
  source?: Fingerprint;
  /** What it has done so far, for the report of a later slice. */
  done?: { action: Action; object: ObjectRef }[];
}

/** In place of a release's number, in the rollout that keeps track of a deletion's hooks and waits. */
export const DELETION = 0;

/** The unfinished work of the newest release. The next deploy inherits it. */
export interface Rollout {
  release: number;
  /** Some of its objects may be written and others not, so the cluster matches no release. */
  mixed?: true;
  /** It rebuilt a lost record, so it prunes nothing, in this slice or a later one. */
  rebuilt?: true;
  /** Present if the release changes something, so that hooks are owed: those that have finished. */
  hooksDone?: string[];
  /**
   * A hook that was started and not seen to finish. `run` tells its object from an earlier run's. It has no
   * `name` if an earlier release started it. `install` is what its success adds to `installHooksDone`.
   */
  runningHook?: { name?: string; object: ObjectRef; run: string; deadline: number; install?: string };
  /** The wait that was last begun, and when it gives up. It outlasts a pause. */
  wait?: { name: string; deadline: number };
}

/** An app's one piece of current state. It holds no Secret's value. */
export interface AppRecord {
  app: string;
  /** Absent for an app that the CLI deploys. */
  target?: string;
  /** Shared by the apps that the CLI deploys from one `pilotboat.yaml`. */
  family?: string;
  /** It has been rolled out or adopted, so its next release is an upgrade. */
  installed?: true;
  /** The install hooks that have succeeded for its objects, under this app or one that handed them over. */
  installHooksDone?: string[];
  settings: Pick<App, 'namespace' | 'timeoutMs' | 'drift' | 'ignore' | 'health'> & Partial<Pick<App, 'path'>>;
  objects: Owned[];
  /** Oldest first. */
  releases: ReleaseSummary[];
  /** The release that the cluster is meant to match. */
  current?: number;
  hold?: Hold;
  attempt?: Attempt;
  rollout?: Rollout;
  /** Nothing is owed: the last attempt ended healthy, with no prune put off. */
  settled?: true;
  /** A hold was lifted and no deploy has followed, so pushes may have been skipped. */
  resumed?: true;
  /** It came back from a backup and no deploy has followed, so the cluster may be ahead of it. */
  restored?: true;
}

/** A numbered deploy's objects, as they were after rendering and mutating. */
export interface Release {
  manifests: Manifest[];
  /** Decrypted and looked-up values, to scrub from reports of drift and rollback. */
  secrets: string[];
}
