import { posix } from 'node:path';
import type { HelmSettings, IgnoreRule } from '../../shared/config/app.ts';
import { isMap } from '../../shared/core/json.ts';
import { readDocuments } from '../../shared/core/yaml/read.ts';
import { Untranslatable, type ImportedApp, type Spec } from './candidate.ts';

const OWN_CLUSTER = /^(in-cluster|https:\/\/kubernetes\.default\.svc(:443)?\/?)$/;
/** Sync options that say what Pilotboat does anyway. */
const AS_ALWAYS =
  /^(CreateNamespace|ServerSideApply|PruneLast|ApplyOutOfSyncOnly|RespectIgnoreDifferences|SkipDryRunOnMissingResource|FailOnSharedResource|Validate)=true$/;

export function fromApplication(spec: Spec): ImportedApp {
  const several = spec.items('sources');
  const sources = several.length > 0 ? several : ['source'];
  const [source, rival] = sources.filter(
    (at) => spec.take(`${at}.path`) !== undefined || spec.take(`${at}.chart`),
  );
  if (!source) throw new Untranslatable('it names neither a path nor a chart');
  if (rival) throw new Untranslatable('it renders several sources, and an app has one');
  if (spec.take(`${source}.plugin`)) throw new Untranslatable('a plugin renders it, and Pilotboat runs none');

  const [url, revision] = [spec.take(`${source}.repoURL`) ?? '', spec.take(`${source}.targetRevision`)];
  const name = spec.take(`${source}.chart`);
  const chart = name
    ? { repository: url.includes('://') ? url : `oci://${url}`, name, version: `${revision ?? '*'}` }
    : undefined;
  const path = chart ? '.' : posix.join('.', spec.take(`${source}.path`)!);
  const refs = new Map(
    sources
      .filter((at) => at !== source)
      .map((at) => [
        `$${spec.take(`${at}.ref`)}`,
        { url: spec.take(`${at}.repoURL`) ?? '', revision: spec.take(`${at}.targetRevision`) },
      ]),
  );
  const repository = chart ? [...refs.values()][0] : { url, revision };
  const helm = helmOf(
    spec,
    `${source}.helm`,
    path,
    chart,
    (ref) => refs.has(ref) && refs.get(ref)!.url === repository?.url,
  );
  const destination = spec.take('destination.name') ?? spec.take('destination.server') ?? 'in-cluster';
  const ignore = spec.items('ignoreDifferences').flatMap((at) => ignoreRuleOf(spec, at));
  spec.ignore(
    'project',
    'revisionHistoryLimit',
    'info',
    'syncPolicy.retry',
    `${source}.name`,
    `${source}.helm.version`,
  );
  remarkOnSync(spec);
  return {
    entry: {
      ...(!chart && { path }),
      namespace: spec.take('destination.namespace') || 'default',
      ...(helm && { helm }),
      ...(spec.take<boolean>('syncPolicy.automated.selfHeal') && { drift: 'heal' }),
      ...(ignore.length > 0 && { ignore }),
      adopt: { managers: ['argocd'] },
    },
    repository,
    ...(!OWN_CLUSTER.test(destination) && { destination }),
    ...(!helm && !spec.take(`${source}.directory.recurse`) && { flat: true }),
  };
}

