import type { Command } from 'commander';
import { resumeApp } from '../../shared/ops/suspend.ts';
import { plain } from '../../shared/report/terminal.ts';
import { report } from '../deploying.ts';
import { withCommonFlags, type CommonFlags } from '../options.ts';
import { withSession } from '../session.ts';

export function define(command: Command): void {
  withCommonFlags(command)
    .description("lift a suspension, a rollback's pin or a deletion, so that pushes deploy the app again")
    .argument('<app>', "the app's name")
    .action(async (app: string, flags: CommonFlags) => {
      const result = await withSession(flags, (session) => resumeApp(session, app), 'writes');
      report(flags, result, ({ notes }) => notes.map(plain));
    });
}
