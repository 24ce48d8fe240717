import { posix } from 'node:path';
import { appNameFrom } from '../../shared/config/app.ts';
import { faultsOf, settingName } from '../../shared/config/issues.ts';
import { configSchema, type AppEntry } from '../../shared/config/schema.ts';
import { cloneJson, valueAt } from '../../shared/core/json.ts';
import { Failure, messageOf, type Problem } from '../../shared/core/problem.ts';
import { refOf } from '../../shared/core/ref.ts';
import type { FieldPath, KubeObject } from '../../shared/core/types.ts';
import { resolveIn } from '../../shared/source/paths.ts';
import { fromApplication } from './argo.ts';
import { Spec, Untranslatable, type Found, type ImportedApp } from './candidate.ts';
import { fromHelmRelease, fromKustomization, type SourceRef, type Sources } from './flux.ts';

export interface ImportOptions {
  /** Where pilotboat.yaml will stand, relative to the repository's root. */
  folder: string;
  /** Part of the URL of the repository to take apps from. Default: the one with most. */
  repo?: string;
  /** Part of the name or URL of the cluster to take apps for. Default: the one with most. */
  destination?: string;
  /** Whether reading a plain folder with its subfolders finds more than reading its top alone. */
  hasNestedFiles: (path: string) => Promise<boolean>;
}

type Translated = ImportedApp & { spec: Spec };

const TRANSLATORS: Record<string, (spec: Spec, sources: Sources) => ImportedApp> = {
  Application: fromApplication,
  ApplicationSet: () => {
    throw new Untranslatable('only a cluster has the Applications that it makes, so import from there');
  },
  Kustomization: fromKustomization,
  HelmRelease: fromHelmRelease,
};

/** The apps of one repository and one cluster, and all that was not carried over. */
export async function translate(
  found: Found[],
  options: ImportOptions,
): Promise<{ apps: AppEntry[]; untranslated: Problem[] }> {
  const untranslated: Problem[] = [];
  const note = ({ body, origin, lineOf }: Found, cause: string, path?: FieldPath): void => {
    const line = (path && lineOf?.(path)) ?? origin?.line;
    untranslated.push({
      step: 'read',
      object: refOf(body),
      ...(origin && { origin: { ...origin, line: line! } }),
      cause,
    });
  };
  const byKey = Map.groupBy(found, ({ body }) => keyOf({ kind: body.kind, ...body.metadata }));
  // Kustomize may give the objects in files their namespace.
  const sources: Sources = (ref) =>
    (byKey.get(keyOf(ref)) ?? byKey.get(keyOf({ ...ref, namespace: undefined })))?.[0]?.body;

  let candidates: Translated[] = [];
  for (const copies of byKey.values()) {
    const [first, ...others] = copies.toSorted((a, b) => Number(isWhole(b.body)) - Number(isWhole(a.body)));
    const translator = TRANSLATORS[first!.body.kind];
    if (!translator) continue;
    for (const other of others)
      note(
        other,
        `left out: it is also at ${first!.origin?.file}. If this is a patch or another environment, import what kubectl kustomize prints.`,
      );
    const spec = new Spec(first!);
    try {
      candidates.push({ ...checked(translator(spec, sources)), spec });
    } catch (error) {
      // Nothing has validated an object from a file, so a field may have any type.
      if (!(
        error instanceof Untranslatable ||
        error instanceof Failure ||
        (error as Error).name === 'TypeError'
      ))
        throw error;
      note(
        first!,
        `left out: ${error instanceof Untranslatable ? '' : 'its spec is not valid: '}${messageOf(error)}`,
      );
    }
  }

  const keepOne = (
    flag: 'repo' | 'destination',
    valueOf: (candidate: ImportedApp) => string | undefined,
    words: string,
  ): void => {
    const kept = pick(
      candidates.flatMap((candidate) => valueOf(candidate) ?? []),
      options[flag],
      flag,
    );
    candidates = candidates.filter((candidate) => {
      const value = valueOf(candidate) ?? kept;
      if (value !== kept)
        note(candidate.spec.found, `left out: ${words} ${value}, not ${kept}. Import it with --${flag}.`);
      return value === kept;
    });
  };
  keepOne('destination', ({ destination }) => destination ?? 'in-cluster', 'it deploys to');
  keepOne('repo', ({ repository }) => repository && shortUrl(repository.url), 'its files are in');

  const names = namesOf(candidates);
  const revisions = new Set(
    candidates.flatMap(({ repository }) => (repository ? [repository.revision ?? 'HEAD'] : [])),
  );
  const apps: AppEntry[] = [];
  for (const { entry, spec, after = [], repository, flat } of candidates) {
    const { kind, metadata } = spec.found.body;
    const dependsOn = after.flatMap(({ name, namespace = metadata.namespace }) => {
      const app = names.get(keyOf({ kind, name, namespace }));
      if (!app) spec.remark('dependsOn', `names ${name}, which was not imported`);
      return app ?? [];
    });
    if (repository && revisions.size > 1)
      note(
        spec.found,
        `it follows ${repository.revision ?? 'HEAD'}, but all apps of a target follow one branch`,
      );
    if (flat && entry.path && (await options.hasNestedFiles(entry.path)))
      note(spec.found, `Pilotboat also reads the subfolders of ${entry.path}, which Argo CD did not`);
    spec.remarkOnRest();
    for (const { cause, path } of spec.remarks) note(spec.found, cause, path);
    const path = posix.relative(`/${options.folder}`, `/${entry.path ?? ''}`) || '.';
    const name = names.get(keyOf({ kind, ...metadata }))!;
    apps.push(
      cloneJson({
        name,
        ...((entry.path ?? entry.helm?.valuesFiles) && { path }),
        ...omitPath(entry),
        ...(dependsOn.length > 0 && { dependsOn }),
      }),
    );
  }
  return { apps, untranslated };
}

