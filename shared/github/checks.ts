import { clip } from '../report/check/markdown.ts';
import type { CheckReport } from '../report/check/types.ts';
import type { Repo } from './client.ts';

/** One run of a check, as plain data that can wait in a queue or in the cluster. */
export interface Check {
  repo: string;
  sha: string;
  name: string;
  /** Ours, kept by GitHub as `external_id`. It tells this run from others of the same name. */
  key: string;
  /** GitHub's, once the run is known to exist. */
  id?: number;
  /** It has no `id`, but an attempt to create it may have gone through. */
  mayExist?: true;
}

const ANNOTATIONS_PER_REQUEST = 50;
// A commit status has no neutral state, and green would claim a deploy that did not happen.
const STATES = { success: 'success', failure: 'failure', neutral: 'error', cancelled: 'error' } as const;

/** Creates the run, or updates it if it has an `id`. With a plain token, writes a commit status. */
export async function writeCheck(repo: Repo, check: Check, report: CheckReport): Promise<Check> {
  const { conclusion, title, summary, text, annotations = [], actions } = report;
  if (!repo.github.isApp) {
    await repo.rest.repos.createCommitStatus({
      ...repo.at,
      sha: check.sha,
      context: check.name,
      state: conclusion ? STATES[conclusion] : 'pending',
      description: shortDescription(title),
    });
    return check;
  }
  const output = (from: number): Pick<CheckReport, 'title' | 'summary' | 'text' | 'annotations'> => ({
    title,
    summary,
    text,
    annotations: annotations.slice(from, from + ANNOTATIONS_PER_REQUEST),
  });
  const status = conclusion ? ('completed' as const) : ('in_progress' as const);
  const body = { ...repo.at, status, conclusion, actions, output: output(0) };
  const { data } = await (check.id === undefined
    ? repo.rest.checks.create({ ...body, name: check.name, head_sha: check.sha, external_id: check.key })
    : repo.rest.checks.update({ ...body, check_run_id: check.id }));
  for (let from = ANNOTATIONS_PER_REQUEST; from < annotations.length; from += ANNOTATIONS_PER_REQUEST) {
    await repo.rest.checks.update({ ...body, check_run_id: Number(data.id), output: output(from) });
  }
  return { ...check, id: Number(data.id) };
}

/** Finds a run whose creation may have gone through although no answer came. */
export async function findCheck(repo: Repo, check: Check): Promise<{ check: Check; unfinished: boolean }> {
  const at = { ...repo.at, ref: check.sha, per_page: 100 };
  if (!repo.github.isApp) {
    const { data } = await repo.rest.repos.getCombinedStatusForRef(at);
    const status = data.statuses.find(({ context }) => context === check.name);
    return { check, unfinished: status?.state === 'pending' };
  }
  const { data } = await repo.rest.checks.listForRef({ ...at, check_name: check.name, filter: 'all' });
  const run = data.check_runs.find(({ external_id }) => external_id === check.key);
  return run
    ? { check: { ...check, id: Number(run.id) }, unfinished: run.status !== 'completed' }
    : { check, unfinished: false };
}

/** For a commit status or a deployment: 140 characters, and none that takes four bytes, which GitHub refuses. */
export function shortDescription(title: string): string {
  return clip(title.replace(/[\u{10000}-\u{10ffff}]/gu, '\ufffd'), 140);
}
