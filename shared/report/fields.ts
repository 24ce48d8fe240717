import type { FieldChange } from '../core/changes.ts';
import { oneLine, showValue } from '../core/show-value.ts';
import type { KubeObject } from '../core/types.ts';
import { writeYaml } from '../core/yaml/write.ts';
import { diffDeadline, lineDiff } from './line-diff.ts';

/** A diff of fields. Each line starts with ' ', '-', '+' or '@', and holds no line break. */
export function fieldLines(fields: FieldChange[], deadline = diffDeadline()): string[] {
  return fields.flatMap(({ path, from, to, hidden }) => {
    if (hidden && from === undefined && to === undefined) return `  ${oneLine(path)}: (not compared)`;
    if (isMultiLine(from) || isMultiLine(to)) {
      const sign = from === undefined ? '+' : to === undefined ? '-' : ' ';
      const lines = lineDiff(asText(from), asText(to), deadline);
      return [
        `${sign} ${oneLine(path)}:`,
        ...lines.map((line) => (line[0] === '@' ? line : `${line[0]}   ${oneLine(line.slice(1))}`)),
      ];
    }
    const side = (sign: string, value: unknown): string[] =>
      value === undefined ? [] : [`${sign} ${oneLine(path)}: ${hidden ? String(value) : showValue(value)}`];
    return [...side('-', from), ...side('+', to)];
  });
}

export function contentLines(content: KubeObject): string[] {
  return writeYaml(content).trimEnd().split('\n');
}

/** It is, or holds, a text of several lines, as a script in a container's `args` is. */
function isMultiLine(value: unknown): boolean {
  if (typeof value === 'string') return value.includes('\n');
  return typeof value === 'object' && value !== null && Object.values(value).some(isMultiLine);
}

function asText(value: unknown): string | undefined {
  return value === undefined || typeof value === 'string' ? value : writeYaml(value);
}
