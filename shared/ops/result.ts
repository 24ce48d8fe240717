import { Failure, problemsOf, type Problem } from '../core/problem.ts';
import type { AppResult, Outcome } from '../core/result.ts';
import { ApiError, isTransient } from '../kube/errors.ts';
import type { Hold } from '../store/types.ts';

export function resultOf(app: string, outcome: Outcome, more: Partial<AppResult> = {}): AppResult {
  return {
    app,
    outcome,
    changes: [],
    unchanged: 0,
    undone: [],
    problems: [],
    warnings: [],
    notes: [],
    timings: {},
    ...more,
  };
}

export function isFailure(outcome: Outcome): boolean {
  return ['unhealthy', 'rolled-back', 'failed', 'blocked'].includes(outcome);
}

/** The problems behind an error that belongs in a result. What trying again could mend is thrown on. */
export function expectedProblems(error: unknown): Problem[] {
  if (error instanceof Failure || (error instanceof ApiError && !isTransient(error)))
    return problemsOf(error, 'plan');
  throw error;
}

/** Who suspended, pinned or deleted an app, when, and what ends that. */
export function describeHold(app: string, hold: Hold): string {
  const resume = `\`pilotboat resume ${app}\``;
  const ends = [endOf(hold), hold.kind === 'rollback' && 'the deploy is re-run'].filter(Boolean).join(', ');
  return `${describeWho(app, hold)} Pushes skip it until ${ends && `${ends}, or `}${resume}.`;
}

/** Who suspended, pinned or deleted an app, when, and why. */
export function describeWho(app: string, { kind, by, at, automatic, reason }: Hold): string {
  const what = kind === 'rollback' ? 'rolled back' : kind;
  const who = automatic ? `automatically, after an unhealthy deploy by ${by},` : `by ${by}`;
  return `${app} was ${what} ${who} at ${at}${reason ? ` (${reason})` : ''}.`;
}

/** What ends a suspension or a pin with no person's help. */
function endOf({ kind, until, automatic, undid }: Hold): string | undefined {
  if (kind !== 'rollback') return until;
  if (automatic) return 'its own files change';
  if (!undid) return 'git changes what the rollback undid';
  if (Object.keys(undid.objects).length === 0) return undefined;
  if (!undid.images) return 'git changes a field that the rollback undid';
  return `git changes an image that the rollback undid${undid.images.length > 0 ? ` (${undid.images.join(', ')})` : ''}`;
}

/** A time, by default the present, to the second. */
export function timestamp(time = Date.now()): string {
  return new Date(time).toISOString().replace(/\.\d+/, '');
}
