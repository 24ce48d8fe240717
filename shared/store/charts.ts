import type { Problem } from '../core/problem.ts';
import type { Manifest } from '../core/types.ts';
import type { Resource } from '../kube/discovery.ts';

// What is stored of an app's charts.

/** One Helm release of an app, as its record knows it. */
export interface ChartState {
  /** `namespace/releaseName`. */
  release: string;
  /** The chart's name. */
  name: string;
  /** `.Release.Revision`. */
  revision: number;
  /** A hash of the chart's files, its flags and its values, with secret values masked. */
  digest: string;
  /** It has been rolled out or adopted, so its next render is an upgrade. */
  installed?: true;
}

/** One `lookup` of a chart, and hashes of each object that it found, by `idOf`. */
export interface SeenLookup {
  lookup: { resource: Resource; namespace?: string; name?: string };
  found: Record<string, { whole: string; byOthers: string }>;
}

/** What Helm made of a chart, and from what. It holds secret values, so only a release stores it. */
export interface ChartRender {
  state: ChartState;
  isInstall: boolean;
  /** A hash of the values as Helm got them. */
  values: string;
  /** The names of the chart's own CRDs and APIServices. */
  providers: string[];
  /** A hash of Helm's version, the cluster's version, and the APIs that others installed. */
  environment: string;
  lookups: SeenLookup[];
  /** Each template's output, by Helm's name for it. */
  files: [string, string][];
  /** What further renders showed about each object of that output, in order. */
  findings: Pick<Manifest, 'sensitive' | 'provenance'>[];
  warnings: Problem[];
}
