import { count } from '../core/numbers.ts';
import { idOf, nameOf } from '../core/ref.ts';
import { linkOf } from '../ops/cleanup/findings.ts';
import type { Cause, Line, Stuck, SweepResult } from '../ops/cleanup/types.ts';

/** Deeper than any real chain of owners. What lies below starts a chain of its own. */
const MAX_DEPTH = 12;
const MOST_WITHIN_GRACE = 20;

/** The verdict, in a sentence. */
export function sweepHeadline({ dryRun, stuck, released, finished, gaps, withinGrace }: SweepResult): string {
  const deleted = finished.reduce((sum, each) => sum + each.deleted.length, 0);
  const nothing = gaps.length > 0 ? 'Nothing that could be listed is stuck' : 'Nothing is stuck';
  return [
    stuck.length > 0 ? `${count(stuck.length, 'object')} stuck` : nothing,
    withinGrace && `${count(withinGrace.length, 'object')} terminating within the grace period`,
    released.length > 0 && `${count(released.length, 'finalizer')} removed`,
    deleted > 0 && `${count(deleted, 'leftover object')} ${dryRun ? 'would be ' : ''}deleted`,
    gaps.length > 0 && `${count(gaps.length, 'API')} could not be listed`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Each stuck object that holds no other, followed down to its root causes. An object is explained once. */
export function chainsOf({ stuck }: Pick<SweepResult, 'stuck'>): Line[][] {
  const byId = new Map<string | undefined, Stuck>(stuck.map((each) => [idOf(each.object), each]));
  const holders = new Set(stuck.flatMap(({ causes }) => causes.map((cause) => byId.get(linkOf(cause)))));
  const shown = new Set<Stuck>();

  function* linesOf(object: Stuck, depth: number): Generator<Line> {
    shown.add(object);
    for (const cause of object.causes) {
      const next = byId.get(linkOf(cause));
      const via = cause.finalizer && cause.kind !== 'finalizer' ? ` (finalizer ${cause.finalizer})` : '';
      const repeated = next && shown.has(next) ? ', explained above' : '';
      yield { depth, text: `held by ${cause.text}${via}${repeated}` };
      if (next && !repeated && depth < MAX_DEPTH) yield* linesOf(next, depth + 1);
      yield* detailsOf(cause, depth + 1);
    }
  }

  // The second pass is for cycles, in which every object holds another.
  return [...stuck.filter((each) => !holders.has(each)), ...stuck].flatMap((top) => {
    if (shown.has(top)) return [];
    return [[{ depth: 0, text: describeTerminating(top) }, ...linesOf(top, 1)]];
  });
}

/** What is terminating but not yet stuck, as one block or none. */
export function withinGraceOf({ withinGrace }: Pick<SweepResult, 'withinGrace'>): Line[][] {
  if (!withinGrace) return [];
  const more = withinGrace.length - MOST_WITHIN_GRACE;
  return [
    [
      { depth: 0, text: 'Terminating, but still within the grace period' },
      ...withinGrace.slice(0, MOST_WITHIN_GRACE).map((one) => ({ depth: 1, text: describeTerminating(one) })),
      ...(more > 0 ? [{ depth: 1, text: `and ${more} more` }] : []),
      { depth: 1, text: 'To see what holds them:', command: 'pilotboat cleanup --dry-run --grace 0' },
    ],
  ];
}

function describeTerminating({ object, app, since }: Pick<Stuck, 'object' | 'app' | 'since'>): string {
  return `${nameOf(object)}${app ? ` (app ${app})` : ''}, terminating since ${since}`;
}

function* detailsOf({ accounts = [], kept, remedy }: Cause, depth: number): Generator<Line> {
  for (const account of accounts) {
    yield { depth, text: account.text };
    yield* detailsOf(account, depth + 1);
  }
  if (kept) yield { depth, text: `Kept: ${kept.text}.` };
  if (remedy) yield { depth, ...remedy };
}
