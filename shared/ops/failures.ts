import type { Problem } from '../core/problem.ts';
import { unfinishedOf } from '../store/transitions.ts';
import type { RecordState } from '../store/types.ts';

// What kind of failure an app's last attempt was, which decides whether it is tried again unasked.

/** Whether the cluster or a remote host could make all of these problems go away, with no change to the source. */
export function isMendable(problems: Problem[]): boolean {
  return problems.length > 0 && problems.every(({ mendable, step }) => mendable || step === 'fetch');
}

/** Whether another deploy would run a hook that has failed. One that was only slow is waited for again. */
export function hasFailedHook(record: RecordState): boolean {
  const { problems = [] } = record.attempt ?? {};
  return (
    problems.some(({ step, mendable }) => step === 'hook' && !mendable) && !unfinishedOf(record)?.runningHook
  );
}

/** Whether the app's objects did not become healthy in time, and still could. A Job or Pod that failed cannot. */
export function mayStillComeUp({ attempt }: RecordState): boolean {
  return (
    attempt?.outcome === 'unhealthy' &&
    attempt.problems.every(
      ({ step, object, cause }) =>
        step === 'wait' && (!['Job', 'Pod'].includes(object?.kind ?? '') || cause.startsWith('timed out')),
    )
  );
}
