import { shortHash } from '../core/hash.ts';
import type { Queue } from '../providers/aws/queue.ts';
import type { Job, MessageJob } from './job.ts';

/** A job's body holds its delivery and its hop, so the queue drops only a true repeat, and never a re-run. */
export function enqueue({ queue }: { queue: Queue }, job: Job | MessageJob): Promise<void> {
  return queue.send(JSON.stringify(job), groupOfJob(job));
}

/** Whatever writes to a target's apps runs in order. Plans, messages and late reports never wait in that line. */
function groupOfJob(job: Job | MessageJob): string {
  if (job.kind === 'message') return `${job.target}/message/${shortHash(job.channel)}`;
  if (job.kind === 'plan') return `${job.target}/plan/${job.pull}`;
  return job.kind === 'report' ? `${job.target}/report` : job.target;
}
