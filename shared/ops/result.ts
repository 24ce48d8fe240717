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
export function describeHold(app: string, { kind, by, at, automatic }: Hold): string {
  const resume = `\`pilotboat resume ${app}\``;
  if (kind !== 'rollback') return `${app} was ${kind} by ${by} at ${at}. Pushes skip it until ${resume}.`;
  const who = automatic ? `automatically, after an unhealthy deploy by ${by},` : `by ${by}`;
  return `${app} was rolled back ${who} at ${at}. Pushes skip it until its own files change, the deploy is re-run, or ${resume}.`;
}

/** The present time, to the second. */
export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}