function helmOf(
  spec: Spec,
  at: string,
  path: string,
  chart: HelmSettings['chart'],
  isOurRepository: (ref: string) => boolean,
): HelmSettings | undefined {
  const valuesFiles = spec.items(`${at}.valueFiles`).flatMap((item) => {
    const file = spec.take(item)!;
    const [, ref, fromRoot] = /^(\$[^/]+)?\/(.*)/.exec(file) ?? [];
    if (ref ? isOurRepository(ref) : !chart)
      return fromRoot === undefined ? [file] : [posix.relative(`/${path}`, `/${fromRoot}`)];
    if (/^https?:/.test(file)) return [file];
    if (file !== 'values.yaml')
      spec.remark(item, 'is not translated: that file is not in this repository. Copy it here.');
    return [];
  });
  // Argo CD reads `values` only if there is no `valuesObject`.
  const text = spec.take(`${at}.values`) ?? '';
  const values =
    spec.take<Record<string, unknown>>(`${at}.valuesObject`) ??
    ((readDocuments(text, 'values').documents[0]?.value ?? {}) as Record<string, unknown>);
  for (const item of spec.items(`${at}.parameters`)) {
    const [name, value] = [spec.take(`${item}.name`) ?? '', `${spec.take(`${item}.value`) ?? ''}`];
    const typed = spec.take(`${item}.forceString`) ? value : setValueOf(value);
    if (/\[|^$|__proto__/.test(name) || /^\{.*\}$|\$\{?ARGOCD_/.test(value))
      spec.remark(item, `(${name}) is not translated: write it among the values.`);
    else
      set(
        values,
        name.split(/(?<!\\)\./).map((step) => step.replaceAll('\\.', '.')),
        typed,
      );
  }
  const releaseName = spec.take(`${at}.releaseName`);
  const helm = {
    ...(chart && { chart }),
    ...(releaseName && { releaseName }),
    ...(valuesFiles.length > 0 && { valuesFiles }),
    ...(Object.keys(values).length > 0 && { values }),
  };
  return Object.keys(helm).length > 0 ? { releaseName: spec.found.body.metadata.name, ...helm } : undefined;
}

/** What `helm --set` makes of a value. */
function setValueOf(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text;
}

function set(map: Record<string, unknown>, [step, ...rest]: string[], value: unknown): void {
  if (rest.length === 0) map[step!] = value;
  else set(isMap(map[step!]) ? (map[step!] as typeof map) : (map[step!] = {}), rest, value);
}

function ignoreRuleOf(spec: Spec, at: string): IgnoreRule[] {
  const [group, kind, name, namespace] = ['group', 'kind', 'name', 'namespace'].map((key) =>
    spec.take(`${at}.${key}`),
  );
  if (!kind || kind === '*') {
    spec.remark(at, 'is not translated: a rule must name its kind');
    return [];
  }
  const paths = spec.take<string[]>(`${at}.jsonPointers`) ?? [];
  const managers = spec.take<string[]>(`${at}.managedFieldsManagers`) ?? [];
  const objects = {
    ...(group && group !== '*' && { group }),
    kind,
    ...(name && { name }),
    ...(namespace && { namespace }),
  };
  // Argo CD ignores a field that either names, and one rule of ours only a field that both do.
  return [
    ...(paths.length > 0 ? [{ ...objects, paths }] : []),
    ...(managers.length > 0 ? [{ ...objects, managers }] : []),
  ];
}

function remarkOnSync(spec: Spec): void {
  const automated = spec.take<{ prune?: boolean; enabled?: boolean }>('syncPolicy.automated');
  if (!automated || automated.enabled === false)
    spec.remark('syncPolicy', 'is manual, but Pilotboat deploys and prunes on every push');
  else if (!automated.prune)
    spec.remark('syncPolicy.automated', 'does not prune, but Pilotboat prunes what it has deployed');
  for (const item of spec.items('syncPolicy.syncOptions')) {
    const option = spec.take(item)!;
    if (!AS_ALWAYS.test(option)) spec.remark(item, `(${option}) is not translated`);
  }
  const { finalizers = [], annotations } = spec.found.body.metadata;
  if (finalizers.some((finalizer) => finalizer.startsWith('resources-finalizer.argocd.argoproj.io'))) {
    const cause = 'deleting it would delete all that it deployed. Remove its resources-finalizer first.';
    spec.remarks.push({ path: ['metadata', 'finalizers'], cause });
  }
  if (annotations?.['argocd.argoproj.io/sync-wave'])
    spec.remarks.push({
      path: ['metadata', 'annotations'],
      cause: 'its sync-wave is not translated: order apps with dependsOn',
    });
}
