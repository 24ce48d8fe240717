import type { AppResult } from '../deploy/types.ts';
import type { Check } from '../github/checks.ts';
import { readState, writeState } from '../release/state.ts';
import type { Head } from './feed.ts';
import { digestOf } from './findings.ts';
import type { Commit } from './job.ts';
import type { Scope } from './scope.ts';

/** A deploy of one revision, across its slices. */
export interface Run extends Head {
  /** The delivery that started it, and the `key` of its check run. */
  key: string;
  check?: Check;
  actor: string;
  rerun?: true;
  /** The digests of the large prunes that a press of Confirm lets go ahead. */
  confirmedPrunes?: string[];
  /** The apps that earlier slices have begun. In a re-run, the others have yet to be re-run. */
  begun?: string[];
  startedAt: number;
  /** How many slices have ended. */
  slices: number;
  /** What apps that finished in earlier slices did. A later slice finds them unchanged. */
  finished: AppResult[];
}

/** What a check's "Roll back" button does. */
export interface Offer {
  key: string;
  apps: { app: string; from: number; to: number }[];
  /** The apps that earlier slices of the rollback have dealt with. */
  finished?: AppResult[];
}

/** What the prune check asks to have confirmed. */
export interface PruneRequest {
  /** The `key` of the check runs that show this very list. */
  key: string;
  /** By app. */
  digests: Record<string, string>;
  /** Where it was asked, the newest first. */
  commits: Commit[];
}

/** Only jobs in the target's own queue group write this, so they do it one at a time. */
export interface TargetState {
  run?: Run;
  /** The last run that ended. Absent after one that an outage cut short, so that it is tried again. */
  last?: { key: string; revision: string; settings: string; succeeded: boolean; apps?: string[] };
  /** The newest commit of which something is running. Findings go there. */
  deployed?: Commit;
  /** Newest first. */
  offers: Offer[];
  pruneRequest?: PruneRequest;
  /** The newest upload that has had a run. No older version is deployed after it. */
  upload?: Pick<Head, 'revision' | 'uploadedAt'>;
}

/** Whether a deploy is unfinished, or the source or the target's settings have changed since the last. */
export function isOwed({ target }: Scope, { run, last }: TargetState, head: Head | undefined): boolean {
  if (run) return true;
  return head !== undefined && (last?.revision !== head.revision || last.settings !== digestOf(target));
}

export async function readTargetState(scope: Scope): Promise<TargetState> {
  const { system } = await scope.session();
  return (await readState<TargetState>(system, `target.${scope.target.name}`)) ?? { offers: [] };
}

export async function writeTargetState(scope: Scope, state: TargetState): Promise<void> {
  const { system } = await scope.session();
  await writeState(system, `target.${scope.target.name}`, state);
}
