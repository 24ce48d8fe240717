import type { Rollout } from '../apply/rollout.ts';
import { timed } from '../apply/run.ts';
import { recordSecrets } from '../apply/secrets.ts';
import type { Work } from '../plan/plan.ts';
import type { Survey } from '../plan/survey.ts';
import type { Desired } from '../plan/work.ts';
import { deleteReleases, expiredReleases, partsOf, writeRelease } from '../release/releases.ts';
import type { ReleaseSummary } from '../release/types.ts';
import type { Confirmation } from './confirmation.ts';
import type { LockedRun } from './locked.ts';
import { timestamp } from './result.ts';

/** Objects that are to become a release, unless they are the newest one already. */
export interface Candidate {
  desired: Desired[];
  secrets: string[];
  survey: Survey;
  revision: string;
  rollbackOf?: number;
  noWait?: boolean;
  confirmsPrune?: Confirmation;
  /** Keep to the deadline of a wait that this release began before, rather than start it afresh. */
  resume: boolean;
  /** Changes to the record that belong with the decision to deploy, such as lifting a hold. */
  onAccepted?: () => void;
}

/** Records the release and what it is about to do, before any of it is done. */
export async function accept(
  run: LockedRun,
  candidate: Candidate & { rebuilt: boolean },
  work: Work,
  rollout: Rollout,
  sameOrDigest: ReleaseSummary | string,
): Promise<ReleaseSummary> {
  const { ledger, system, result } = run;
  const { record } = ledger;
  const { revision, rollbackOf, desired, secrets } = candidate;
  const { rollout: earlier, current: replaced } = record;
  const isNew = typeof sameOrDigest === 'string';
  const number = (record.releases.at(-1)?.number ?? 0) + 1;
  const summary: ReleaseSummary = isNew
    ? {
        number,
        revision,
        at: timestamp(),
        by: run.actor,
        outcome: 'pending',
        rollbackOf,
        digest: sameOrDigest,
        parts: 0,
      }
    : sameOrDigest;
  if (isNew) record.releases.push(summary);
  const kept =
    earlier?.release === summary.number
      ? earlier
      : { runningHook: earlier?.runningHook && { ...earlier.runningHook, name: undefined } };
  const writes = work.writes.size + work.scaleDowns.length > 0;
  const mixed = writes || earlier?.mixed || undefined;
  record.rollout = { ...kept, release: summary.number, mixed, rebuilt: candidate.rebuilt || undefined };
  if (work.hooks.length > 0) record.rollout.hooksDone ??= [];
  if (work.installHooksDone) record.installHooksDone = work.installHooksDone;
  record.current = summary.number;
  if (!isNew && candidate.resume) {
    run.resumedWait = earlier?.wait;
    if (record.attempt?.outcome === 'pending')
      result.changes = [...(record.attempt.done ?? []), ...result.changes];
    result.unchanged = Math.max(
      0,
      result.unchanged - result.changes.filter(({ action }) => action !== 'prune').length,
    );
  }
  candidate.onAccepted?.();
  rollout.intend();
  recordSecrets(run, desired, work.writes);
  if (!isNew && !earlier && !writes) return summary;

  const done = result.changes.map(({ action, object }) => ({ action, object }));
  record.attempt = {
    ...run.attempt!,
    at: timestamp(),
    outcome: 'pending',
    problems: run.context.scrubber.all(result.problems),
    done,
  };
  delete record.settled;
  const manifests = desired.map(({ body, origin, sensitive, provenance }) => ({
    body,
    origin,
    sensitive,
    provenance,
  }));
  const parts = isNew ? partsOf({ manifests, secrets }) : [];
  if (isNew) summary.parts = parts.length;
  const expired = expiredReleases(record, replaced);
  await timed(run, 'record', async () => {
    // In this order, the record never names a new release that is not there, nor forgets one that is.
    await Promise.all([
      writeRelease(system, record.app, summary.number, parts),
      deleteReleases(system, record.app, expired),
    ]);
    record.releases = record.releases.filter((one) => !expired.includes(one));
    await ledger.save();
  });
  return summary;
}
