import { Failure, problemAt } from '../core/problem.ts';
import { idOf, nameOf } from '../core/ref.ts';
import { decideWithDryRun } from '../plan/decide.ts';
import { lostPvcChanges, shrinkageOf, type ScaleDown } from '../plan/scale-down.ts';
import type { AppRun } from './run.ts';
import { perform } from './write.ts';

/** Makes a scale-down that the plan put off. It deletes no PVC that the plan did not name. */
export async function scaleDown(run: AppRun, planned: ScaleDown): Promise<void> {
  const { context, result } = run;
  // A replacement that the manifest asks for on any change has been made by the first write.
  const desired = { ...planned.desired, traits: { ...planned.desired.traits, replace: undefined } };
  const verdict = await decideWithDryRun(context, desired);
  if (verdict.kind === 'refused') throw new Failure(verdict.problems);
  if (verdict.kind === 'unchanged') return void (verdict.entry && run.inventory.put(verdict.entry));

  const { ordinals = [] } = (await shrinkageOf(context, verdict.write)) ?? {};
  if (ordinals.some((ordinal) => !planned.ordinals.includes(ordinal))) {
    const cause =
      'it was scaled during this deploy, so a scale-down would delete PVCs that the plan did not name';
    throw new Failure(problemAt(desired, { step: 'prune', cause, remedy: 'Deploy again.' }));
  }
  run.progress('prune', `scaling down ${nameOf(desired.ref)}`);
  await perform(run, { write: verdict.write });
  const others = result.changes.filter(({ object }) => idOf(object) !== desired.id);
  result.changes = [...others, planned.change, ...lostPvcChanges(planned)];
}
