// Versions and constraints as Helm reads them, after github.com/Masterminds/semver 3.5. npm's rules differ: on
// prereleases, short versions, commas, `!=` and `~>`.
import semver, { type SemVer } from 'semver';

const SUFFIXES = /(-[\da-zA-Z-]+(?:\.[\da-zA-Z-]+)*)?(?:\+[\da-zA-Z-]+(?:\.[\da-zA-Z-]+)*)?/.source;
const VERSION = new RegExp(`^v?(\\d+)(?:\\.(\\d+))?(?:\\.(\\d+))?${SUFFIXES}$`);
const TERM = new RegExp(
  `^([!<>]?=|=[<>]|~>|[<>~^]|)v?((?:\\d+|[xX*])(?:\\.(?:\\d+|[xX*])){0,2})${SUFFIXES}$`,
);

/** One comparison, such as `>=1.2`. `given` is how many of its numbers come before any wildcard. */
interface Term {
  operator: string;
  bound: SemVer;
  given: number;
}

/** Whether a constraint names one version. `1.2` does not: it stands for `1.2.x`. */
export function isExact(constraint: string): boolean {
  return VERSION.exec(constraint)?.[3] !== undefined;
}

export function isConstraint(constraint: string): boolean {
  return alternativesOf(constraint) !== undefined;
}

/** Whether a version meets a constraint. It does not if Helm cannot read either. */
export function meets(written: string, constraint: string): boolean {
  const version = versionOf(written);
  if (!version) return false;
  return (alternativesOf(constraint) ?? []).some(
    (terms) =>
      (!isPrerelease(version) || terms.some(({ bound }) => isPrerelease(bound))) &&
      terms.every((term) => holds(version, term)),
  );
}

/** The version that Helm would take: the very one named, or else the highest that meets the constraint. */
export function pickVersion(versions: string[], constraint: string, locked = false): string | undefined {
  if (versions.includes(constraint)) return constraint;
  const only = locked && versionOf(constraint);
  return versions
    .filter((version) => meets(version, only ? only.version : constraint || '*'))
    .sort((a, b) => versionOf(b)!.compare(versionOf(a)!))[0];
}

/** Whether a registry's tag is one that Helm considers for a constraint. `2024` and `v1.2.3` are not. */
export function isVersionTag(tag: string): boolean {
  return /^\d/.test(tag) && semver.valid(tag) !== null;
}

function versionOf(text: string): SemVer | null {
  const [, major, minor = 0, patch = 0, prerelease = ''] = VERSION.exec(text) ?? [];
  return semver.parse([major, minor, patch].map(Number).join('.') + prerelease);
}

function alternativesOf(constraint: string): Term[][] | undefined {
  const alternatives = constraint.split('||').map((alternative) =>
    alternative
      .trim()
      .replace(/(?<![^\s,])([^\s,]+)\s+-\s+/g, '>=$1 <=')
      .replace(/(?<=[=<>~^])\s+(?=[v\dxX*])/g, '')
      .split(/\s*,\s*|\s+/)
      .map(termOf),
  );
  return alternatives.flat().includes(undefined) ? undefined : (alternatives as Term[][]);
}

function termOf(text: string): Term | undefined {
  const [, operator, numbers, prerelease = ''] = TERM.exec(text) ?? [];
  if (numbers === undefined) return undefined;
  const given = numbers.replace(/[xX*].*/, '').match(/\d+/g) ?? [];
  const bound = versionOf((given.join('.') || '0') + prerelease);
  return bound ? { operator: operator!, bound, given: given.length } : undefined;
}

function holds(version: SemVer, { operator, bound, given }: Term): boolean {
  const order = version.compare(bound);
  /** The order by the first so many numbers alone. */
  const orderBy = (count: number): number =>
    [version.major - bound.major, version.minor - bound.minor, version.patch - bound.patch]
      .slice(0, count)
      .find(Boolean) ?? 0;
  const isZero = bound.major + bound.minor + bound.patch === 0;
  const isNear = order >= 0 && ((isZero && given % 3 === 0) || orderBy(given === 1 ? 1 : 2) === 0);
  switch (operator) {
    case '<':
      return order < 0;
    case '>=':
    case '=>':
      return order >= 0;
    case '>':
      return (given % 3 === 0 ? order : orderBy(given)) > 0;
    case '<=':
    case '=<':
      return (given === 3 ? order : orderBy(given || 2)) <= 0;
    case '!=':
      if (given % 3 === 0) return order !== 0;
      return orderBy(given) !== 0 || (given === 2 && version.comparePre(bound) !== 0);
    case '~':
    case '~>':
      return isNear;
    case '^':
      return order >= 0 && orderBy(bound.major || given === 1 ? 1 : bound.minor || given === 2 ? 2 : 3) === 0;
    default:
      return given === 3 ? order === 0 : isNear;
  }
}

function isPrerelease({ prerelease }: SemVer): boolean {
  return prerelease.length > 0;
}
