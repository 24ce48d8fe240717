import { statusKeyOf } from '../aws/contract.ts';
import type { AppResult, SourceResult } from '../deploy/types.ts';
import { shortDescription } from '../github/checks.ts';
import type { Deployment } from '../github/repository.ts';
import { messageOf, type Problem } from '../object/problem.ts';
import { confirmationRequest } from '../plan/large-prune.ts';
import { deployReport, notice } from '../report/check/deploy.ts';
import { waitingPrunesOf } from '../report/check/prune.ts';
import type { Audience } from '../report/check/types.ts';
import { objectAt, type Head } from './feed.ts';
import { digestOf } from './findings.ts';
import { emit } from './metrics.ts';
import { notify } from './notify.ts';
import { reportPrunes } from './prune.ts';
import { publish } from './publish.ts';
import type { Scope } from './scope.ts';
import type { Offer, Run, TargetState } from './state.ts';
import { writeStatus, type UploadOutcome } from './status-file.ts';

/** As many as there are releases to go back to. */
const OFFERS_KEPT = 10;

export function failedWith(problems: Problem[], apps: AppResult[] = []): SourceResult {
  return { verdict: 'failed', apps, problems, warnings: [] };
}

/** Tells everyone how a run ended, and gives the target's state after it. Repeating it does no harm. */
export async function conclude(
  scope: Scope,
  state: TargetState,
  run: Run,
  result: SourceResult,
  audience: Audience,
): Promise<TargetState> {
  const { target, invocation, log } = scope;
  const { key, revision, commit, check } = run;
  const status = result.verdict as Exclude<SourceResult['verdict'], 'pending'>;
  const [succeeded, failed] = [status === 'succeeded', status === 'failed'];
  const durationMs = Date.now() - run.startedAt;
  const offer = offerOf(key, result);
  const report = deployReport(result, {
    ...audience,
    cluster: target.cluster,
    durationMs,
    rerunBy: run.rerun && run.actor,
    canRollBack: offer.apps.length > 0,
  });
  const tookEffect = result.apps.some(isNewlyRunning);
  // In a monorepo most commits leave a target as it is, and each deployment costs two of GitHub's writes.
  const isNews = failed || tookEffect || (succeeded && !state.last?.succeeded);
  const deployment: Deployment | undefined =
    commit && isNews
      ? {
          ...commit,
          environment: target.name,
          state: failed ? 'failure' : 'success',
          description: shortDescription(report.title),
        }
      : undefined;

  // An uploader has no second check to look at, so a prune that waits is in the upload's own status.
  const requests = waitingPrunesOf(result.apps).map((prune) => confirmationRequest(prune.app, prune));
  const [pruneRequest] = await Promise.all([
    reportPrunes(scope, run, result, state.pruneRequest),
    check && publish(scope, check, report, deployment),
    tellUploader(
      scope,
      run,
      { status: succeeded && requests.length > 0 ? 'held' : status, summary: report.title },
      { ...result, problems: [...result.problems, ...requests] },
    ),
    failed &&
      notify(invocation.settings, { kind: 'deploy', subject: target.name, revision, report }).catch(
        (error: unknown) => log.error('cannot notify the topic', { cause: messageOf(error) }),
      ),
  ]);
  log[failed ? 'warn' : 'info']('the deploy has ended', { status, summary: report.title, durationMs });
  emit({ target: target.name }, { Deploys: 1, FailedDeploys: Number(failed), DeployDuration: durationMs });
  return {
    last: { key, revision, settings: digestOf(target), succeeded, apps: result.apps.map(({ app }) => app) },
    deployed: failed && !tookEffect ? (state.deployed ?? commit) : commit,
    offers: [...(offer.apps.length > 0 ? [offer] : []), ...state.offers].slice(0, OFFERS_KEPT),
    pruneRequest,
    upload: target.s3 && { revision, uploadedAt: run.uploadedAt },
  };
}

export async function supersede(scope: Scope, run: Run, by: Head): Promise<void> {
  const name = by.commit && scope.target.github ? by.commit.sha.slice(0, 7) : `version ${by.revision}`;
  const summary = `Superseded by ${name}`;
  const more = 'That deploy takes over the waits, hooks and prunes that this one had not finished.';
  await Promise.all([
    run.check && publish(scope, run.check, notice('neutral', summary, more)),
    tellUploader(scope, run, { status: 'superseded', summary }, failedWith([], run.finished)),
  ]);
  scope.log.info('the deploy was superseded', { superseded: run.revision });
}

async function tellUploader(
  { target }: Scope,
  { revision, startedAt }: Run,
  outcome: Omit<UploadOutcome, 'revision'>,
  { apps, problems, warnings }: SourceResult,
): Promise<void> {
  if (!target.s3) return;
  await writeStatus(await objectAt(statusKeyOf(target.s3.key)), {
    target: target.name,
    revision,
    ...outcome,
    finishedAt: new Date().toISOString(),
    durationMs: Date.now() - startedAt,
    problems,
    warnings,
    apps,
  });
}

function offerOf(key: string, { apps }: SourceResult): Offer {
  return {
    key,
    apps: apps
      .filter(isNewlyRunning)
      .flatMap(({ app, release: from, previousRelease: to }) => (from && to ? { app, from, to } : [])),
  };
}

function isNewlyRunning({ outcome, changes }: AppResult): boolean {
  return (
    outcome === 'unhealthy' || (outcome === 'healthy' && changes.some(({ action }) => action !== 'keep'))
  );
}
