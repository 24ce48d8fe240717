import { groupKind } from '../core/ref.ts';
import { isSecret } from '../core/scrub.ts';
import { makesPods } from '../health/pods.ts';
import { isBuiltIn } from '../kube/kinds.ts';
import { unfinishedOf } from '../store/transitions.ts';
import type { AppRecord, RecordState } from '../store/types.ts';
import { nameOfRun, runsOf, type HookRun } from './hooks.ts';
import type { Sighting } from './live-index.ts';
import { Rank, rankOf, runsOnce } from './order.ts';
import { PVC_KIND } from './storage.ts';
import type { Desired, PlanContext, Write } from './types.ts';

// An install hook seeds a database or makes its password, so a second run can destroy what the first made.
// Its success is recorded by `nameOfRun`, outlasts the release, and follows the objects to another app.

/** A chart can give a hook a new name at every render, and the record must not grow for ever. */
const MOST_REMEMBERED = 200;

/** The install hooks that an app need not run again. A record from before these were listed implies them. */
export function installHooksDoneBy(record: RecordState & Partial<AppRecord>): string[] {
  const { installHooksDone, installed, objects = [] } = record;
  if (installHooksDone) return installHooksDone;
  if (!installed) return unfinishedOf(record)?.hooksDone ?? [];
  return objects
    .filter(({ hook }) => hook)
    .flatMap((entry) => (['pre', 'post'] as const).map((phase) => nameOfRun(phase, entry)));
}

/** What is known of an app's installation when a deploy is planned. */
export interface Installation {
  /** Whether this deploy is an upgrade for the hook's chart, so that its installation is in the past. */
  isUpgraded: (hook: Desired) => boolean;
  /** From the app's own record. */
  done: string[];
  /** The apps that hand objects over to it. */
  givers: Set<string>;
  writes: Write[];
  sightingOf: (id: string) => Sighting;
}

/** The install hooks that count as done for these objects. Undefined if there is nothing to record. */
export async function findInstallHooksDone(
  context: PlanContext,
  hooks: Desired[],
  { isUpgraded, done, givers, writes, sightingOf }: Installation,
): Promise<string[] | undefined> {
  const runs = runsOf(hooks, 'install').filter(({ installs }) => installs);
  if (runs.length === 0) return undefined;
  const isComplete = runs.every(({ hook }) => isUpgraded(hook));
  const inherited = isComplete ? [] : await inheritedFrom(context, givers, runs, !startsAfresh(writes));
  // A Secret that exists has done its work, whatever became of the record of that.
  const isDone = (run: HookRun): boolean =>
    isUpgraded(run.hook) ||
    inherited.includes(run) ||
    (isSecret(run.hook.body) && sightingOf(run.hook.id).state === 'present');
  const found = runs.filter(isDone).map(({ phase, hook }) => nameOfRun(phase, hook.ref));
  return [...done.filter((name) => !found.includes(name)), ...found].slice(-MOST_REMEMBERED);
}

/** Whether all that an install hook could prepare is new, although other objects are handed over. */
function startsAfresh(writes: Write[]): boolean {
  const stateful = writes.filter(
    ({ desired: { ref } }) => makesPods(ref) || groupKind(ref) === PVC_KIND || rankOf(ref) === Rank.custom,
  );
  return stateful.length > 0 && stateful.every(({ before }) => !before);
}

/**
 * The runs that another app has made. A hook's name often follows the app's, so if the app `continues` the
 * other one, a hook that the other gives up stands for those of the same kind and phase.
 */
async function inheritedFrom(
  context: PlanContext,
  givers: Set<string>,
  runs: HookRun[],
  continues: boolean,
): Promise<HookRun[]> {
  const ours = new Map(runs.map((run) => [nameOfRun(run.phase, run.hook.ref), run]));
  const inherited: HookRun[] = [];
  for (const giver of givers) {
    const record = await context.recordOf(giver);
    for (const name of record ? installHooksDoneBy(record) : []) {
      const same = ours.get(name);
      if (same) inherited.push(same);
      else if (continues && (await context.siblings?.givesUp(giver, name.slice(name.indexOf(' ') + 1))))
        inherited.push(
          ...runs.filter(({ phase, hook }) => name.startsWith(`${phase} ${groupKind(hook.ref)}/`)),
        );
    }
  }
  return inherited;
}

/** Whether a run is still to be made, given the install hooks that have succeeded. */
export function isOwed({ phase, hook, once }: HookRun, done: string[] = []): boolean {
  return !once || !done.includes(nameOfRun(phase, hook.ref));
}

/**
 * Lets the objects that an unfinished install Job works with be written again, such as its script or its
 * Role, since the fix for the Job may be in them. A Secret is written again only if it has gone.
 */
export function withSupportRenewed(
  runs: HookRun[],
  done: string[] | undefined,
  sightingOf: Installation['sightingOf'],
): HookRun[] {
  const unfinished = runs.filter((run) => run.installs && runsOnce(run.hook.ref) && isOwed(run, done));
  const isSupport = ({ ref, body, id }: Desired): boolean =>
    isBuiltIn(ref.group) && !runsOnce(ref) && (!isSecret(body) || sightingOf(id).state === 'absent');
  return runs.map((run) =>
    isSupport(run.hook) && unfinished.some(({ phase }) => phase === run.phase)
      ? { ...run, once: false }
      : run,
  );
}
