// Which version of each dependency a chart may have, by the rules of `helm dependency build`.
import { hash } from 'node:crypto';
import { isMap, valueAt } from '../../core/json.ts';
import { Failure, type Problem } from '../../core/problem.ts';
import { fileProblem } from '../../source/files.ts';
import { isConstraint, meets } from '../remote/versions.ts';
import { dependenciesIn, documentOf, familyOf, type Chart, type Dependency } from './chart.ts';

const UPDATE = 'Run `helm dependency update`, and commit the result.';

/** A dependency that is not under charts/. If `locked`, its version is the lock's. */
export type Missing = Dependency & { locked?: true };

/** The dependencies to fetch. It refuses a vendored chart of the wrong version, and a stale lock if it needs one. */
export function missingFrom(chart: Chart): Missing[] {
  // What is inside an archive is as its author published it.
  const problems = familyOf(chart)
    .filter(({ manifest }) => !manifest.name.includes('.tgz/'))
    .flatMap(wronglyVendored);
  if (problems.length > 0) throw new Failure(problems);
  const isMissing = ({ name }: Dependency): boolean => !chart.subcharts.some((has) => has.name === name);
  return chart.dependencies.some(isMissing) ? underLock(chart).filter(isMissing) : [];
}

/** Refuses a file:// dependency whose folder holds another version than the one that is asked for. */
export function checkLocalVersion({ name, version, locked }: Missing, found: Chart): void {
  if (allows(version, found.version)) return;
  const cause = `the chart ${name} is at version ${found.version}, and ${locked ? 'the lock has' : 'this asks for'} ${version}`;
  throw new Failure({ step: 'render', cause, remedy: locked ? UPDATE : 'Correct one of the two.' });
}

/** Helm would deploy such a chart anyway, and ignore the dependency's alias. */
function wronglyVendored({ dependencies, subcharts }: Chart): Problem[] {
  return dependencies.flatMap(({ name, version, origin }): Problem[] => {
    const vendored = subcharts.filter((has) => has.name === name).map((has) => has.version);
    if (vendored.length === 0 || vendored.some((has) => allows(version, has))) return [];
    const cause = `this asks for version ${version} of ${name}, and charts/ has ${vendored.join(' and ')}`;
    return [
      { step: 'render', origin: origin(), cause, remedy: 'Update the chart under charts/, or this line.' },
    ];
  });
}

/** Helm lets a chart that is at hand go without a constraint. */
function allows(constraint: string, version: string): boolean {
  return !isConstraint(constraint) || meets(version, constraint);
}

function underLock({ dependencies, files }: Chart): Missing[] {
  const lock = files.get('Chart.lock') ?? files.get('requirements.lock');
  if (!lock) return dependencies;
  const entries = dependenciesIn(lock);
  // Helm hashes the address that a name from `helm repo add` stands for.
  const wanted = dependencies.map((one, index) =>
    /^(@|alias:)/.test(one.repository) ? { ...one, repository: entries[index]?.repository ?? '' } : one,
  );
  const agrees = ({ name, repository, version }: Dependency, index: number): boolean => {
    const entry = entries[index];
    if (entry?.name !== name || entry.repository !== repository) return false;
    return entry.version === version || allows(version, entry.version);
  };
  const digest = valueAt<string>(documentOf(lock).value, 'digest');
  const isFresh =
    entries.length === wanted.length &&
    wanted.every(agrees) &&
    (digest === undefined || digestsOf(wanted, entries).includes(digest));
  if (!isFresh) {
    const cause = "this lock is out of sync with the chart's dependencies";
    throw new Failure({ ...fileProblem(lock.name, cause, UPDATE), step: 'render' });
  }
  return dependencies.map((one, index) => ({ ...one, version: entries[index]!.version, locked: true }));
}

/** Helm's digest of a lock, and Helm 2's. Each is the hash of JSON as Go writes it. */
function digestsOf(wanted: Dependency[], entries: Dependency[]): string[] {
  const [asked, locked] = [wanted.map(asHashed), entries.map(asHashed)];
  return [[asked, locked], { dependencies: asked }].map((value) => {
    const json = JSON.stringify(value).replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
    return `sha256:${hash('sha256', json)}`;
  });
}

function asHashed({ name, version, repository, alias, written }: Dependency): object {
  const list = (key: string): unknown[] | undefined => {
    const items = valueAt(written, key);
    return Array.isArray(items) && items.length > 0 ? items : undefined;
  };
  return {
    name,
    version: version || undefined,
    repository,
    condition: valueAt(written, 'condition') || undefined,
    tags: list('tags')?.map(String),
    enabled: valueAt(written, 'enabled') || undefined,
    'import-values': list('import-values')?.map((item) =>
      isMap(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
    ),
    alias,
  };
}
