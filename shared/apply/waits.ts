import type { Subject } from '../health/types.ts';
import { Failure, type Problem, type Step } from '../object/problem.ts';
import { idOf, nameOf, refOf } from '../object/ref.ts';
import type { KubeObject, ObjectRef } from '../object/types.ts';
import { Paused, timed, Unhealthy, type Run } from './run.ts';

/** When a wait gives up. Its name lets a later slice of the same deploy keep to the same deadline. */
export function deadlineFor(run: Run, name: string): number {
  const deadline = run.resumedWait?.name === name ? run.resumedWait.deadline : Date.now() + run.timeoutMs;
  const { rollout } = run.ledger.record;
  if (rollout) rollout.wait = { name, deadline };
  return deadline;
}

/** Returns the notes on the objects once all are healthy. Otherwise it throws `Unhealthy` or `Paused`. */
export async function awaitHealthy(
  run: Run,
  subjects: Subject[],
  deadline: number,
  step: Step = 'wait',
): Promise<string[]> {
  const { waitForHealth } = await import('../health/wait.ts');
  const { app, settings } = run.ledger.record;
  const onProgress = (message: string): void => run.progress(step, message);
  const options = { app, rules: settings.health, deadline, pause: run.pause, onProgress };
  const result = await timed(run, step, () => waitForHealth(run.cluster, subjects, options));
  if (result.state === 'paused') throw new Paused();
  if (result.state === 'healthy') {
    const reasons = new Map(result.unverified.map(({ object, reason }) => [idOf(object), reason]));
    for (const { ref } of subjects) {
      const unverified = reasons.get(idOf(ref));
      if (run.ledger.owned.get(idOf(ref))?.unverified !== unverified) run.ledger.amend(ref, { unverified });
    }
    return result.notes;
  }
  throw new Unhealthy(
    result.problems.map((problem) => ({ ...problem, step })),
    result.failed,
  );
}

/** Gives those of the objects that are still there at the deadline. */
export async function awaitGone(
  run: Run,
  objects: (ObjectRef & { uid: string })[],
  deadline: number,
): Promise<KubeObject[]> {
  const { waitUntilGone } = await import('../health/gone.ts');
  const others = objects.length > 1 ? ` and ${objects.length - 1} more` : '';
  run.progress('wait', `waiting for ${nameOf(objects[0]!)}${others} to finish terminating`);
  const left = await waitUntilGone(run.cluster, objects, { deadline, pause: run.pause });
  if (left.length > 0 && run.pause?.aborted && Date.now() < deadline) throw new Paused();
  return left;
}

/** Waits for one object to go, and throws with what holds it if it does not. */
export async function requireGone(run: Run, ref: ObjectRef, uid: string, step: Step): Promise<void> {
  const [left] = await awaitGone(run, [{ ...ref, uid }], deadlineFor(run, 'termination'));
  if (left) throw new Failure(stillTerminating(left, step));
}

export function stillTerminating(live: KubeObject, step: Step): Problem {
  const { finalizers = [] } = live.metadata;
  const held =
    finalizers.length > 0
      ? `, held by the finalizer${finalizers.length > 1 ? 's' : ''} ${finalizers.join(', ')}`
      : '';
  const remedy = '`pilotboat cleanup --dry-run --grace 0` says why, and what to do.';
  return { step, object: refOf(live), cause: `it is still terminating${held}`, remedy };
}
