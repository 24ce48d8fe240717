import { parseDuration } from '../core/duration.ts';
import { isMap } from '../core/json.ts';
import { LIMITS } from '../core/limits.ts';
import { Failure } from '../core/problem.ts';
import { readLastWins } from '../core/yaml/read.ts';
import { fileProblem, filesAt } from '../source/files.ts';
import { leavesOut, mayHoldManifests } from '../source/layout.ts';
import { ancestorsOf, childOf, isWithin, parentOf, resolveIn } from '../source/paths.ts';
import type { Source } from '../source/source.ts';
import { defaultSettings, type App } from './app.ts';
import { faultsOf, settingName, type Fault } from './issues.ts';
import { cyclesIn } from './order.ts';
import { configSchema, type AppEntry, type Config } from './schema.ts';

/** The apps that a pilotboat.yaml describes. Throws all that is wrong with it, each at its line. */
export async function appsIn(source: Source, file: string, text: string, defaultApp: string): Promise<App[]> {
  const { documents, repeats } = readLastWins(text, file);
  const [document = { value: {}, lineOf: () => 1 }, second] = documents;
  const problems = repeats.map(({ problem }) => problem);
  if (second)
    problems.push({
      step: 'read',
      origin: { file, line: second.line },
      cause: 'the file must be one YAML document',
    });

  if (documents.length === 0 && (await hasSubfolders(source, parentOf(file)))) {
    const cause = 'the file is empty, so all the folders beside it would be deployed as one app';
    throw new Failure(fileProblem(file, cause, 'List the apps, or remove the file.'));
  }

  const value = withoutBlanks(document.value);
  const parsed = configSchema.safeParse(value);
  const faults = parsed.success ? [] : faultsOf(parsed.error.issues, value);
  const apps = parsed.success ? await settle(parsed.data, source, parentOf(file), defaultApp, faults) : [];
  if (parsed.success) faults.push(...(await healthFaults(parsed.data)));
  for (const { path, cause, remedy } of faults.slice(0, LIMITS.problems)) {
    const origin = { file, line: document.lineOf(path) };
    problems.push({
      step: 'read',
      origin,
      cause: `${settingName(path)} ${cause}`,
      ...(remedy && { remedy }),
    });
  }
  if (problems.length > 0) throw new Failure(problems.sort((a, b) => a.origin!.line - b.origin!.line));
  return apps;
}

async function hasSubfolders(source: Source, folder: string): Promise<boolean> {
  const { files } = await filesAt(source, folder, leavesOut(folder));
  return files.some(({ path }) => parentOf(path) !== folder && mayHoldManifests(path));
}

/**
 * A key with nothing after it, as when its items are commented out, counts as left out. But a blank `apps` is
 * no apps, and among a chart's values null removes a default, and a blank in an `adopt`, `ignore` or `omit` rule must not widen it.
 */
function withoutBlanks(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutBlanks);
  if (!isMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => {
      if (item === null) return key === 'apps' ? [[key, []]] : [];
      return [
        [key, ['values', 'substitute', 'adopt', 'ignore', 'omit'].includes(key) ? item : withoutBlanks(item)],
      ];
    }),
  );
}

async function settle(
  config: Config,
  source: Source,
  folder: string,
  defaultApp: string,
  faults: Fault[],
): Promise<App[]> {
  const entries = config.apps ?? [{ name: defaultApp, path: '.' }];
  const [only] = entries;
  const standsHere =
    entries.length === 1 &&
    only!.path === undefined &&
    (await source.list(childOf(folder, only!.name))).length === 0;
  const apps = entries.map((entry, index) => {
    const fault = (cause: string, ...path: (string | number)[]): void =>
      void faults.push({ path: ['apps', index, ...path], cause });
    // The path of a chart from a repository only says where its values files are.
    const written = entry.path ?? (standsHere || entry.helm?.chart ? '.' : entry.name);
    const path = resolveIn(folder, written.replaceAll('\\', '/'));
    if (path === undefined) fault('must be a relative path that stays inside the source', 'path');
    entry.helm?.valuesFiles?.forEach((values, at) => {
      if (resolveIn(path ?? folder, values) === undefined)
        fault('must be a relative path that stays inside the source', 'helm', 'valuesFiles', at);
    });
    const except = entry.exclude?.flatMap((excluded, at) => {
      const inner = resolveIn(path ?? folder, excluded);
      if (inner !== undefined && inner !== path && isWithin(path ?? folder, inner)) return inner;
      fault("must be a path inside the app's folder", 'exclude', at);
      return [];
    });
    return { ...appOf(entry, path ?? folder, config), ...(except && { except }) };
  });
  faults.push(...dependencyFaults(apps));
  markNested(apps);
  return apps;
}

function appOf(
  { timeout, drift, adopt, exclude, health = [], ...entry }: AppEntry,
  path: string,
  config: Config,
): App {
  return {
    ...defaultSettings(entry.name, path),
    ...entry,
    path,
    health: [...(config.health ?? []), ...health],
    ...(timeout && { timeoutMs: parseDuration(timeout) }),
    ...(drift !== undefined && { drift: drift || 'off' }),
    ...(adopt && { adopt: adopt === true ? {} : adopt }),
  };
}

function dependencyFaults(apps: App[]): Fault[] {
  const faults: Fault[] = [];
  const indexes = new Map<string, number>();
  apps.forEach(({ name }, index) => {
    if (!indexes.has(name)) indexes.set(name, index);
    else
      faults.push({
        path: ['apps', index, 'name'],
        cause: `is ${name}, as is that of apps[${indexes.get(name)}]`,
      });
  });
  apps.forEach((app, index) =>
    app.dependsOn.forEach((name, at) => {
      const path = ['apps', index, 'dependsOn', at];
      const other = apps[indexes.get(name) ?? -1];
      if (!other) faults.push({ path, cause: `names ${name}, which is not an app of this file` });
      else if (other.delete && !app.delete)
        faults.push({ path, cause: `names ${name}, which is to be deleted` });
    }),
  );
  for (const cycle of cyclesIn(apps))
    faults.push({
      path: ['apps', indexes.get(cycle[0]!)!, 'dependsOn'],
      cause: `makes a cycle: ${cycle.join(' -> ')}`,
    });
  return faults;
}

async function healthFaults({ apps = [], health = [] }: Config): Promise<Fault[]> {
  const rules = [
    ...health.map((rule, at) => ({ rule, path: ['health', at] })),
    ...apps.flatMap((app, index) =>
      (app.health ?? []).map((rule, at) => ({ rule, path: ['apps', index, 'health', at] })),
    ),
  ];
  if (rules.length === 0) return [];
  const { expressionProblem } = await import('./cel.ts');
  return rules.flatMap(({ rule, path }) =>
    (['healthy', 'failed', 'message'] as const).flatMap((key) => {
      const problem = rule[key] && expressionProblem(rule[key], key === 'message' ? 'string' : 'bool');
      return problem ? [{ path: [...path, key], cause: `cannot be used as CEL: ${problem}` }] : [];
    }),
  );
}

/** Tells each app which other apps lie inside its folder. */
function markNested(apps: App[]): void {
  const byPath = Map.groupBy(
    apps.filter(({ helm }) => !helm),
    ({ path }) => path,
  );
  for (const path of new Set(apps.flatMap((app) => (app.helm?.chart ? [] : app.path)).sort()))
    for (const outer of path ? ['', ...ancestorsOf(path)] : [])
      for (const app of byPath.get(outer) ?? []) (app.except ??= []).push(path);
}
