import type { core } from 'zod/mini';
import { valueAt } from '../core/json.ts';
import type { FieldPath } from '../core/types.ts';

/** Something wrong with a field. A setting's `cause` is shown after its name. */
export interface Fault {
  path: FieldPath;
  cause: string;
  remedy?: string;
}

const TYPES: Record<string, string> = {
  array: 'a list',
  object: 'a map',
  record: 'a map',
  boolean: 'true or false',
};

/** `apps[0].helm.values` */
export function settingName(path: FieldPath): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`));
  return steps.join('').replace(/^\./, '') || 'the file';
}

/** Says what a schema found, in words for the person who wrote `root`. It quotes no value. */
export function faultsOf(issues: core.$ZodIssue[], root: unknown, within: FieldPath = []): Fault[] {
  return issues.flatMap((issue): Fault[] => {
    const path = [...within, ...(issue.path as FieldPath)];
    const value = valueAt(root, ...path);
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => ({ path: [...path, key], cause: 'is not a known key' }));
    if (value === undefined) return [{ path, cause: 'is missing' }];
    if (issue.code === 'invalid_value') return [{ path, cause: `must be one of ${issue.values.join(', ')}` }];
    if (issue.code === 'invalid_union') {
      const [nearest] = issue.errors
        .filter((option) =>
          option.every((inner) => inner.path.length > 0 || inner.code === 'unrecognized_keys'),
        )
        .sort((a, b) => unknownKeys(a) - unknownKeys(b));
      if (nearest) return faultsOf(nearest, root, path);
    }
    if (issue.code !== 'invalid_type' || issue.message.startsWith('must'))
      return [{ path, cause: issue.message }];
    const cause = `must be ${TYPES[issue.expected] ?? `a ${issue.expected}`}`;
    const quotable = issue.expected === 'string' && typeof value !== 'object';
    return [{ path, cause, ...(quotable && { remedy: 'Put it in quotes.' }) }];
  });
}

function unknownKeys(issues: core.$ZodIssue[]): number {
  return issues.flatMap((issue) => (issue.code === 'unrecognized_keys' ? issue.keys : [])).length;
}
