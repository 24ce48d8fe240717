// What git holds at one commit of a safety sequence, and the manifests that this means.
import {
  annotated,
  configMap,
  deployment,
  job,
  statefulSet,
  widget,
  widgetCrd,
} from '../../support/objects.ts';
import { yaml } from '../../support/stage.ts';
import { refused } from '../trial.ts';
import { mutable } from './admission.ts';

/** What stays the same through a sequence. */
export interface Setup {
  /** The app is a chart, with install hooks and generated Secrets. */
  chart: boolean;
  /** The chart also has a Secret that every render generates anew. */
  token: boolean;
  database: boolean;
  /** Who installs the CRD, if there is one. */
  crd: 'app' | 'operator' | 'none';
  onUnhealthy: 'keep' | 'rollback';
  pushing: boolean;
}

export interface Commit {
  app: string;
  /** The Deployment's name. */
  web: string;
  image: number;
  /** Whether the Deployment, the ConfigMap and the Widget each have a field that can be dropped. */
  optional: boolean;
  /** The items that are left out. */
  dropped: string[];
  replicas: number;
  whenScaled: 'Retain' | 'Delete';
  whenDeleted: 'Retain' | 'Delete';
  /** An index of `CRD_STAGES`. */
  crdStage: number;
  widgetVersion: string;
  flaw?: 'rejected' | 'unhealthy';
}

/** The served and unserved versions of a CRD as it moves from v1 to v2. The first is the storage version. */
export const CRD_STAGES = [{ v1: true }, { v2: true, v1: true }, { v2: true, v1: false }, { v2: true }];

export function crdAt(group: string, stage: number) {
  const crd = widgetCrd(group, Object.keys(CRD_STAGES[stage]));
  for (const version of crd.spec.versions) version.served = CRD_STAGES[stage][version.name];
  return crd;
}

/** The objects whose every value is in git. */
export function manifestsOf(setup: Setup, commit: Commit, group: string) {
  const { image, replicas, whenScaled, whenDeleted } = commit;
  const optional = commit.optional ? { optional: 'yes' } : {};
  const env = Object.entries({ always: 'yes', ...optional }).map(([name, value]) => ({ name, value }));
  const database = statefulSet('db', '1Gi', {
    replicas,
    persistentVolumeClaimRetentionPolicy: { whenScaled, whenDeleted },
  });
  if (setup.chart)
    database.spec.template.spec.containers[0].envFrom = ['db', 'root'].map((name) => ({
      secretRef: { name },
    }));
  const items = {
    settings: configMap('settings', { image: String(image), ...optional }),
    extra: configMap('extra'),
    web: mutable(deployment(commit.web, { image: `example/web:${image}`, env })),
    database: setup.database && database,
    crd: setup.crd === 'app' && crdAt(group, commit.crdStage),
    widget:
      setup.crd !== 'none' &&
      widget(group, 'w', { spec: { size: image, ...optional } }, commit.widgetVersion),
  };
  return Object.entries(items).flatMap(([name, item]) =>
    item && !commit.dropped.includes(name) ? [item] : [],
  );
}

const FLAWS = {
  // A Job is written after the other workloads, so there is something to undo.
  rejected: refused(job('refused')),
  unhealthy: job('broken', { image: 'example/crash' }),
};

const RANDOM = '{{ randAlphaNum 16 | b64enc }}';
const secretText = (metadata, value) =>
  `apiVersion: v1\nkind: Secret\nmetadata: ${JSON.stringify(metadata)}\ndata:\n  password: ${value}\n`;
const LOOKED_UP = `{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
${secretText({ name: 'db' }, `{{ if $live }}{{ $live.data.password }}{{ else }}${RANDOM}{{ end }}`)}`;

export function filesOf(setup: Setup, commit: Commit, { name: namespace, group }) {
  const manifests = [...manifestsOf(setup, commit, group), ...(commit.flaw ? [FLAWS[commit.flaw]] : [])];
  const entry = { name: commit.app, path: 'app', namespace, timeout: '40s', onUnhealthy: setup.onUnhealthy };
  if (!setup.chart) return { 'pilotboat.yaml': { apps: [entry] }, 'app/app.yaml': manifests };
  return {
    'pilotboat.yaml': { apps: [{ ...entry, helm: { releaseName: 'shop' } }] },
    'app/Chart.yaml': { apiVersion: 'v2', name: 'shop', version: '1.0.0' },
    'app/templates/app.yaml': yaml(manifests),
    'app/templates/seed.yaml': annotated(job('seed'), { 'helm.sh/hook': 'post-install' }),
    'app/templates/root.yaml': secretText(
      { name: 'root', annotations: { 'helm.sh/hook': 'pre-install' } },
      RANDOM,
    ),
    'app/templates/db.yaml': commit.dropped.includes('database') ? '' : LOOKED_UP,
    'app/templates/token.yaml': setup.token ? secretText({ name: 'token' }, RANDOM) : '',
  };
}
