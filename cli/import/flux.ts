import { posix } from 'node:path';
import type { HealthRule, HelmSettings, IgnoreRule, PostBuild } from '../../shared/config/app.ts';
import { valueAt } from '../../shared/core/json.ts';
import { groupOf } from '../../shared/core/ref.ts';
import type { KubeObject } from '../../shared/core/types.ts';
import { Untranslatable, type ImportedApp, type Spec } from './candidate.ts';

export interface SourceRef {
  kind: string;
  name: string;
  namespace?: string;
}

/** Finds one of Flux's sources among what was read. */
export type Sources = (ref: SourceRef) => KubeObject | undefined;

export function fromKustomization(spec: Spec, sources: Sources): ImportedApp {
  const { name, namespace } = spec.found.body.metadata;
  if (name === 'flux-system') throw new Untranslatable('it installs Flux itself');
  const target = spec.take('targetNamespace');
  if (target)
    spec.remark(
      'targetNamespace',
      "is now only a default. If an object names another, set namespace in the folder's kustomization.yaml.",
    );
  if (spec.take<boolean>('prune') === false)
    spec.remark('prune', 'is false, but Pilotboat prunes what it has deployed');
  if (spec.take('decryption')) spec.remark('decryption', 'needs its key granted to the target');
  const health = spec.items('healthCheckExprs').map((at): HealthRule => {
    const failed = spec.take(`${at}.failed`);
    const [group, kind, healthy] = [
      groupOf(spec.take(`${at}.apiVersion`) ?? ''),
      spec.take(`${at}.kind`)!,
      spec.take(`${at}.current`)!,
    ];
    const waiting = spec.take(`${at}.inProgress`);
    // Flux asks `inProgress` first.
    const settled = (expression: string): string =>
      waiting ? `!(${waiting}) && (${expression})` : expression;
    return { group, kind, healthy: settled(healthy), ...(failed && { failed: settled(failed) }) };
  });
  const postBuild = spec.take<PostBuild>('postBuild');
  const substituteFrom = postBuild?.substituteFrom?.map((reference) => ({ ...reference, namespace }));
  spec.ignore('retryInterval', 'wait', 'healthChecks', 'deletionPolicy');
  const ref = sourceRefAt(spec, 'sourceRef');
  if (ref.kind !== 'GitRepository')
    spec.remark('path', `is a path in the ${ref.kind} ${ref.name}: check it against the repository`);
  const { timeout, ...rest } = common(spec);
  return {
    entry: {
      path: posix.join('.', spec.take('path') ?? '', '.'),
      namespace: target ?? 'default',
      timeout,
      drift: 'heal',
      ...(postBuild && { postBuild: { ...postBuild, substituteFrom } }),
      ...(health.length > 0 && { health }),
      adopt: { managers: ['flux'] },
    },
    repository: ref.kind === 'ExternalArtifact' ? undefined : repositoryOf(ref, sources),
    ...rest,
  };
}

export function fromHelmRelease(spec: Spec, sources: Sources): ImportedApp {
  const { name, namespace = 'default' } = spec.found.body.metadata;
  const target = spec.take('targetNamespace');
  const { path, repository, ...chart } = chartOf(spec, sources);
  const values = spec.take<Record<string, unknown>>('values');
  const releaseName = spec.take('releaseName') ?? (target ? `${target}-${name}` : name);
  const ignore = spec.items('driftDetection.ignore').flatMap((at): IgnoreRule[] => {
    const { kind, name: named, ...others } = spec.take<Record<string, string>>(`${at}.target`) ?? {};
    const isExact =
      kind && /^[\w.-]+$/.test(kind + (named ?? '')) && !others.labelSelector && !others.annotationSelector;
    const paths = spec.take<string[]>(`${at}.paths`) ?? [];
    if (isExact && paths.every(Boolean)) return [{ kind, name: named, namespace: others.namespace, paths }];
    spec.remark(at, 'is not translated: a rule must name its kind and fields, with no pattern or selector');
    return [];
  });
  const remediation = spec.take<{ retries?: number; remediateLastFailure?: boolean }>('upgrade.remediation');
  const { timeout, ...rest } = common(spec);
  spec.ignore('chart.spec.interval', 'chart.spec.reconcileStrategy', 'maxHistory');
  const storage = spec.take('storageNamespace') ?? namespace;
  if (storage !== (target ?? namespace))
    spec.remark(
      'storageNamespace',
      `is ${storage}, where Pilotboat does not look for the release, so install hooks would run`,
    );
  spec.ignore('install.remediation', 'install.createNamespace', 'upgrade.cleanupOnFail');
  for (const field of ['install.crds', 'upgrade.crds'])
    if (spec.take(field) === 'Skip') spec.remark(field, "is Skip, but Pilotboat applies a chart's crds/");
  return {
    entry: {
      path,
      namespace: target ?? namespace,
      helm: { ...chart, releaseName, values },
      timeout,
      ...((remediation?.remediateLastFailure ?? remediation?.retries) ? { onUnhealthy: 'rollback' } : {}),
      ...(spec.take('driftDetection.mode') === 'enabled' && { drift: 'heal' }),
      ...(ignore.length > 0 && { ignore }),
      adopt: { managers: ['flux', 'helm'] },
    },
    repository,
    ...rest,
  };
}

