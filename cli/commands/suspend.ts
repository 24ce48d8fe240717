import type { Command } from 'commander';
import { suspendApp } from '../../shared/ops/suspend.ts';
import { plain } from '../../shared/report/terminal.ts';
import { report } from '../deploying.ts';
import { withCommonFlags, type CommonFlags } from '../options.ts';
import { withSession } from '../session.ts';

export function define(command: Command): void {
  withCommonFlags(command)
    .description('make pushes and healing leave an app alone, and let the CLI deploy it')
    .argument('<app>', "the app's name")
    .action(async (app: string, flags: CommonFlags) => {
      const result = await withSession(flags, (session) => suspendApp(session, app), 'writes');
      report(flags, result, ({ notes }) => notes.map(plain));
    });
}
