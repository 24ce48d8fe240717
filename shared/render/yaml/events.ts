import { parseEvents, YAMLException, type Event } from 'js-yaml';
import { formatCount } from '../../report/numbers.ts';
import { LIMITS } from '../../source/limits.ts';

/** Something wrong at a line of the text that was parsed, counted from 0. It never quotes a value. */
export class YamlError extends Error {
  readonly line: number;
  readonly remedy: string | undefined;

  constructor(line: number, cause: string, remedy?: string) {
    super(cause);
    this.line = line;
    this.remedy = remedy;
  }
}

/** The text breaks YAML's grammar, as opposed to a limit or a rule of ours. */
export class GrammarError extends YamlError {}

export interface Parsed {
  /** What the events' offsets point into. */
  text: string;
  events: Event[];
}

/** What merging and pasting leave in a file. The parser stumbles only some lines later. */
const STRAYS = [
  [/^<{7} /m, 'it has the marks of a merge conflict'],
  [/^```/m, 'it has a Markdown code fence'],
  [/^ *(?:-|(?:- )?[\w./-]+:)?\u00a0/m, 'it has a no-break space where a plain space must be'],
] as const;
/** What to do, by the text at which the parser stopped. kubectl takes some of these, which YAML forbids. */
const REMEDIES: { before: RegExp; after: RegExp; remedy: string }[] = [
  { before: /^ *\t/, after: /^/, remedy: 'Indent with spaces, not tabs.' },
  { before: /^ *$/, after: /^\t/, remedy: 'Indent with spaces, not tabs.' },
  { before: /^ *$/, after: /^[\]}]/, remedy: 'Indent this closing bracket further than its key.' },
  { before: /^ *$/, after: /^[|>][-+]? *$/, remedy: 'Put the | or > on the line of its key.' },
  { before: /^/, after: /^-[,\]}]/, remedy: 'Inside brackets, put a lone - in quotes.' },
  { before: /\S$/, after: /^#/, remedy: 'Put a space before the comment.' },
  { before: /\t/, after: /^/, remedy: 'Use a space in place of the tab.' },
  {
    before: /^ *$/,
    after: /^/,
    remedy: 'If a quote or bracket above is still open, close it, or indent its lines further than its key.',
  },
];

/** Parses one piece of a file. */
export function parse(text: string): Parsed {
  refuseIfHuge(text);
  try {
    // The Builder enforces the limit on nesting, where aliases count too.
    return { text, events: parseEvents(text, { maxDepth: Infinity }) };
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep(0);
    if (!(error instanceof YAMLException) || !error.mark) throw error;
    throw explain(text, error.reason, error.mark.position);
  }
}

function explain(text: string, reason: string, position: number): YamlError {
  const invalid = (at: number, cause: string, remedy?: string): YamlError =>
    new GrammarError(lineFinder(text)(at), `this is not valid YAML: ${cause}`, remedy);
  for (const [pattern, cause] of STRAYS) {
    const at = text.search(pattern);
    if (at >= 0) return invalid(at, cause);
  }
  const before = text.slice(0, position).split('\n').at(-1)!;
  const after = text.slice(position).split('\n', 1)[0]!;
  const at = Math.min(position, text.trimEnd().length);
  // The parser's reason quotes a bad tag, which may be a password that starts with "!".
  if (/(^|[\s[{,])!/.test(before))
    return invalid(at, 'a tag is malformed', 'If it is text that starts with !, put it in quotes.');
  return invalid(
    at,
    reason,
    REMEDIES.find((hint) => hint.before.test(before) && hint.after.test(after))?.remedy,
  );
}

export function tooDeep(line: number): YamlError {
  return new YamlError(line, `this is nested more than ${LIMITS.nesting} deep, which is the limit`);
}

/** The parser holds all of a document's events at once, so they are counted, roughly, before it starts. */
function refuseIfHuge(text: string): void {
  if (text.length <= LIMITS.documentItems) return;
  const item = /[,[{]\n?|\n *(?:- )?|[-?] /g;
  for (let count = 0; item.test(text); count++) {
    if (count < LIMITS.documentItems) continue;
    const cause = `this document has more than ${formatCount(LIMITS.documentItems)} lines and items, which is the limit`;
    throw new YamlError(0, cause, 'Split it into several documents.');
  }
}

/** Gives the line, from 0, of an offset in the text. Rising offsets cost one pass in all. */
export function lineFinder(text: string): (offset: number) => number {
  let line = -1;
  let start = 0;
  let end = -1;
  return (offset) => {
    if (offset < start) line = end = -1;
    for (; end < offset; line++) {
      start = end + 1;
      end = text.indexOf('\n', start);
      if (end < 0) end = Infinity;
    }
    return line;
  };
}
