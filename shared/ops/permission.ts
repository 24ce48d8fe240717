import { Failure } from '../core/problem.ts';
import { unfinishedOf } from '../store/transitions.ts';
import type { RecordState } from '../store/types.ts';
import { describeHold } from './result.ts';
import { hasSameInputs } from './settled.ts';
import type { AppJob } from './source-apps.ts';

// The one place that says whether an app may be written now.

export type Intent =
  | {
      write: 'deploy';
      /** Someone named this one app to the CLI, and means it. Deploying a whole pilotboat.yaml is like a push. */
      byName: boolean;
      /** Someone pressed Re-run, or the app's inputs have changed since it was pinned. */
      liftsPin: boolean;
      /** Its entry says `delete: true`. */
      deletes: boolean;
    }
  | { write: 'heal' }
  /** Going on with deletions that an earlier deploy decided on. */
  | { write: 'prune' };

export interface NotNow {
  reason: string;
  /** When the reason passes by itself, in milliseconds since the epoch. Absent if it takes a person or a push. */
  until?: number;
}

/** Why the app may not be written now, or undefined if it may. */
export function whyNotWritable(record: RecordState, intent: Intent, now = Date.now()): NotNow | undefined {
  const { app, hold, attempt, restored } = record;
  if (intent.write === 'deploy') {
    if (!hold || intent.byName) return undefined;
    const isLifted = { rollback: intent.liftsPin, deleted: intent.deletes, suspended: false }[hold.kind];
    return isLifted ? undefined : { reason: describeHold(app, hold) };
  }
  const suspended = hold?.kind === 'suspended' ? { reason: 'the app is suspended' } : undefined;
  if (intent.write === 'prune') return suspended;

  const { wait, mixed } = unfinishedOf(record) ?? {};
  if (attempt?.outcome === 'pending' && wait && wait.deadline > now)
    return { reason: 'it is being deployed', until: wait.deadline };
  if (restored)
    return { reason: "the app's record was restored, and may be older than the cluster. Deploy it again" };
  if (suspended || !mixed) return suspended;
  // Healing would write the rest of the release without its waits and hooks.
  return { reason: "the app's last deploy stopped part-way. Deploy it again, or roll it back" };
}

/** Why a deploy of the source skips this app, or undefined if it does not. */
export async function whySkipped(
  { session, request, sourceApps, app }: AppJob,
  record: RecordState | undefined,
): Promise<NotNow | undefined> {
  if (!record) return undefined;
  const isRerun = session.target !== undefined && request.trigger === 'rerun';
  const { kind, against } = record.hold ?? {};
  return whyNotWritable(record, {
    write: 'deploy',
    byName: !session.target && (!sourceApps.file || request.overrides?.app !== undefined),
    liftsPin: kind === 'rollback' && (isRerun || !(await hasSameInputs(request.source, app, against))),
    deletes: app.delete === true,
  });
}

/** An app belongs to one target. The CLI may act on any app, but deploys a target's only while it is suspended. */
export function ownershipConflict(
  target: string | undefined,
  { app, target: owner, hold }: RecordState,
  deploying: boolean,
): Failure | undefined {
  if (target === owner || (target === undefined && (!deploying || hold?.kind === 'suspended')))
    return undefined;
  const cause = `the app ${app} belongs to ${owner === undefined ? 'the CLI' : `the target ${owner}`}`;
  const remedy =
    target === undefined
      ? `Deploy it through that target, or run \`pilotboat suspend ${app}\` first.`
      : `Give this app another name, or run \`pilotboat delete ${app} --orphan --yes\` to let this target have it.`;
  return new Failure({ step: 'plan', cause, remedy });
}
