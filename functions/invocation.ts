import type { Logger } from '@aws-lambda-powertools/logger';
import type { Context } from 'aws-lambda';
import { messageOf } from '../shared/core/problem.ts';
import type { Invocation } from '../shared/jobs/context.ts';
import type { DiagnoseEvent } from '../shared/providers/aws/contract.ts';
import { loadSettings } from '../shared/providers/aws/environment.ts';
import { clientsFor } from './clients.ts';

/** For middy: it fires the handler's signal this long before Lambda's own time limit. */
export const EARLY_TIMEOUT = { timeoutEarlyInMillis: 3000 };

export function invocationOf(context: Context, signal: AbortSignal): Invocation {
  const settings = loadSettings();
  return {
    settings,
    clients: clientsFor(settings),
    signal,
    timeLeftMs: () => context.getRemainingTimeInMillis(),
  };
}

/** A scheduled run that fails says so with its target's keys, and still fails, for the alarm. */
export function logged(log: Logger, work: Promise<void>): Promise<void> {
  return work.catch((error: unknown) => {
    log.error('the scheduled run failed', { cause: messageOf(error) });
    throw error;
  });
}

/** For `pilotboat doctor`: only a function sees a cluster with the functions' role and network. */
export async function diagnosis(event: DiagnoseEvent): Promise<unknown> {
  const { diagnose } = await import('../shared/jobs/diagnose.ts');
  const settings = loadSettings();
  return diagnose({ settings, clients: clientsFor(settings) }, event.diagnose);
}
