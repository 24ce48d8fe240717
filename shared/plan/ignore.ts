import { isDeepStrictEqual } from 'node:util';
import type { IgnoreRule } from '../config/app.ts';
import { isMap, valueAt } from '../core/json.ts';
import { refOf } from '../core/ref.ts';
import type { FieldPath, KubeObject, ObjectRef } from '../core/types.ts';
import { covers, locate, membersOf, setOf, type Member } from '../kube/ssa/fieldset.ts';
import { isOfTool, otherEntries } from '../kube/ssa/managers.ts';
import type { AppRecord } from '../store/types.ts';
import type { Desired, PlanContext } from './types.ts';

// Which fields an app's `ignore` rules name. A rule with `managers` holds only for what those managers own.

/** The places in an object that are ignored whoever sets them. */
export function ignoredPaths({ app }: PlanContext, { ref }: Desired, object: KubeObject): FieldPath[] {
  return rulesFor(app.ignore, ref)
    .filter(({ managers }) => !managers)
    .flatMap(({ paths = [] }) => paths.flatMap((pointer) => expand(object, pointer)));
}

/** Whether a field is at or inside one of `ignoredPaths`. Without the object's content, an index matches nothing. */
export function isIgnored({ app }: PlanContext, object: KubeObject, member: Member): boolean {
  return rulesFor(app.ignore, refOf(object)).some(
    ({ managers, paths = [] }) => !managers && paths.some((pointer) => isUnder(object, member, pointer)),
  );
}

/** The fields that stay as their owners have them: those of ignored managers, and those that a heal leaves. */
export function fieldsLeftToOthers({ app, leave = [] }: PlanContext, live: KubeObject): Member[] {
  const entries = otherEntries(live);
  const ignored = rulesFor(app.ignore, refOf(live)).flatMap(({ managers = [], paths }) =>
    membersOf(...entries.filter((entry) => managers.some((name) => isOfTool(entry, name)))).filter(
      (member) => paths?.some((pointer) => isUnder(live, member, pointer)) ?? true,
    ),
  );
  if (leave.length === 0) return ignored;
  const left = setOf(leave);
  return [...ignored, ...leave, ...membersOf(...entries).filter((member) => covers(left, member))];
}

/**
 * The record for a deploy under these rules. An object that gave way to a rule which has since gone looks as
 * we last wrote it and may still differ from its manifest, so it takes no shortcut.
 */
export function underRules(record: AppRecord, rules: IgnoreRule[]): AppRecord {
  const gone = record.settings.ignore.filter((old) => !rules.some((rule) => isDeepStrictEqual(rule, old)));
  if (gone.length === 0) return record;
  const objects = record.objects.map((entry) =>
    rulesFor(gone, entry).length > 0 ? { ...entry, fields: undefined } : entry,
  );
  return { ...record, objects };
}

/** The paths in an object that a JSON Pointer names, in which `*` stands for every key or item. */
export function expand(object: unknown, pointer: string | undefined): FieldPath[] {
  if (!pointer) return [];
  let paths: FieldPath[] = [[]];
  for (const token of tokensOf(pointer)) {
    paths = paths.flatMap((path) => {
      const parent = valueAt(object, ...path);
      if (!isMap(parent) && !Array.isArray(parent)) return [];
      const keys = Object.keys(parent).filter((key) => token === '*' || key === token);
      return keys.map((found) => [...path, Array.isArray(parent) ? Number(found) : found]);
    });
  }
  return paths;
}

function rulesFor(rules: IgnoreRule[], ref: ObjectRef): IgnoreRule[] {
  return rules.filter((rule) =>
    (['group', 'kind', 'name', 'namespace'] as const).every((key) => (rule[key] ?? ref[key]) === ref[key]),
  );
}

function isUnder(object: KubeObject, member: Member, pointer: string): boolean {
  const path = locate(object, member);
  const tokens = tokensOf(pointer);
  return (
    tokens.length <= member.length &&
    tokens.every((token, at) => token === '*' || member[at] === `f:${token}` || path?.[at] === Number(token))
  );
}

function tokensOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~'));
}
