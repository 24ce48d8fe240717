import middy from '@middy/core';
import type { S3Event } from 'aws-lambda';
import { enqueue } from '../shared/jobs/enqueue.ts';
import { jobsForUploads } from '../shared/jobs/route.ts';
import { loadSettings } from '../shared/providers/aws/environment.ts';
import { logFor } from '../shared/providers/aws/log.ts';
import { sqsQueue } from '../shared/providers/aws/queue.ts';

export const handler = middy<S3Event, void>({ timeoutEarlyInMillis: 500 }).handler(async (event) => {
  const jobs = jobsForUploads(loadSettings().targets, event);
  await Promise.all(jobs.map((job) => enqueue({ queue: sqsQueue }, job)));
  for (const { target, delivery } of jobs) logFor({ target, delivery }).info('queued', { job: 'deploy' });
});
