import { problemAt, type Problem } from '../core/problem.ts';
import { groupKind, idOf } from '../core/ref.ts';
import type { HookPhase } from '../core/traits.ts';
import type { ObjectRef } from '../core/types.ts';
import type { InventoryEntry } from '../store/inventory.ts';
import type { Sighting } from './live-index.ts';
import { runsOnce } from './order.ts';
import { ownerOf } from './ownership-checks.ts';
import { standingOf } from './ownership.ts';
import type { Desired, PlanContext } from './types.ts';

/** One run of a hook. */
export interface HookRun {
  phase: HookPhase;
  hook: Desired;
  /** It is part of the app's installation, so its success is remembered beyond this release. */
  installs?: boolean;
  /** It is not an upgrade hook as well, so it never runs again after that success. */
  once?: boolean;
  /** It is Helm's, which starts a post hook once the objects are written, since their pods may need it. */
  beforeHealth?: boolean;
  /** The hook is as the last deploy had it. */
  unchanged?: boolean;
}

/** Kinds besides Job and Pod whose objects do their work once, when they are created. */
const PIPELINE_KINDS = ['argoproj.io/Workflow', 'tekton.dev/PipelineRun', 'tekton.dev/TaskRun'];

/** Whether a run leaves the hook's last object in place. A new ServiceAccount, say, would void its pods' tokens. */
export function keepsObject({ hook: { ref, traits }, unchanged }: HookRun): boolean {
  const isWork = runsOnce(ref) || PIPELINE_KINDS.includes(groupKind(ref));
  return unchanged === true && !isWork && !traits.hook!.deleteOnSuccess;
}

/** How records name a run of a hook. */
export function nameOfRun(phase: HookPhase, hook: ObjectRef): string {
  return `${phase} ${idOf(hook)}`;
}

export const DEPLOY_PHASES: HookPhase[] = ['pre', 'sync', 'post'];

/** The runs that these hooks ask for. A first release is an install, and any other an upgrade. */
export function runsOf(hooks: Desired[], occasion: 'install' | 'upgrade'): HookRun[] {
  return hooks.flatMap((hook) => {
    const all = hook.traits.hook!.runs;
    const due = all.filter(({ when = occasion }) => when === occasion);
    return [...new Set(due.map(({ phase }) => phase))].map((phase) => {
      const installs = due.some((run) => run.phase === phase && run.when === 'install');
      return {
        phase,
        hook,
        installs,
        beforeHealth: due.some((run) => run.phase === phase && run.when !== undefined),
        once: all.every((run) => run.phase !== phase || run.when === 'install'),
      };
    });
  });
}

/**
 * A hook's run deletes the object of its name, so that object must be the app's. One that is adopted is
 * only recorded, and the record's UID is the PVC on it from then on. `from` is the app that hands it over.
 */
export async function checkHookOwnership(
  context: PlanContext,
  hook: Desired,
  sighting: Sighting,
): Promise<{ entry: InventoryEntry; problem?: Problem; from?: string }> {
  const entry: InventoryEntry = {
    ...hook.ref,
    ...context.inventory.get(hook.id),
    hook: true,
    kept: undefined,
  };
  if (sighting.state === 'unknown') {
    return {
      entry,
      problem: problemAt(hook, { step: 'plan', cause: `it could not be read: ${sighting.cause}` }),
    };
  }
  if (sighting.state === 'absent') return { entry };
  const owner = ownerOf(sighting.object) ?? context.app.name;
  if (sighting.object.metadata.uid === entry.uid && owner === context.app.name) return { entry };
  const live = await context.cluster.get(hook.resource, hook.ref, { metadataOnly: true });
  const standing = live && (await standingOf(context, hook, live));
  if (standing?.kind === 'foreign') return { entry, problem: standing.problem };
  const from = standing?.kind === 'handed-over' ? standing.from : undefined;
  return { entry: { ...entry, uid: live?.metadata.uid }, from };
}
