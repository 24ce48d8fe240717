import type { S3Event } from 'aws-lambda';
import { reposOf } from '../aws/contract.ts';
import type { Target } from '../config/settings.ts';
import { asideName, checkName, planOfKey, type Job } from './job.ts';

interface PullRequest {
  number: number;
  base: { ref: string };
  head: { sha: string };
}

/** The parts of GitHub's payloads that are read. Which are present depends on the event. */
export interface Payload {
  action?: string;
  repository?: { full_name?: string };
  sender?: { login?: string };
  ref?: string;
  after?: string;
  deleted?: boolean;
  pull_request?: PullRequest;
  changes?: { base?: unknown };
  check_run?: { name: string; head_sha: string; external_id?: string };
  check_suite?: { head_sha: string; pull_requests?: PullRequest[] };
  requested_action?: { identifier?: string };
}

interface Event {
  name: string;
  delivery: string;
  payload: Payload;
}

/** A merge queue pushes each of its merges to such a branch. Its own event would need one more permission. */
const QUEUE_BRANCH = /^refs\/heads\/gh-readonly-queue\/(.+)\/pr-(\d+)-[^/]+$/;

/** The work that a webhook asks for. */
export function jobsForWebhook(targets: Target[], event: Event): Job[] {
  const sent = event.payload.repository?.full_name?.toLowerCase();
  return targets.flatMap((target) => {
    const repo = reposOf(target).find((name) => name.toLowerCase() === sent);
    return repo ? jobsOf(target, repo, event) : [];
  });
}

/** The work that S3 notifications ask for. A status file is no target's key, and a test event has no records. */
export function jobsForUploads(targets: Target[], { Records = [] }: Partial<S3Event>): Job[] {
  return Records.filter(({ eventName }) => eventName.startsWith('ObjectCreated:')).flatMap(
    ({ s3: { object }, responseElements }) => {
      const key = decodeURIComponent(object.key.replaceAll('+', ' '));
      const delivery = object.versionId || responseElements?.['x-amz-request-id'] || crypto.randomUUID();
      return targets
        .filter(({ s3 }) => s3?.key === key)
        .map(({ name }): Job => ({ kind: 'deploy', target: name, delivery }));
    },
  );
}

function jobsOf(target: Target, repo: string, { name, delivery, payload }: Event): Job[] {
  const { action, pull_request: pull, check_run: run, check_suite: suite } = payload;
  const envelope = { target: target.name, delivery };
  const by = payload.sender?.login ?? '';
  const branch = target.github?.branch;
  const plansOf = (pulls: PullRequest[], rerunBy?: string): Job[] =>
    pulls
      .filter(({ base }) => base.ref === branch)
      .map(({ number, head }) => ({
        ...envelope,
        kind: 'plan',
        pull: number,
        commit: { repo, sha: head.sha },
        by: rerunBy,
      }));

  if (name === 'push') {
    if (!branch || payload.deleted) return [];
    const commit = payload.after ? { repo, sha: payload.after } : undefined;
    if (payload.ref === `refs/heads/${branch}`)
      return [{ ...envelope, kind: 'deploy', by: by || undefined, commit }];
    const [, into, number] = QUEUE_BRANCH.exec(payload.ref ?? '') ?? [];
    return commit && into === branch
      ? [{ ...envelope, kind: 'plan', pull: Number(number), commit, queued: true }]
      : [];
  }
  if (name === 'pull_request' && pull) {
    const retargeted = action === 'edited' && payload.changes?.base;
    return retargeted || ['opened', 'reopened', 'synchronize'].includes(action ?? '') ? plansOf([pull]) : [];
  }
  if (name === 'check_suite' && suite && action === 'rerequested' && by) {
    // A suite's branch is wherever its commit was first pushed, so the worker decides whether it is the head.
    const rerun: Job = { ...envelope, kind: 'rerun', by, commit: { repo, sha: suite.head_sha } };
    return [rerun, ...plansOf(suite.pull_requests ?? [], by)];
  }
  if (name !== 'check_run' || !run || !by) return [];

  const press = { ...envelope, by, commit: { repo, sha: run.head_sha }, key: run.external_id ?? '' };
  const button = action === 'requested_action' ? payload.requested_action?.identifier : undefined;
  const rerun = action === 'rerequested';
  switch (run.name) {
    case checkName(target.name):
      if (rerun) return [{ ...press, kind: 'rerun' }];
      return button === 'rollback' ? [{ ...press, kind: 'rollback' }] : [];
    case checkName(target.name, 'drift'):
      if (rerun) return [{ ...press, kind: 'scan' }];
      return button === 'heal' ? [{ ...press, kind: 'heal' }] : [];
    case checkName(target.name, 'prune'):
      return button === 'confirm' ? [{ ...press, kind: 'confirm' }] : [];
  }
  const plan = planOfKey(press.key);
  const planName = checkName(target.name, 'plan');
  if (!plan || ![planName, asideName(planName, plan.pull)].includes(run.name)) return [];
  const requested = button === 'plan' || undefined;
  if (!rerun && !requested) return [];
  const { pull: number, queued } = plan;
  return [{ ...envelope, kind: 'plan', pull: number, queued, commit: press.commit, by, requested }];
}
