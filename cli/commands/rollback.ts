import { InvalidArgumentError, type Command } from 'commander';
import { rollbackApp } from '../../shared/ops/rollback.ts';
import { report, withWaitFlags, type WaitFlags } from '../deploying.ts';
import { reasonText, withCommonFlags } from '../options.ts';
import { withSession } from '../session.ts';

export function define(command: Command): void {
  withWaitFlags(withCommonFlags(command), 'health')
    .description('deploy an earlier release again, and pin the app there until git changes what that undid')
    .argument('<app>', "the app's name")
    .argument('[release]', 'its number (default: the last healthy one before the current)', releaseNumber)
    .option('--reason <text>', 'why, for status, history and checks to show', reasonText)
    .action(async (app: string, release: number | undefined, flags: WaitFlags & { reason?: string }) => {
      const request = { app, release, reason: flags.reason, noWait: !flags.wait, timeoutMs: flags.timeout };
      report(flags, await withSession(flags, (session) => rollbackApp(session, request), 'writes'));
    });
}

function releaseNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a number from `pilotboat history`.');
  return Number(text);
}
