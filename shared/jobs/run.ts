import type { Head } from './feed.ts';
import type { DeployingJob } from './job.ts';
import { checkOn } from './publish.ts';
import { NOBODY, type Scope } from './scope.ts';
import type { Run } from './state.ts';

export function newRun(scope: Scope, head: Head, job: DeployingJob): Run {
  const { commit } = head;
  // A later slice that finds a newer head starts a run of its own, under a key of its own.
  const key = job.kind === 'deploy' && job.hops ? crypto.randomUUID() : job.delivery;
  // Whoever pushed an earlier commit did not ask for this one.
  const isTheirs = job.kind === 'confirm' || job.commit?.sha === commit?.sha;
  return {
    ...head,
    key,
    check: commit && checkOn(scope, commit, undefined, key),
    actor: (isTheirs && job.by) || NOBODY,
    rerun: job.kind === 'rerun' || undefined,
    startedAt: Date.now(),
    slices: 0,
    finished: [],
  };
}
