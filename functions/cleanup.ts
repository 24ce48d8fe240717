import middy from '@middy/core';
import { cleanCluster } from '../shared/jobs/cleanup.ts';
import type { CleanupEvent, DiagnoseEvent } from '../shared/providers/aws/contract.ts';
import { logFor } from '../shared/providers/aws/log.ts';
import { diagnosis, EARLY_TIMEOUT, invocationOf, logged } from './invocation.ts';

export const handler = middy<CleanupEvent | DiagnoseEvent, unknown>(EARLY_TIMEOUT).handler(
  (event, context, { signal }) => {
    if ('diagnose' in event) return diagnosis(event);
    const [{ cluster }, delivery] = [event, context.awsRequestId];
    const log = logFor({ cluster, delivery, job: 'cleanup' });
    return logged(log, cleanCluster(invocationOf(context, signal), cluster, delivery));
  },
);
