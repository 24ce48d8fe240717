import { isMap } from '../core/json.ts';
import type { FieldPath } from '../core/types.ts';

/** The path of the first string within a value that passes a test. */
export function findText(value: unknown, test: (text: string) => boolean): FieldPath | undefined {
  if (typeof value === 'string') return test(value) ? [] : undefined;
  if (!isMap(value) && !Array.isArray(value)) return undefined;
  for (const key in value) {
    const rest = findText((value as Record<string, unknown>)[key], test);
    if (rest) return [key, ...rest];
  }
  return undefined;
}
