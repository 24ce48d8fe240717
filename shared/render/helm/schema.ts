import type { File } from '../tools/tree.ts';
import { familyOf, type Chart } from './chart.ts';

const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef'];
/** Helm has these built in. */
const DRAFT = /^https?:\/\/json-schema\.org\/((draft-0[467]|draft\/(2019-09|2020-12))\/)?schema#?$/;

/** A values schema that refers to something outside itself. Helm would read that, from any URL or file. */
export function schemaThatReachesOut(chart: Chart): File | undefined {
  return familyOf(chart)
    .map(({ files }) => files.get('values.schema.json'))
    .find((file) => file && reachesOut(file.bytes.toString()));
}

function reachesOut(schema: string): boolean {
  let found = false;
  try {
    JSON.parse(schema.replace(/^\ufeff/, ''), (key, value: unknown) => {
      if (typeof value !== 'string') return value;
      found ||= REFERENCES.includes(key) ? !value.startsWith('#') : key === '$schema' && !DRAFT.test(value);
      return value;
    });
    return found;
  } catch {
    // We could not parse it. Helm reports that too, unless its parser is more lenient than ours.
    return /\$(ref|schema|\w+Ref)|\\u/.test(schema);
  }
}
