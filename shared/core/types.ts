/** A step into an object: a key of a map, or an index into a list. */
export type FieldPath = readonly (string | number)[];

/** The `fieldsV1` tree of a `managedFields` entry. */
export interface FieldSet {
  [step: string]: FieldSet;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: 'Apply' | 'Update';
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: FieldSet;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface Metadata {
  /** Empty only in a hook that uses `generateName`. */
  name: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
}

/** An object as raw JSON. Nothing models its fields, so nothing can drop one. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: unknown;
}

/** An object's identity, which never includes its API version. The core group is ''. */
export interface ObjectRef {
  group: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** A place in the source. `file` is relative to the source's root, with forward slashes. */
export interface Origin {
  file: string;
  line: number;
}

/** The fields of a rendered object that its source does not determine. A Secret's keys are given under `data`. */
export interface Provenance {
  /** The chart gives them another value at its next render, as `randAlphaNum` does with no `lookup` around it. */
  generated?: FieldPath[];
  /** Keys of a Secret that the chart reads from the cluster with `lookup`, even if it made the first value up. */
  lookedUp?: FieldPath[];
  /** Those of `lookedUp` that are text of the chart's with looked-up values in it as they are, such as a URL. */
  interpolated?: FieldPath[];
}

/** One rendered object. */
export interface Manifest {
  body: KubeObject;
  origin: Origin;
  /** The line of a field, or of its nearest ancestor that the file has. Only called to report a problem. */
  lineOf?: (path: FieldPath) => number;
  /** Decrypted or looked-up values are in it, so its diff shows paths only. Secrets need not say so. */
  sensitive?: boolean;
  /** Every Secret of a release has one, unless an earlier version stored that release. */
  provenance?: Provenance;
  /** Its chart is being installed, even if the rest of the app is being upgraded. */
  installs?: true;
  /** It is from a chart's crds/, so it may exist already and belong to someone else. */
  fromCrds?: true;
  /** What mutators did to it, for the plan to show. */
  mutations?: string[];
}
