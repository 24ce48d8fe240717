import { Failure } from '../core/problem.ts';
import type { HoldInPlan } from '../core/result.ts';
import { unfinishedOf } from '../store/transitions.ts';
import type { RecordState } from '../store/types.ts';
import { sourceAgainstPin } from './pin/lift.ts';
import type { Prepared } from './prepare.ts';
import { describeHold, describeWho } from './result.ts';
import type { AppJob } from './source-apps.ts';

// The one place that says whether an app may be written now.

export type Intent =
  | {
      write: 'deploy';
      /** Someone named this one app to the CLI, and means it. Deploying a whole pilotboat.yaml is like a push. */
      byName: boolean;
      /** Someone pressed Re-run, or git has changed what the rollback undid. */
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
  /** The reason is only that a deploy is under way. */
  busy?: true;
}

/** Why the app may not be written now, or undefined if it may. */
export function whyNotWritable(record: RecordState, intent: Intent, now = Date.now()): NotNow | undefined {
  const { app, hold, attempt, restored } = record;
  const until = hold?.until === undefined ? undefined : Date.parse(hold.until);
  if (intent.write === 'deploy') {
    if (!hold || intent.byName) return undefined;
    const isLifted = { rollback: intent.liftsPin, deleted: intent.deletes, suspended: false }[hold.kind];
    return isLifted ? undefined : { reason: describeHold(app, hold), until };
  }
  const suspended = hold?.kind === 'suspended' ? { reason: 'the app is suspended', until } : undefined;
  if (intent.write === 'prune') return suspended;

  const { wait, mixed } = unfinishedOf(record) ?? {};
  if (attempt?.outcome === 'pending' && wait && wait.deadline > now)
    return { reason: 'it is being deployed', until: wait.deadline, busy: true };
  if (restored)
    return { reason: "the app's record was restored, and may be older than the cluster. Deploy it again" };
  if (suspended || !mixed) return suspended;
  // Healing would write the rest of the release without its waits and hooks.
  return { reason: "the app's last deploy stopped part-way. Deploy it again, or roll it back" };
}

/**
 * Why a deploy of the source skips this app, or undefined if it does not. A pinned app that does not render is
 * not skipped, so that its error is reported. Its deploy must therefore ask again, with what it has `prepared`.
 */
export async function whySkipped(
  job: AppJob,
  record: RecordState | undefined,
  prepared?: Prepared,
): Promise<NotNow | undefined> {
  return record && (await judgeDeploy(job, record, prepared)).notNow;
}

/** What a plan says first of a suspended, pinned or deleted app: that it is, and whether this change lifts that. */
export async function holdInPlan(
  job: AppJob,
  record: RecordState | undefined,
): Promise<HoldInPlan | undefined> {
  if (!record?.hold) return undefined;
  const { app, hold } = record;
  const { kind } = hold;
  const { notNow, source } = await judgeDeploy(job, record);
  const act = job.request.review ? 'Merging' : 'Deploying';
  const state = `${app} is ${kind === 'rollback' ? 'pinned' : kind}.`;
  if (source === 'unknown') {
    const doubt = `Whether ${act.toLowerCase()} this lifts the pin depends on secret values, which this plan cannot read.`;
    return { kind, text: `${state} ${doubt} ${describeHold(app, hold)}` };
  }
  if (notNow || source === 'broken')
    return {
      kind,
      lifted: false,
      text: `${state} ${act} this does not lift that. ${describeHold(app, hold)}`,
    };
  const lifted = kind === 'rollback' || (kind === 'deleted' && !job.app.delete);
  const effect = lifted
    ? `lifts ${kind === 'rollback' ? 'the pin' : 'that'}`
    : 'goes ahead, and does not lift that';
  return { kind, lifted, text: `${state} ${act} this ${effect}. ${describeWho(app, hold)}` };
}

async function judgeDeploy(
  job: AppJob,
  record: RecordState,
  prepared?: Prepared,
): Promise<{ notNow?: NotNow; source?: Awaited<ReturnType<typeof sourceAgainstPin>> }> {
  const { session, request, sourceApps, app } = job;
  const isRerun = session.target !== undefined && request.trigger === 'rerun' && !request.review;
  const byName = !session.target && (!sourceApps.file || request.overrides?.app !== undefined);
  const isPinned = record.hold?.kind === 'rollback';
  const source = isPinned && !isRerun && !byName ? await sourceAgainstPin(job, record, prepared) : undefined;
  const liftsPin = isRerun || source === 'changed' || source === 'broken';
  const notNow = whyNotWritable(record, { write: 'deploy', byName, liftsPin, deletes: app.delete === true });
  return { notNow, source };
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
