import type { FieldChange } from '../core/changes.ts';
import { oneLine, showValue } from '../core/show-value.ts';

/** Lines of a multi-line text that are shown around the part that changed. */
const CONTEXT_LINES = 2;

/** A diff of fields. Each line starts with ' ', '-' or '+', and holds no line break. */
export function fieldLines(fields: FieldChange[]): string[] {
  return fields.flatMap(({ path, from, to, hidden }) => {
    if (typeof from === 'string' && typeof to === 'string' && `${from}${to}`.includes('\n')) {
      return [`  ${oneLine(path)}:`, ...textDiff(from.split('\n'), to.split('\n'))];
    }
    const side = (sign: string, value: unknown): string[] =>
      value === undefined ? [] : [`${sign} ${oneLine(path)}: ${hidden ? String(value) : showValue(value)}`];
    return [...side('-', from), ...side('+', to)];
  });
}

// One hunk, from the first line that differs to the last: linear, however large the text is.
function textDiff(from: string[], to: string[]): string[] {
  const shorter = Math.min(from.length, to.length);
  let head = 0;
  while (head < shorter && from[head] === to[head]) head++;
  let tail = 0;
  while (tail < shorter - head && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  const signed = (sign: string, lines: string[]): string[] =>
    lines.map((line) => `${sign}   ${oneLine(line)}`);
  return [
    ...signed(' ', from.slice(Math.max(0, head - CONTEXT_LINES), head)),
    ...signed('-', from.slice(head, from.length - tail)),
    ...signed('+', to.slice(head, to.length - tail)),
    ...signed(' ', from.slice(from.length - tail, from.length - tail + CONTEXT_LINES)),
  ];
}
