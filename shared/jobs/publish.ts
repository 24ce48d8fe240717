import { findCheck, writeCheck, type Check } from '../github/checks.ts';
import { answered } from '../github/errors.ts';
import { isPublic, mayWrite, recordDeployment, type Deployment } from '../github/repository.ts';
import { messageOf } from '../object/problem.ts';
import { notice } from '../report/check/deploy.ts';
import type { Audience, CheckReport } from '../report/check/types.ts';
import { isWorthRetrying } from './errors.ts';
import { checkName, type CheckKind, type Commit, type ReportJob } from './job.ts';
import { enqueue } from './queue.ts';
import type { Scope } from './scope.ts';
import { readTargetState } from './state.ts';

/** With this many, a report is sure to fit in a message. */
const ANNOTATIONS_IN_QUEUE = 50;

export function checkOn(scope: Scope, commit: Commit, kind?: CheckKind, key = scope.delivery): Check {
  return { ...commit, name: checkName(scope.target.name, kind), key };
}

/** Says that work is under way. The work does not depend on it, so this never throws. */
export async function showProgress(scope: Scope, check: Check, report: CheckReport): Promise<Check> {
  return write(scope, check, report).catch((error: unknown) => {
    scope.log.warn('cannot show progress on the check', { cause: messageOf(error) });
    return { ...check, mayExist: true };
  });
}

/** Concludes a check. If GitHub is down or rate-limited, the report waits in the queue until it is not. */
export async function publish(
  scope: Scope,
  check: Check,
  report: CheckReport,
  deployment?: Deployment,
): Promise<void> {
  const job: ReportJob = {
    kind: 'report',
    target: scope.target.name,
    delivery: scope.delivery,
    check,
    report,
  };
  const outcomes = await Promise.allSettled([
    write(scope, check, report),
    deployment && scope.repo(deployment.repo).then((repo) => recordDeployment(repo, deployment)),
  ]);
  const [checkOwed, deploymentOwed] = outcomes.map((outcome) => {
    if (outcome.status === 'fulfilled') return false;
    const later = isWorthRetrying(outcome.reason);
    const cause = messageOf(outcome.reason);
    if (later) scope.log.warn('the report will catch up later', { cause });
    else scope.log.error('GitHub refused the report', { cause });
    return later;
  });
  if (!checkOwed && !deploymentOwed) return;
  await enqueue({
    ...job,
    check: { ...check, mayExist: true },
    report: { ...report, annotations: checkOwed ? report.annotations?.slice(0, ANNOTATIONS_IN_QUEUE) : [] },
    deployment: deploymentOwed ? deployment : undefined,
  });
}

export async function catchUp(scope: Scope, { check, report, deployment }: ReportJob): Promise<void> {
  await write(scope, check, report);
  // An environment shows its newest deployment, so a late one must not come after a later commit's.
  if (deployment && (await readTargetState(scope)).last?.key === check.key) {
    await recordDeployment(await scope.repo(deployment.repo), deployment);
  }
  scope.log.info('the report has caught up', { revision: check.sha });
}

/** Concludes a check only if an attempt that died left it in progress. */
export async function closeIfUnfinished(scope: Scope, check: Check, report: CheckReport): Promise<void> {
  const found = await findCheck(await scope.repo(check.repo), check);
  if (found.unfinished) await publish(scope, found.check, report);
}

export async function audienceOf(scope: Scope, commit: Commit | undefined): Promise<Audience> {
  return { public: !commit || (await scope.repo(commit.repo).then(isPublic, () => true)) };
}

/** Whether the person who pressed a button may. A refusal gets a check of its own, so the others stay true. */
export async function permits(
  scope: Scope,
  { by, commit }: { by: string; commit: Commit },
  action: 'rollback' | 'heal' | 'confirm' | 're-run',
): Promise<boolean> {
  if (await mayWrite(await scope.repo(commit.repo), by)) return true;
  await decline(scope, commit, action, `Refused: ${by} has no write permission on ${commit.repo}`);
  return false;
}

export async function decline(scope: Scope, commit: Commit, action: CheckKind, why: string): Promise<void> {
  scope.log.warn('a request was declined', { revision: commit.sha, cause: why });
  await publish(scope, checkOn(scope, commit, action), notice('neutral', why, 'Nothing was changed.'));
}

async function write(scope: Scope, wanted: Check, report: CheckReport): Promise<Check> {
  const repo = await scope.repo(wanted.repo);
  const lookUp = wanted.mayExist && wanted.id === undefined && repo.github.isApp;
  const { check } = lookUp ? await findCheck(repo, wanted) : { check: wanted };
  return writeCheck(repo, check, report).catch((error: unknown) => {
    if (!answered(error, 422) || check.id === undefined) throw error;
    // A run that stayed in progress would be worse than one with no details.
    scope.log.error("GitHub refused the check's details", { cause: error.message });
    return writeCheck(repo, check, notice(report.conclusion, report.title, 'GitHub refused the details.'));
  });
}
