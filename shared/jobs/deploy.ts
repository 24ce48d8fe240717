import { deploySource } from '../deploy/source.ts';
import type { AppResult, Progress, SourceRequest, SourceResult } from '../deploy/types.ts';
import { Failure } from '../object/problem.ts';
import { deployReport, notice } from '../report/check/deploy.ts';
import type { CheckReport } from '../report/check/types.ts';
import { toCarry, withCarried } from './carry.ts';
import { conclude, supersede } from './conclude.ts';
import { isGitHubOutage } from './errors.ts';
import { openSource, readHead, type Head } from './feed.ts';
import type { ConfirmJob, DeployingJob, RerunJob } from './job.ts';
import { acceptsConfirmation } from './prune.ts';
import { audienceOf, decline, permits, showProgress } from './publish.ts';
import { enqueue } from './queue.ts';
import { newRun } from './run.ts';
import type { Scope } from './scope.ts';
import { ifSlow, inSlice, MOST_SLICES } from './slice.ts';
import { isOwed, readTargetState, writeTargetState, type Run, type TargetState } from './state.ts';

/** A wait that lasts this long is worth one more write, to say what it is for. */
const SLOW_MS = 15_000;

/** Deploys one slice of whatever the source holds now. An event that comes late or twice finds nothing to do. */
export async function deploy(scope: Scope, job: DeployingJob): Promise<void> {
  const [state, head] = await Promise.all([
    readTargetState(scope),
    readHead(scope).catch(async (error: unknown) => {
      // A deploy under way can finish without GitHub.
      if (isGitHubOutage(error) && job.kind === 'deploy' && (await readTargetState(scope)).run)
        return undefined;
      throw error;
    }),
  ]);
  const { run } = state;
  const pressed = job.kind !== 'deploy' && (await acceptsPress(scope, job, state, head));
  const current = head ?? run;
  if (job.kind !== 'deploy' && !pressed && run?.key !== job.delivery) return;
  if (!current)
    return scope.log.warn('the branch or the upload is missing or was deleted, so nothing was changed');
  scope.log.appendPersistentKeys({ revision: current.revision });

  if (run?.revision === current.revision && !pressed) return runSlice(scope, state, run, true);
  if (!isOwed(scope, state, current) && !pressed && !(job.kind === 'deploy' && job.again)) {
    return scope.log.info('this revision has had its deploy');
  }
  const { revision, commit, uploadedAt } = current;
  const next = newRun(scope, { revision, commit, uploadedAt }, job);
  if (pressed && job.kind === 'confirm') next.confirmedPrunes = Object.values(state.pruneRequest!.digests);
  // The old run is forgotten only once its check is closed, and the new check opens only once it is recorded.
  if (run) await supersede(scope, run, current);
  const stored = { ...next, check: next.check && { ...next.check, mayExist: true as const } };
  await writeTargetState(scope, { ...state, run: stored });
  return runSlice(scope, state, next, false);
}

/** Whether Re-run or Confirm starts a run. A press that is delivered again has had its own. */
async function acceptsPress(
  scope: Scope,
  job: RerunJob | ConfirmJob,
  state: TargetState,
  head: Head | undefined,
): Promise<boolean> {
  if (state.run?.key === job.delivery || state.last?.key === job.delivery) return false;
  if (job.kind === 'confirm') return acceptsConfirmation(scope, job, state);
  if (head?.commit?.sha === job.commit.sha) return permits(scope, job, 're-run');
  // Deploying the head instead could bring back the very release that the person wants to get away from.
  const why = 'Not re-run: only the newest revision can be deployed, and this is not it';
  if (job.key !== undefined) await decline(scope, job.commit, 're-run', why);
  return false;
}

async function runSlice(scope: Scope, state: TargetState, run: Run, resumed: boolean): Promise<void> {
  const { target, log } = scope;
  if (run.slices >= MOST_SLICES) {
    const cause = `the deploy has not ended after ${MOST_SLICES} slices`;
    throw new Failure({ step: 'wait', cause, remedy: "Shorten the apps' timeouts, and re-run it." });
  }
  const trigger = triggerOf(run, resumed);
  log.info('deploying', { trigger, slice: run.slices + 1 });
  const show = async (report: CheckReport): Promise<void> => {
    if (run.check) run.check = await showProgress(scope, run.check, report);
  };
  const where = `To cluster ${target.cluster}.`;
  const opening = resumed ? Promise.resolve() : show(notice(undefined, 'Deploying', where));
  const audience = audienceOf(scope, run.commit);
  let latest: Progress | undefined;
  const working = runEngine(scope, run, trigger, (progress) => (latest = progress));
  const result = await ifSlow(working, SLOW_MS, async () => {
    await opening;
    if (latest && run.slices === 0)
      await show(notice(undefined, 'Deploying', `${latest.app}: ${latest.message}`));
  }).finally(() => opening);

  if (result.verdict !== 'pending') {
    return writeTargetState(scope, await conclude(scope, state, run, result, await audience));
  }
  const slices = run.slices + 1;
  // GitHub allows 500 writes an hour, so news of a long deploy comes ever less often.
  if (Number.isInteger(Math.log2(slices)) && result.apps.length > 1) {
    const facts = { ...(await audience), cluster: target.cluster, durationMs: Date.now() - run.startedAt };
    await show(deployReport(result, facts));
  }
  const begun = result.apps
    .filter((app) => run.begun?.includes(app.app) || hasBegun(app))
    .map(({ app }) => app);
  const finished = toCarry(result.apps);
  await writeTargetState(scope, { ...state, run: { ...run, slices, finished, begun } });
  await enqueue({ kind: 'deploy', target: target.name, delivery: run.key, commit: run.commit, hops: slices });
}

/** What a person asked for holds for the whole run, through retries and slices, until each app has had its turn. */
function triggerOf({ rerun, confirmedPrunes }: Run, resumed: boolean): SourceRequest['trigger'] {
  if (rerun) return 'rerun';
  return resumed && !confirmedPrunes ? 'continue' : 'push';
}

/** An app that paused before it had its lock has no release in its result. */
function hasBegun({ outcome, release }: AppResult): boolean {
  return outcome === 'pending' ? release !== undefined : outcome !== 'blocked';
}

async function runEngine(
  scope: Scope,
  run: Run,
  trigger: SourceRequest['trigger'],
  onProgress: (progress: Progress) => void,
): Promise<SourceResult> {
  const { revision, actor, begun, confirmedPrunes } = run;
  const [session, source] = await Promise.all([scope.session(), openSource(scope, revision)]);
  const request = { ...source, revision, trigger, access: scope.access(), defaultApp: scope.target.name };
  const result = await inSlice(scope, revision, (pause) =>
    deploySource({ ...session, actor, pause, onProgress }, { ...request, begun, confirmedPrunes }),
  );
  return withCarried(result, run.finished);
}