function omitPath({ path, ...rest }: ImportedApp['entry']): ImportedApp['entry'] {
  return rest;
}

function keyOf({ kind, namespace = '', name }: SourceRef): string {
  return `${kind}/${namespace}/${name}`;
}

/** A patch for such an object has the same kind, and is left out. */
function isWhole({ spec }: KubeObject): boolean {
  return ['destination', 'interval'].some((key) => valueAt(spec, key));
}

/** The file that we write must pass our own validation. */
function checked(candidate: ImportedApp): ImportedApp {
  const config = { apps: [{ name: 'app', ...candidate.entry }] };
  const [fault] = faultsOf(configSchema.safeParse(config).error?.issues ?? [], config);
  const { path = '', helm } = candidate.entry;
  const folder = resolveIn('', path);
  if (folder === undefined || helm?.valuesFiles?.some((file) => resolveIn(folder, file) === undefined))
    throw new Untranslatable('a path in it leaves the repository');
  if (fault) throw new Untranslatable(`as an app, its ${settingName(fault.path.slice(2))} ${fault.cause}`);
  return candidate;
}

/** The one value that holds what was asked for, or else the most common. */
function pick(values: string[], asked: string | undefined, flag: string): string | undefined {
  const ranked = [...Map.groupBy(values, (value) => value)]
    .sort((a, b) => b[1].length - a[1].length)
    .map(([value]) => value);
  if (asked === undefined) return ranked[0];
  const exact = ranked.find((value) => value === asked || value === shortUrl(asked));
  const matching = exact ? [exact] : ranked.filter((value) => value.includes(asked));
  if (matching.length === 1) return matching[0];
  throw new Failure({ step: 'read', cause: `--${flag} must match one of: ${ranked.join(', ')}` });
}

/** The same for a repository's HTTPS and SSH addresses, and without any password. */
function shortUrl(url: string): string {
  return `${url}`
    .replace(/^(\w+:\/\/)?([^@/]*@)?/, '')
    .replace(/(\.git)?\/?$/, '')
    .replace(/:(\d+\/)?/, '/')
    .toLowerCase();
}

/** An app has its object's name, or where that is taken, its namespace's and kind's too. */
function namesOf(candidates: Translated[]): Map<string, string> {
  const taken = new Set<string>();
  return new Map(
    candidates.map(({ spec }, index) => {
      const { kind, metadata } = spec.found.body;
      const choices = [
        metadata.name,
        `${metadata.namespace ?? kind}-${metadata.name}`,
        `${kind}-${metadata.name}`,
        `${index}-${metadata.name}`,
      ];
      const name = choices.map(appNameFrom).find((choice) => !taken.has(choice))!;
      taken.add(name);
      return [keyOf({ kind, ...metadata }), name];
    }),
  );
}
