import type { Head, TargetRun, TargetState } from '../store/target-state.ts';
import { NOBODY, type TargetContext } from './context.ts';
import type { DeployingJob } from './job.ts';
import { checkOn } from './publish.ts';

export function newRun(context: TargetContext, head: Head, job: DeployingJob): TargetRun {
  const { commit } = head;
  // A continuation that finds a newer head starts a run of its own, under a key of its own.
  const key = job.kind === 'deploy' && job.hops ? crypto.randomUUID() : job.delivery;
  // Whoever pushed an earlier commit did not ask for this one.
  const isTheirs = job.kind === 'confirm' || job.commit?.sha === commit?.sha;
  return {
    ...head,
    key,
    check: commit && checkOn(context, commit, undefined, key),
    actor: (isTheirs && job.by) || NOBODY,
    rerun: job.kind === 'rerun' || undefined,
    others: job.kind === 'rerun' ? job.others : undefined,
    startedAt: Date.now(),
    continuations: 0,
    finished: [],
  };
}

/** The run as a retry of these apps, at the revision that has had the last run. */
export function asRetry(run: TargetRun, retry: string[], { last }: TargetState): TargetRun {
  const isInCheck = retry.some((app) => last?.apps?.includes(app));
  return isInCheck ? { ...run, retry } : { ...run, retry, aside: true, check: undefined };
}
