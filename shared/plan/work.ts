import type { Cluster } from '../cluster/cluster.ts';
import type { Resource } from '../cluster/discovery.ts';
import type { App } from '../config/app.ts';
import type { Grant } from '../config/grant.ts';
import type { Problem } from '../object/problem.ts';
import type { Traits } from '../object/traits.ts';
import type { FieldPath, KubeObject, Manifest, ObjectRef } from '../object/types.ts';
import type { AppRecord, Owned } from '../release/types.ts';
import type { Scrubber } from '../report/scrub.ts';
import type { Member } from './fieldset.ts';
import type { Change } from './types.ts';

/** A rendered object, placed in the cluster and carrying our marks. */
export interface Desired extends Manifest {
  ref: ObjectRef;
  id: string;
  resource: Resource;
  traits: Traits;
  hash: string;
  /** An autoscaler of the same app sets its replicas. */
  autoscaled?: true;
}

/** The other apps of the same source. */
export interface Siblings {
  /** Why an object that this app no longer renders must stay for now, if it must. */
  needs(id: string): Promise<string | undefined>;
  /** Whether that app is of this source and no longer renders the object. */
  givesUp(app: string, id: string): Promise<boolean>;
  /** What the apps that this one depends on render. Only a preview asks: a deploy finds it in the cluster. */
  upstream?: () => Promise<KubeObject[]>;
}

export interface PlanContext {
  cluster: Cluster;
  grant: Grant;
  app: Pick<App, 'name' | 'namespace' | 'ignore' | 'adopt'>;
  /** A preview tries every write as a dry run. Drift also counts what others added. */
  purpose: 'deploy' | 'preview' | 'rollback' | 'drift';
  /** Live fields that a heal must leave as they are. */
  leave?: Member[];
  /** The app's record, by `idOf`. */
  owned: ReadonlyMap<string, Owned>;
  /** Whether an earlier write of this plan may change what the server makes of the object. */
  dependsOnWrites?: (desired: Desired) => boolean;
  /** Whether this plan has yet to write a new version of the object with this id. */
  willWrite?: (id: string) => boolean;
  hasRecord: (app: string) => Promise<boolean>;
  /** An object as each stored release of the app has it. */
  earlierBodies: (id: string) => Promise<KubeObject[]>;
  /** Another app's record. A failed read throws. */
  recordOf: (app: string) => Promise<AppRecord | undefined>;
  scrubber: Scrubber;
  siblings?: Siblings;
  /** For unmerged code: whether a Secret's source may have changed. Its values are then never compared. */
  review?: (secret: Desired) => boolean;
}

/** An edit of `managedFields` that must come before an apply. */
export interface Takeover {
  /** Fields to own alone, so that an apply which leaves them out removes them. */
  seize: Member[];
  /** Fields to stop owning, so that an apply which leaves them out keeps them. */
  disown: Member[];
  /** Managers whose entries go. */
  retire: string[];
}

/** Recreating a StatefulSet around its pods, with other claim templates. */
export interface Regrowth {
  templates: unknown[];
  claims: { name: string; patch: object }[];
}

/** One write, with all that making it and undoing it needs. Unlike its `change`, it holds Secrets' values. */
export interface Write {
  desired: Desired;
  body: KubeObject;
  /** Absent if no value changes, and the write only brings our `managedFields` entry up to date. */
  change?: Change;
  /** The object as it was, as JSON, which takes a fraction of the memory. */
  before?: { uid: string; json: string };
  /** Our own object of this name is still terminating. */
  awaitGone?: string;
  takeover?: Takeover;
  regrowth?: Regrowth;
  /** For a StatefulSet that is created: claims of an earlier one, to grow first. */
  claims?: Regrowth['claims'];
  /** Live maps that must be emptied before the apply, which cannot do that. */
  emptied?: FieldPath[];
  /** The live replicas of a workload that this write deletes and creates again. */
  replicas?: number;
  /** It is adopted, or handed over by the app named in `from`. */
  inherited?: true;
  from?: string;
  /** API versions that its `managedFields` must stop naming before the apply. */
  outdated?: string[];
  /** It leaves out a field that someone else sets for now, so the next plan must look again. */
  provisional?: true;
}

/** An object to delete. */
export interface Removal {
  ref: ObjectRef;
  resource: Resource;
  uid: string;
  wave: number;
  terminating: boolean;
}

/** What the plan makes of one desired object. */
export type Verdict =
  /** `entry` replaces the record's. `skipped` says that it is not ours to wait for. */
  | { kind: 'unchanged'; entry?: Owned; skipped?: true; warnings?: Problem[] }
  | { kind: 'write'; write: Write; warnings?: Problem[] }
  | { kind: 'refused'; problems: Problem[] };
