import middy from '@middy/core';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { workOn } from '../shared/jobs/worker.ts';
import { EARLY_TIMEOUT, invocationOf } from './invocation.ts';

export const handler = middy<SQSEvent, SQSBatchResponse>(EARLY_TIMEOUT).handler(
  // The event source delivers one job at a time.
  async ({ Records: [message] }, context, { signal }) => {
    const isDone = await workOn(message!, invocationOf(context, signal));
    return { batchItemFailures: isDone ? [] : [{ itemIdentifier: message!.messageId }] };
  },
);
