import type { Problem } from '../object/problem.ts';
import { failureReport } from '../report/check/deploy.ts';
import { conclude, failedWith } from './conclude.ts';
import { readHead, readLatest } from './feed.ts';
import { planKey, type DeployingJob, type Job } from './job.ts';
import { checkOn, closeIfUnfinished, publish } from './publish.ts';
import { newRun } from './run.ts';
import type { Scope } from './scope.ts';
import { readTargetState, writeTargetState, type Run } from './state.ts';

/**
 * Why a job is given up. `refused`: trying again cannot help. `outage`: every attempt met one. `died`: its
 * last receive, whether or not an earlier attempt lived to give the cause.
 */
export type Ending = 'refused' | 'outage' | 'died';

/** Says on a job's own check that it will not be tried again. */
export async function fail(scope: Scope, job: Job, problems: Problem[], ending: Ending): Promise<void> {
  if (job.kind === 'report') return;
  const report = failureReport(problems);
  if (job.kind === 'deploy' || job.kind === 'rerun' || job.kind === 'confirm') {
    if (await failRun(scope, job, problems, ending)) return;
    if (job.commit) await closeIfUnfinished(scope, checkOn(scope, job.commit), report);
    if (job.kind === 'deploy') return;
  }
  const kind = job.kind === 'scan' || job.kind === 'rerun' ? 're-run' : job.kind;
  const check = checkOn(scope, job.commit, kind, job.kind === 'plan' ? planKey(job) : undefined);
  await (ending === 'died' ? closeIfUnfinished : publish)(scope, { ...check, mayExist: true }, report);
}

/** Ends the deploy that the job was doing, or was about to do. Says whether there was one. */
async function failRun(
  scope: Scope,
  job: DeployingJob,
  problems: Problem[],
  ending: Ending,
): Promise<boolean> {
  // The cluster may be the very thing that is away.
  const state = await readTargetState(scope).catch(() => undefined);
  // A press whose run never began says nothing about the deploy that is there.
  if (job.kind !== 'deploy' && state?.run?.key !== job.delivery) return false;
  const run =
    state?.run ?? (ending === 'died' ? undefined : await unrecordedRun(scope, job, state !== undefined));
  if (!run) return false;
  const result = failedWith(problems, run.finished);
  const after = await conclude(scope, state ?? { offers: [] }, run, result, { public: true });
  // After an outage the revision stays owed, for the next event or the drift schedule to deploy.
  if (state) await writeTargetState(scope, ending === 'outage' ? { ...after, last: undefined } : after);
  return true;
}

async function unrecordedRun(scope: Scope, job: DeployingJob, hasState: boolean): Promise<Run | undefined> {
  const head = await (hasState ? readHead : readLatest)(scope).catch(() => undefined);
  if (!head) return undefined;
  // A later slice knows its commit. Its check must close even if the branch has moved on since.
  const commit = (job.hops && job.commit) || head.commit;
  return { ...newRun(scope, head, job), check: commit && { ...checkOn(scope, commit), mayExist: true } };
}
