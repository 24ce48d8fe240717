import type { SQSBatchResponse, SQSRecord } from 'aws-lambda';
import { MAX_RECEIVES } from '../aws/contract.ts';
import { messageOf, type Problem } from '../object/problem.ts';
import { deploy } from './deploy.ts';
import { answerPress } from './drift.ts';
import { isGitHubOutage, isWorthRetrying, shownProblems } from './errors.ts';
import { fail, type Ending } from './fail.ts';
import type { Job } from './job.ts';
import { logFor } from './log.ts';
import { plan } from './plan.ts';
import { catchUp } from './publish.ts';
import { enqueue, hideFor } from './queue.ts';
import { rollBack } from './rollback.ts';
import { Scope, type Invocation } from './scope.ts';
import { MOST_SLICES } from './slice.ts';

/** Seconds before the second, third and fourth attempt. */
const BACKOFF_S = [2, 10, 30];
const LONGEST_WAIT_S = 900;
/** A function that is killed holds up its target this long, and not for the queue's own quarter of an hour. */
const HIDDEN_S = 40;
const HEARTBEAT_MS = 10_000;

const DIED: Problem = {
  step: 'apply',
  cause: `the job died ${MAX_RECEIVES - 1} times, as it does when it runs out of memory or time`,
  remedy: "See the deploy function's log and its `memorySize`, then re-run.",
};

/** Does a batch's jobs in order. After a failure the rest go back too, or a group's order would break. */
export async function workOn(records: SQSRecord[], invocation: Invocation): Promise<SQSBatchResponse> {
  for (const [index, record] of records.entries()) {
    const retryIn = await withHeartbeat(record, invocation.signal, () => attempt(record, invocation));
    if (retryIn === undefined) continue;
    await hideFor(record.receiptHandle, retryIn);
    return {
      batchItemFailures: records.slice(index).map(({ messageId }) => ({ itemIdentifier: messageId })),
    };
  }
  return { batchItemFailures: [] };
}

/** Gives the seconds until the message should come again, or undefined if it is dealt with. */
async function attempt(record: SQSRecord, invocation: Invocation): Promise<number | undefined> {
  const job = JSON.parse(record.body) as Job;
  const receives = Number(record.attributes.ApproximateReceiveCount);
  const target = invocation.settings.targets.find(({ name }) => name === job.target);
  if (!target)
    return void logFor({ target: job.target, delivery: job.delivery }).warn('there is no such target');
  const scope = new Scope(invocation, target, job);
  const hops = job.hops ?? 0;
  const giveUp = (problems: Problem[], ending: Ending): Promise<void> =>
    fail(scope, job, problems, ending).catch((error: unknown) =>
      scope.log.error('cannot report the failure', { cause: messageOf(error) }),
    );

  if (receives >= MAX_RECEIVES) {
    // The work itself may be what kills the function, so the last receive only closes the check.
    scope.log.error('the job goes to the dead-letter queue');
    await giveUp([DIED], 'died');
    return 0;
  }
  try {
    await run(scope, job, receives > 1 || hops > 0);
    return undefined;
  } catch (error) {
    scope.log.error('the job failed', { cause: messageOf(error), attempt: receives });
    if (!isWorthRetrying(error)) return void (await giveUp(shownProblems(error), 'refused'));
    const backoff = BACKOFF_S[receives - 1];
    const limited = isGitHubOutage(error) ? Math.ceil((error.retryAfterMs ?? 0) / 1000) : 0;
    if (backoff !== undefined) return Math.min(Math.max(backoff, limited), LONGEST_WAIT_S);
    // While GitHub is away no check could say so, and the job starts over.
    if (isGitHubOutage(error) && hops < MOST_SLICES) return void (await enqueue({ ...job, hops: hops + 1 }));
    await giveUp(shownProblems(error), 'outage');
    return 0;
  }
}

function run(scope: Scope, job: Job, isRetry: boolean): Promise<void> {
  switch (job.kind) {
    case 'deploy':
    case 'rerun':
    case 'confirm':
      return deploy(scope, job);
    case 'plan':
      return plan(scope, job, isRetry);
    case 'rollback':
      return rollBack(scope, job, isRetry);
    case 'heal':
    case 'scan':
      return answerPress(scope, job);
    case 'report':
      return catchUp(scope, job);
  }
}

async function withHeartbeat<T>(record: SQSRecord, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  let beat: Promise<void> | undefined;
  const extend = (): void => {
    if (signal.aborted) return clearInterval(timer);
    // If a beat is lost and the job is delivered twice, the apps' Leases keep the two apart.
    beat = hideFor(record.receiptHandle, HIDDEN_S).catch((error: unknown) =>
      logFor({}).warn('cannot extend the hold on a job', { cause: messageOf(error) }),
    );
  };
  const timer = setInterval(extend, HEARTBEAT_MS);
  extend();
  try {
    return await work();
  } finally {
    clearInterval(timer);
    await beat;
  }
}
