import { structuredPatch } from 'diff';
import { count } from '../core/numbers.ts';

/** Unchanged lines that are shown around those that changed. */
const CONTEXT_LINES = 2;
/** The search for the shortest diff is quadratic in the lines that differ, so it gives up past these. */
const MOST_EDITS = 1000;
const REPORT_MS = 2000;
const MOST_LINES = 1000;

/** The time by which all the diffs of one report must be found. */
export function diffDeadline(): number {
  return Date.now() + REPORT_MS;
}

/** A unified diff. Each line starts with ' ', '-' or '+', or with '@' where a hunk begins. */
export function lineDiff(from: string | undefined, to: string | undefined, deadline: number): string[] {
  const sharesEnd = [from, to].every((text) => text?.endsWith('\n') ?? true);
  const [before, after] = [from, to].map((text) =>
    text === undefined ? [] : (sharesEnd ? text.slice(0, -1) : text).split('\n'),
  ) as [string[], string[]];
  const lines = shortest(before, after, deadline - Date.now()) ?? oneHunk(before, after);
  if (lines.length <= MOST_LINES) return lines;
  return [...lines.slice(0, MOST_LINES), ` … and ${count(lines.length - MOST_LINES, 'more line')}`];
}

function shortest(from: string[], to: string[], timeout: number): string[] | undefined {
  if (from.length === 0 || to.length === 0 || timeout <= 0) return undefined;
  const options = { context: CONTEXT_LINES, maxEditLength: MOST_EDITS, timeout };
  const patch = structuredPatch('', '', `${from.join('\n')}\n`, `${to.join('\n')}\n`, '', '', options);
  return patch?.hunks.flatMap(({ newStart, lines }) => [...hunkHead(newStart), ...lines]);
}

/** From the first line that differs to the last: linear, however large the text is. */
function oneHunk(from: string[], to: string[]): string[] {
  const shorter = Math.min(from.length, to.length);
  let head = 0;
  while (head < shorter && from[head] === to[head]) head++;
  let tail = 0;
  while (tail < shorter - head && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  const signed = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line);
  const start = Math.max(0, head - CONTEXT_LINES);
  return [
    ...hunkHead(start + 1),
    ...signed(' ', from.slice(start, head)),
    ...signed('-', from.slice(head, from.length - tail)),
    ...signed('+', to.slice(head, to.length - tail)),
    ...signed(' ', from.slice(from.length - tail, from.length - tail + CONTEXT_LINES)),
  ];
}

function hunkHead(line: number): string[] {
  return line > 1 ? [`@@ line ${line} @@`] : [];
}
