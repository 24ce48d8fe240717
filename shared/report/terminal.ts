import { styleText } from 'node:util';
import { describeProblem, type Problem } from '../core/problem.ts';

/** Makes users' text safe for a terminal: control characters, which could move the cursor, are escaped. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Colours text if standard output is a terminal and `NO_COLOR` is not set. */
export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

/** Lines of columns that line up. The cells are made `plain`. */
export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(plain));
  const widths: number[] = [];
  for (const row of cells)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]!))
      .join('  ')
      .trimEnd(),
  );
}

export function problemLines(severity: 'error' | 'warning', problem: Problem): string[] {
  return [
    `${paint(severity === 'error' ? 'red' : 'yellow', `${severity}:`)} ${plain(describeProblem(problem))}`,
    ...(problem.details ?? []).map((line) => `    ${plain(line)}`),
  ];
}
