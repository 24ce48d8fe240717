import type { Command } from 'commander';
import { deleteApp } from '../../shared/ops/delete.ts';
import { plain } from '../../shared/report/terminal.ts';
import { report, withWaitFlags, type WaitFlags } from '../deploying.ts';
import { withCommonFlags } from '../options.ts';
import { withSession } from '../session.ts';

export function define(command: Command): void {
  withWaitFlags(withCommonFlags(command), 'its objects to finish terminating')
    .description('delete an app, all but its Namespaces, CRDs, PVCs and volumes')
    .argument('<app>', "the app's name")
    .option('-y, --yes', 'confirm')
    .option('--orphan', 'forget the app and its history, and leave its objects running')
    .action(async (app: string, flags: WaitFlags & { yes?: boolean; orphan?: boolean }) => {
      const { orphan, wait, timeout: timeoutMs } = flags;
      if (!flags.yes)
        throw new Error(`nothing was ${orphan ? 'forgotten' : 'deleted'}: add --yes to confirm`);
      const result = await withSession(
        flags,
        (session) => deleteApp(session, { app, orphan, noWait: !wait, timeoutMs }),
        'writes',
      );
      report(
        flags,
        result,
        orphan ? ({ notes }) => [`${app} is forgotten.`, ...notes.map(plain)] : undefined,
      );
    });
}
