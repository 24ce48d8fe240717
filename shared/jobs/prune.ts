import { isFailure } from '../deploy/result.ts';
import type { SourceResult } from '../deploy/types.ts';
import { notice } from '../report/check/deploy.ts';
import { pruneReport, waitingPrunesOf } from '../report/check/prune.ts';
import { digestOf } from './findings.ts';
import type { Commit, ConfirmJob } from './job.ts';
import { checkOn, decline, permits, publish } from './publish.ts';
import type { Scope } from './scope.ts';
import type { PruneRequest, Run, TargetState } from './state.ts';

// The check `pilotboat / <target> / prune`, which asks before a large prune, and its Confirm button.

/** How many commits' checks are closed once the prune no longer waits. Each costs one of GitHub's writes. */
const COMMITS_KEPT = 5;

/** Whether a press of Confirm counts: its sender may write, and its check lists just what waits now. */
export async function acceptsConfirmation(
  scope: Scope,
  job: ConfirmJob,
  { pruneRequest }: TargetState,
): Promise<boolean> {
  if (!(await permits(scope, job, 'confirm'))) return false;
  if (pruneRequest && pruneRequest.key === job.key) return true;
  await decline(scope, job.commit, 'confirm', 'Not confirmed: that list is no longer the one that waits');
  return false;
}

/** Asks on a deploy's commit, or closes the checks that asked. Gives the request that is open afterwards. */
export async function reportPrunes(
  scope: Scope,
  run: Run,
  { apps, problems }: SourceResult,
  before: PruneRequest | undefined,
): Promise<PruneRequest | undefined> {
  const prunes = waitingPrunesOf(apps);
  const commits = (before?.commits ?? []).filter(({ sha }) => sha !== run.commit?.sha);
  if (run.commit) commits.unshift(run.commit);
  if (prunes.length > 0) {
    const digests = Object.fromEntries(prunes.map(({ app, digest }) => [app, digest]));
    // The key names the list, so a button confirms only what its own check showed.
    const key = digestOf(Object.values(digests).sort());
    const report = pruneReport(prunes, scope.target.cluster);
    if (run.commit) await publish(scope, checkOn(scope, run.commit, 'prune', key), report);
    return { key, digests, commits: commits.slice(0, COMMITS_KEPT) };
  }
  if (!before) return undefined;

  // An app that did not get as far as its prune says nothing about it.
  const asked = apps.filter(({ app }) => Object.hasOwn(before.digests, app));
  if (problems.length > 0 || asked.some(({ outcome }) => outcome === 'held' || isFailure(outcome)))
    return before;
  await Promise.all(commits.map((commit) => close(scope, run, commit)));
  return undefined;
}

function close(scope: Scope, run: Run, commit: Commit): Promise<void> {
  const more = `The deploy of ${run.commit?.sha.slice(0, 7) ?? run.revision} lists what was deleted, if anything.`;
  // An earlier commit's prune was not carried out unless this is its confirmation.
  const report = run.confirmedPrunes
    ? notice('success', `Confirmed by ${run.actor}`, more)
    : notice(commit.sha === run.commit?.sha ? 'success' : 'cancelled', 'No prune waits any more', more);
  return publish(scope, checkOn(scope, commit, 'prune', run.key), report);
}
