import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, problemAt, type Problem } from '../core/problem.ts';
import { desiredFrom } from '../plan/desired.ts';
import type { Desired } from '../plan/types.ts';
import { ensureHashKey } from '../store/key.ts';
import { Paused, timed, type AppRun } from './run.ts';
import { deadlineFor } from './waits.ts';

/** Discovery cannot be watched. */
const POLL_MS = 500;

/** Waits until the cluster serves these objects' kinds, and then gives each, in place, its real resource and identity. */
export async function placeWhenServed(run: AppRun, objects: Desired[]): Promise<void> {
  await timed(run, 'wait', () => awaitServed(run, objects));
  const placed = await desiredFrom(run.context, objects, () => ensureHashKey(run.system));
  objects.forEach((object, index) => Object.assign(object, placed[index]));
}

async function awaitServed(run: AppRun, objects: Desired[]): Promise<void> {
  const deadline = deadlineFor(run, `kind ${objects[0]!.id}`);
  await run.record.save();
  for (;;) {
    const discovery = await run.cluster.discover(true);
    const missing = objects.filter(({ ref, resource }) => !discovery.find(ref, resource.version));
    if (missing.length === 0) return;
    if (Date.now() >= deadline) throw new Failure(missing.map(neverServed));
    if (run.pause?.aborted) throw new Paused();
    run.progress('wait', `waiting for the cluster to serve the kind ${missing[0]!.ref.kind}`);
    await sleep(POLL_MS);
  }
}

function neverServed(object: Desired): Problem {
  const { kind, apiVersion } = object.body;
  const cause = `its turn came, and the cluster still does not serve ${kind} at ${apiVersion}`;
  const remedy = 'Check the spelling, and the controller or hook that is to make its CRD.';
  return problemAt(object, { step: 'wait', cause, remedy }, ['kind']);
}
