import { defineScalarTag, dump, DUMP_SCHEMA, NOT_RESOLVED } from 'js-yaml';
import { resolvePlain } from './scalars.ts';

const INT = DUMP_SCHEMA.tags.find(({ tagName }) => tagName.endsWith(':int'))!;

/** Quotes whatever kubectl, YAML 1.1 or YAML 1.2 would read as other than text, and keeps long integers whole. */
const SCHEMA = DUMP_SCHEMA.withTags(
  defineScalarTag(INT.tagName, {
    implicit: true,
    resolve: () => NOT_RESOLVED,
    checkPattern: (text) => {
      if (INT.nodeKind === 'scalar' && INT.checkPattern(text)) return true;
      const value = resolvePlain(text);
      return (
        JSON.isRawJSON(value) ||
        (typeof value === 'number' && !/^-?\d+\.\d*(e[-+]\d+)?$|^-?\.(inf|nan)$/.test(text))
      );
    },
    identify: (value) => JSON.isRawJSON(value) || INT.identify(value),
    represent: (value) => JSON.stringify(value),
  }),
);

const OPTIONS = { schema: SCHEMA, lineWidth: -1, noRefs: true, skipInvalid: true };

/** One YAML document that every reader takes to mean the value. */
export function writeYaml(value: unknown, quoteStyle: 'single' | 'double' = 'double'): string {
  return dump(value, { ...OPTIONS, quoteStyle });
}

/** The same in brackets, on one line. */
export function writeFlowYaml(value: unknown): string {
  return dump(value, { ...OPTIONS, quoteStyle: 'double', flowLevel: 0 }).trimEnd();
}
