import type { Command } from 'commander';
import { deploySource } from '../../shared/deploy/source.ts';
import { resultLines, troubleLines } from '../../shared/report/text.ts';
import {
  sourceRequest,
  withSourceFlags,
  withWaitFlags,
  type SourceFlags,
  type WaitFlags,
} from '../deploying.ts';
import { print, say } from '../output.ts';
import { withSession } from '../session.ts';

export function define(command: Command): void {
  withWaitFlags(withSourceFlags(command), 'health at the end (waves and hooks still wait)')
    .description('deploy a folder or a file, wait until it is healthy, and prune what it no longer has')
    .action(async (path: string, flags: SourceFlags & WaitFlags) => {
      const request = { ...(await sourceRequest(path, flags)), noWait: !flags.wait };
      const result = await withSession(flags, (session) => deploySource(session, request), 'writes');
      say(troubleLines([result, ...result.apps]));
      // One app that was refused outright needs no more than its error.
      const [first, second] = result.apps;
      const refused =
        !second &&
        first?.outcome === 'failed' &&
        first.changes.length + first.undone.length + first.notes.length === 0;
      print(flags, result, () => (refused ? [] : result.apps.flatMap(resultLines)));
      if (result.verdict === 'failed' || result.verdict === 'pending') process.exitCode = 1;
      // An app that was skipped is not deployed, so this is no success.
      if (result.verdict === 'held') process.exitCode = 3;
    });
}
