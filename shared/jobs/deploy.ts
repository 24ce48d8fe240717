import { Failure } from '../core/problem.ts';
import type { AppResult, SourceResult } from '../core/result.ts';
import { TryAgainLater } from '../core/service-errors.ts';
import { deploySource } from '../ops/deploy-source.ts';
import type { Progress, SourceRequest } from '../ops/types.ts';
import { deployReport, notice } from '../report/check/deploy.ts';
import type { Report } from '../report/report.ts';
import {
  isDeployOwed,
  pauseRun,
  startRun,
  type Head,
  type TargetRun,
  type TargetState,
} from '../store/target-state.ts';
import type { TargetContext } from './context.ts';
import { ifSlow, MOST_CONTINUATIONS, withPause } from './continuation.ts';
import { toRemember, withEarlierResults } from './earlier-results.ts';
import { enqueue } from './enqueue.ts';
import { readHead } from './head.ts';
import type { ConfirmJob, DeployingJob, RerunJob } from './job.ts';
import { newRun } from './new-run.ts';
import { reportOutcome, supersede } from './outcome.ts';
import { acceptsConfirmation } from './prune.ts';
import { audienceOf, decline, permits, showProgress } from './publish.ts';

/** A wait that lasts this long is worth one more write, to say what it is for. */
const SLOW_MS = 15_000;

/** Deploys what the source holds now, until it ends or must pause. An event that comes late or twice finds nothing to do. */
export async function deploy(context: TargetContext, job: DeployingJob): Promise<void> {
  const [state, head] = await Promise.all([
    context.readState(),
    readHead(context).catch(async (error: unknown) => {
      // A deploy under way can finish without the git host.
      if (error instanceof TryAgainLater && job.kind === 'deploy' && (await context.readState()).run)
        return undefined;
      throw error;
    }),
  ]);
  const { run } = state;
  const pressed = job.kind !== 'deploy' && (await acceptsPress(context, job, state, head));
  const current = head ?? run;
  if (job.kind !== 'deploy' && !pressed && run?.key !== job.delivery) return;
  if (!current)
    return context.log.warn('the branch or the upload is missing or was deleted, so nothing was changed');
  context.log.appendPersistentKeys({ revision: current.revision });

  if (run?.revision === current.revision && !pressed) return deployUntilPause(context, state, run, true);
  if (!isDeployOwed(state, context.target, current) && !pressed && !(job.kind === 'deploy' && job.again)) {
    return context.log.info('this revision has had its deploy');
  }
  const { revision, commit, uploadedAt } = current;
  const next = newRun(context, { revision, commit, uploadedAt }, job);
  if (pressed && job.kind === 'confirm') next.confirmedPrunes = Object.values(state.pruneRequest!.digests);
  // The old run is forgotten only once its check is closed, and the new check opens only once it is recorded.
  if (run) await supersede(context, run, current);
  await context.writeState(startRun(state, next));
  return deployUntilPause(context, state, next, false);
}

/** Whether Re-run or Confirm starts a run. A press that is delivered again has had its own. */
async function acceptsPress(
  context: TargetContext,
  job: RerunJob | ConfirmJob,
  state: TargetState,
  head: Head | undefined,
): Promise<boolean> {
  if (state.run?.key === job.delivery || state.last?.key === job.delivery) return false;
  if (job.kind === 'confirm') return acceptsConfirmation(context, job, state);
  if (head?.commit?.sha === job.commit.sha) return permits(context, job, 're-run');
  // Deploying the head instead could bring back the very release that the person wants to get away from.
  const why = 'Not re-run: only the newest revision can be deployed, and this is not it';
  if (job.key !== undefined) await decline(context, job.commit, 're-run', why);
  return false;
}

async function deployUntilPause(
  context: TargetContext,
  state: TargetState,
  run: TargetRun,
  resumed: boolean,
): Promise<void> {
  const { target, log } = context;
  if (run.continuations >= MOST_CONTINUATIONS) {
    const cause = `the deploy has not ended after ${MOST_CONTINUATIONS} continuations`;
    throw new Failure({ step: 'wait', cause, remedy: "Shorten the apps' timeouts, and re-run it." });
  }
  const trigger = triggerOf(run, resumed);
  log.info('deploying', { trigger, part: run.continuations + 1 });
  const show = async (report: Report): Promise<void> => {
    if (run.check) run.check = await showProgress(context, run.check, report);
  };
  const where = `To cluster ${target.cluster}.`;
  const opening = resumed ? Promise.resolve() : show(notice(undefined, 'Deploying', where));
  const audience = audienceOf(context, run.commit);
  let latest: Progress | undefined;
  const working = runEngine(context, run, trigger, (progress) => (latest = progress));
  const result = await ifSlow(working, SLOW_MS, async () => {
    await opening;
    if (latest && run.continuations === 0)
      await show(notice(undefined, 'Deploying', `${latest.app}: ${latest.message}`));
  }).finally(() => opening);

  if (result.verdict !== 'pending') {
    return context.writeState(await reportOutcome(context, state, run, result, await audience));
  }
  const continuations = run.continuations + 1;
  // A git host may allow only 500 writes an hour, so news of a long deploy comes ever less often.
  if (Number.isInteger(Math.log2(continuations)) && result.apps.length > 1) {
    const facts = { ...(await audience), cluster: target.cluster, durationMs: Date.now() - run.startedAt };
    await show(deployReport(result, facts));
  }
  const begun = result.apps
    .filter((app) => run.begun?.includes(app.app) || hasBegun(app))
    .map(({ app }) => app);
  const finished = toRemember(result.apps);
  await context.writeState(pauseRun(state, run, { finished, begun }));
  await enqueue(context.clients, {
    kind: 'deploy',
    target: target.name,
    delivery: run.key,
    commit: run.commit,
    hops: continuations,
  });
}

/** What a person asked for holds for the whole run, through retries and continuations, until each app has had its turn. */
function triggerOf({ rerun, confirmedPrunes }: TargetRun, resumed: boolean): SourceRequest['trigger'] {
  if (rerun) return 'rerun';
  return resumed && !confirmedPrunes ? 'continue' : 'push';
}

/** An app that paused before it had its lock has no release in its result. */
function hasBegun({ outcome, release }: AppResult): boolean {
  return outcome === 'pending' ? release !== undefined : outcome !== 'blocked';
}

async function runEngine(
  context: TargetContext,
  run: TargetRun,
  trigger: SourceRequest['trigger'],
  onProgress: (progress: Progress) => void,
): Promise<SourceResult> {
  const { revision, actor, begun, confirmedPrunes } = run;
  const [session, source] = await Promise.all([context.session(), context.source.files(revision)]);
  const { path, name: defaultApp } = context.target;
  const request = { source, path, revision, trigger, access: context.access(), defaultApp };
  const result = await withPause(context, revision, (pause) =>
    deploySource({ ...session, actor, pause, onProgress }, { ...request, begun, confirmedPrunes }),
  );
  return withEarlierResults(result, run.finished);
}
