import pLimit from 'p-limit';
import { resultOf } from '../deploy/result.ts';
import { rollbackApp } from '../deploy/rollback.ts';
import type { AppResult, Session } from '../deploy/types.ts';
import { runsOf, type Check } from '../github/checks.ts';
import type { Deployment } from '../github/repository.ts';
import { Failure } from '../object/problem.ts';
import { readRecord } from '../release/records.ts';
import { notice, ROLL_BACK, rollbackReport } from '../report/check/deploy.ts';
import { toCarry } from './carry.ts';
import { readHead } from './feed.ts';
import type { RollbackJob } from './job.ts';
import { audienceOf, checkOn, decline, permits, publish, showProgress } from './publish.ts';
import { enqueue } from './queue.ts';
import type { Scope } from './scope.ts';
import { inSlice, MOST_SLICES } from './slice.ts';
import { readTargetState, writeTargetState, type Offer } from './state.ts';

const APPS_AT_ONCE = 16;

/** "Roll back" on a deploy's check: each app that it changed goes back, unless it has been deployed since. */
export async function rollBack(scope: Scope, job: RollbackJob, isRetry: boolean): Promise<void> {
  const { by, commit, hops = 0 } = job;
  scope.log.appendPersistentKeys({ revision: commit.sha });
  const [allowed, state, head] = await Promise.all([
    permits(scope, job, 'rollback'),
    readTargetState(scope),
    readHead(scope),
  ]);
  if (!allowed) return;
  const offer = state.offers.find(({ key }) => key === job.key);
  if (!offer) {
    return decline(
      scope,
      commit,
      'rollback',
      'Not rolled back: that was done already, or the check is too old',
    );
  }
  if (hops >= MOST_SLICES) {
    throw new Failure({ step: 'wait', cause: `the rollback has not ended after ${MOST_SLICES} slices` });
  }
  let check = checkOn(scope, commit, 'rollback');
  if (isRetry) check.mayExist = true;
  if (hops === 0) check = await showProgress(scope, check, notice(undefined, 'Rolling back', `For ${by}.`));

  const session = await scope.session();
  const finished = new Map(offer.finished?.map((result) => [result.app, result]));
  const apps = await inSlice(scope, head?.revision, (pause) =>
    pLimit(APPS_AT_ONCE).map(
      offer.apps,
      (app) => finished.get(app.app) ?? restore({ ...session, pause }, app),
    ),
  );
  // A retry must not roll these apps back again, which would be refused.
  offer.finished = toCarry(apps);
  await writeTargetState(scope, state);
  if (apps.some(({ outcome }) => outcome === 'pending')) return enqueue({ ...job, hops: hops + 1 });
  delete offer.finished;

  const report = rollbackReport(apps, by, await audienceOf(scope, commit));
  const restored = apps.some(({ outcome }) => outcome !== 'failed');
  const deployment = report.conclusion === 'success' ? await deploymentOf(scope, job, offer) : undefined;
  const offers = state.offers.filter((other) => other !== offer || !restored);
  const { run, last } = state;
  // The head has these apps too. If its deploy has not ended, that deploy will find them pinned and say so.
  const newest = !run && last?.revision === head?.revision ? head?.commit : undefined;
  const marks = newest && newest.sha !== commit.sha ? [commit, newest] : [commit];
  await Promise.all([
    publish(scope, check, report, deployment),
    ...(restored ? marks.map((mark) => markRolledBack(scope, checkOn(scope, mark), by, offers)) : []),
  ]);
  await writeTargetState(scope, { ...state, last: last && { ...last, succeeded: false }, offers });
  scope.log.info('the rollback has ended', { summary: report.title });
}

/** Green would say that the commit is running. A red check stays red, because neutral counts as passing. */
async function markRolledBack(scope: Scope, check: Check, by: string, offers: Offer[]): Promise<void> {
  const [before] = await runsOf(await scope.repo(check.repo), check);
  const conclusion = before?.conclusion === 'failure' ? 'failure' : 'neutral';
  const more = 'Not all of this commit is running. Re-run on the newest commit restores it.';
  const report = notice(conclusion, `Rolled back by ${by}`, more);
  // The commit's own changes, to other apps, can still be rolled back.
  const offer = offers.find(({ key }) => key === before?.key);
  await publish(
    scope,
    { ...check, key: offer?.key ?? check.key },
    { ...report, actions: offer && [ROLL_BACK] },
  );
}

function restore(session: Session, { app, from, to }: Offer['apps'][number]): Promise<AppResult> | AppResult {
  if (session.pause?.aborted) return resultOf(app, 'pending');
  return rollbackApp(session, { app, release: to, expectCurrent: from });
}

/** The environment then shows the commit that came back. Of several apps, the first stands for all. */
async function deploymentOf(scope: Scope, job: RollbackJob, offer: Offer): Promise<Deployment | undefined> {
  const { app, to } = offer.apps[0]!;
  const record = await readRecord((await scope.session()).system, app);
  const sha = record?.releases.find(({ number }) => number === to)?.revision ?? '';
  if (!scope.target.github || !/^[0-9a-f]{40}$/.test(sha)) return undefined;
  const description = `Rolled back by ${job.by}`;
  return { repo: job.commit.repo, sha, environment: scope.target.name, state: 'success', description };
}
