import { planSource } from '../deploy/preview.ts';
import { findCheck, type Check } from '../github/checks.ts';
import type { Repo } from '../github/client.ts';
import { readPull, testMergeOf, type Merge, type Pull } from '../github/pulls.ts';
import { headOf } from '../github/repository.ts';
import { githubSource } from '../github/source.ts';
import { changedFiles } from '../github/tree.ts';
import { notice } from '../report/check/deploy.ts';
import { planReport } from '../report/check/plan.ts';
import type { CheckReport } from '../report/check/types.ts';
import { planKey, type PlanJob } from './job.ts';
import { publishWithoutPlan, wasApproved } from './plan-check.ts';
import { audienceOf, checkOn, permits, publish, showProgress } from './publish.ts';
import { enqueue } from './queue.ts';
import type { Scope } from './scope.ts';
import { ifSlow } from './slice.ts';

/** A quicker plan costs GitHub's rate limit one write, not two. */
const SLOW_MS = 2000;

const SUPERSEDED = notice('cancelled', 'Superseded', 'The pull request has moved on, or was closed.');

const FROM_FORK: CheckReport = {
  ...notice(
    'action_required',
    'Not planned: this pull request comes from a fork',
    'Code from a fork gets no access to the cluster until someone with write permission has read it and pressed Plan.',
  ),
  actions: [{ identifier: 'plan', label: 'Plan', description: 'Plan this commit against the cluster' }],
};

/** Shows on a pull request's head what merging it would do. It writes nothing to the cluster. */
export async function plan(scope: Scope, job: PlanJob, isRetry: boolean): Promise<void> {
  const { by, commit } = job;
  const repo = await scope.repo(commit.repo);
  const [pull, allowed] = await Promise.all([
    readPull(repo, job.pull),
    by === undefined || permits(scope, { by, commit }, 're-run'),
  ]);
  const wanted = allowed && pull.open && pull.into === scope.target.github?.branch;
  const head = job.queued ? commit.sha : pull.head;
  const checkAt = (sha: string): Check => checkOn(scope, { ...commit, sha }, 'plan', planKey(job));
  if (isRetry && !(wanted && head === commit.sha)) {
    const found = await findCheck(repo, checkAt(commit.sha));
    if (found.unfinished) await publishWithoutPlan(repo, found.check, job.pull, SUPERSEDED);
  }
  // Plan approves only the commit that it was pressed on. A newer one has its own event, and asks again.
  if (!wanted || ((job.requested || job.approved) && head !== commit.sha)) return;
  // A check's key is the proof of an approval, so only a job that has passed the permission check carries it.
  if (job.requested) return enqueue({ ...job, requested: undefined, approved: true });
  scope.log.appendPersistentKeys({ revision: head });

  let check = checkAt(head);
  if (isRetry) check.mayExist = true;
  if (pull.fromFork && !job.approved && !(await wasApproved(repo, checkAt(pull.head), job.pull))) {
    scope.log.info('the plan waits for a writer', { pull: job.pull });
    return publishWithoutPlan(repo, check, job.pull, FROM_FORK);
  }
  const report = await ifSlow(reportOn(scope, repo, job, pull), SLOW_MS, async () => {
    // If this job dies, only the commit that it names can be found again.
    if (head !== commit.sha) return;
    check = await showProgress(scope, check, notice(undefined, 'Planning', 'Nothing is being changed.'));
  });
  if (report === SUPERSEDED) await publishWithoutPlan(repo, check, job.pull, report);
  else await publish(scope, check, report);
  scope.log.info('the plan has ended', { pull: job.pull, summary: report.title });
}

async function reportOn(scope: Scope, repo: Repo, job: PlanJob, pull: Pull): Promise<CheckReport> {
  if (job.queued) {
    const [{ sha }, base] = [job.commit, await headOf(repo, pull.into)];
    return base ? planOf(scope, repo, job, { sha, base }) : SUPERSEDED;
  }
  const merge = await testMergeOf(repo, job.pull, pull);
  if (merge === 'moved') return SUPERSEDED;
  if (merge === 'conflict') {
    return notice('failure', `Not planned: this conflicts with ${pull.into}`, 'Resolve that, and push.');
  }
  return planOf(scope, repo, job, merge);
}

async function planOf(scope: Scope, repo: Repo, job: PlanJob, merge: Merge): Promise<CheckReport> {
  const { name, path, cluster } = scope.target;
  const [session, changed, audience] = await Promise.all([
    scope.session(),
    changedFiles(repo, merge.base, merge.sha),
    audienceOf(scope, job.commit),
  ]);
  const { ageKeys, kmsDecrypt, ...access } = scope.access();
  const result = await planSource(session, {
    source: githubSource(repo, merge.sha, path),
    path,
    revision: merge.sha,
    access,
    defaultApp: name,
    trigger: 'push',
    review: { changedFiles: changed, base: githubSource(repo, merge.base, path) },
  });
  return planReport(result, { ...audience, cluster });
}
