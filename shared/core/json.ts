import type { FieldPath } from './types.ts';

declare global {
  interface JSON {
    rawJSON(text: string): object;
    isRawJSON(value: unknown): value is { rawJSON: string };
  }
}

const LONG_INTEGER = /[:,[]\s*-?\d{16}/;

/** Parses JSON. An integer past 2^53 becomes a `JSON.rawJSON`, which `JSON.stringify` writes back whole. */
export function parseJson<T = unknown>(text: string): T {
  if (!LONG_INTEGER.test(text)) return JSON.parse(text) as T;
  return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }) =>
    typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? '')
      ? JSON.rawJSON(context!.source!)
      : value,
  ) as T;
}

/** A deep copy. `structuredClone` cannot copy the long integers of `parseJson`. */
export function cloneJson<T>(value: T): T {
  return parseJson<T>(JSON.stringify(value));
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
}

/** The value at a path, or undefined if any step is missing. The caller vouches for its type. */
export function valueAt<T = unknown>(root: unknown, ...path: FieldPath): T | undefined {
  let value = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as Record<string | number, unknown>)[step];
  }
  return (value ?? undefined) as T | undefined;
}
