import type { File } from '../tools/tree.ts';
import { familyOf, type Chart } from './chart.ts';

export const SCHEMA_FILE = 'values.schema.json';
const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef'];
/** Helm has these built in. */
const DRAFT = /^https?:\/\/json-schema\.org\/((draft-0[467]|draft\/(2019-09|2020-12))\/)?schema#?$/;

export function schemasOf(chart: Chart): File[] {
  return familyOf(chart).flatMap(({ files }) => files.get(SCHEMA_FILE) ?? []);
}

/** Whether a key of a schema, with this value, names another document. */
export function pointsOutside(key: string, value: unknown): boolean {
  if (typeof value !== 'string' || DRAFT.test(value)) return false;
  return REFERENCES.includes(key) ? !value.startsWith('#') : key === '$schema';
}

export function reachesOut({ bytes }: File): boolean {
  const schema = bytes.toString();
  let found = false;
  try {
    JSON.parse(schema.replace(/^\ufeff/, ''), (key, value: unknown) => {
      found ||= pointsOutside(key, value);
      return value;
    });
    return found;
  } catch {
    // We could not parse it. Helm reports that too, unless its parser is more lenient than ours.
    return /\$(ref|schema|\w+Ref)|\\u/.test(schema);
  }
}