function common(spec: Spec): Pick<ImportedApp, 'after' | 'destination'> & { timeout?: string } {
  spec.ignore('interval');
  if (spec.take('suspend')) spec.remark('suspend', 'is true, but the app will be deployed');
  if (spec.take('serviceAccountName'))
    spec.remark('serviceAccountName', 'is a setting of the target, not of an app');
  return {
    timeout: spec.take('timeout'),
    after: spec
      .items('dependsOn')
      .map((at) => ({ name: spec.take(`${at}.name`)!, namespace: spec.take(`${at}.namespace`) })),
    destination: spec.take('kubeConfig.secretRef.name') ?? spec.take('kubeConfig.configMapRef.name'),
  };
}

function chartOf(
  spec: Spec,
  sources: Sources,
): Pick<HelmSettings, 'chart' | 'valuesFiles'> & Pick<ImportedApp, 'repository'> & { path?: string } {
  const name = spec.take('chart.spec.chart');
  const ref = sourceRefAt(spec, name ? 'chart.spec.sourceRef' : 'chartRef');
  if (name && ref.kind === 'GitRepository') {
    const path = posix.join('.', name, '.');
    const valuesFiles = spec
      .take<string[]>('chart.spec.valuesFiles')
      ?.map((file) => posix.relative(`/${path}`, `/${file}`));
    spec.ignore('chart.spec.version');
    return { path, valuesFiles, repository: repositoryOf(ref, sources) };
  }
  if (ref.kind !== (name ? 'HelmRepository' : 'OCIRepository'))
    throw new Untranslatable(`its chart comes from a ${ref.kind}`);
  const source = sources(ref)?.spec;
  const url = valueAt<string>(source, 'url');
  if (!url) throw new Untranslatable(`its ${ref.kind} ${ref.name} is not among what was read`);
  if (valueAt(source, 'secretRef'))
    spec.remark(name ? 'chart' : 'chartRef', 'is private: give the target credentials for its host');
  if (name) return { chart: { repository: url, name, version: `${spec.take('chart.spec.version') ?? '*'}` } };
  if (valueAt(source, 'ref', 'digest'))
    spec.remark('chartRef', 'is pinned by a digest, which is not translated');
  const version = valueAt<string>(source, 'ref', 'semver') ?? valueAt<string>(source, 'ref', 'tag') ?? '*';
  return {
    chart: {
      repository: url.slice(0, url.lastIndexOf('/')),
      name: posix.basename(url),
      version: `${version}`,
    },
  };
}

function sourceRefAt(spec: Spec, field: string): SourceRef {
  const ref = spec.take<SourceRef>(field);
  if (!ref) throw new Untranslatable('it names no source');
  return { namespace: spec.found.body.metadata.namespace, ...ref };
}

function repositoryOf(ref: SourceRef, sources: Sources): ImportedApp['repository'] {
  const source = sources(ref)?.spec;
  const revision = Object.values(valueAt<Record<string, string>>(source, 'ref') ?? {})[0];
  return { url: valueAt(source, 'url') ?? `${ref.kind}/${ref.name}`, revision };
}
