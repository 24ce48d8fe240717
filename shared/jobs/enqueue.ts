import type { Queue } from '../providers/aws/queue.ts';
import type { Job } from './job.ts';

/** A job's body holds its delivery and its hop, so the queue drops only a true repeat, and never a re-run. */
export function enqueue({ queue }: { queue: Queue }, job: Job): Promise<void> {
  return queue.send(JSON.stringify(job), groupOfJob(job));
}

/** Whatever writes to a target's apps runs in order. Plans and late reports never wait in that line. */
function groupOfJob(job: Job): string {
  if (job.kind === 'plan') return `${job.target}/plan/${job.pull}`;
  return job.kind === 'report' ? `${job.target}/report` : job.target;
}
