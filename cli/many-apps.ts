import type { Command } from 'commander';
import type { AppResult } from '../shared/core/result.ts';
import { isFailure } from '../shared/ops/result.ts';
import { forMatchingApps } from '../shared/ops/suspend.ts';
import type { Session } from '../shared/ops/types.ts';
import { plain } from '../shared/report/terminal.ts';
import { troubleLines } from '../shared/report/text.ts';
import { withCommonFlags, type CommonFlags } from './options.ts';
import { print, say } from './output.ts';
import { withSession } from './session.ts';

// What `suspend` and `resume` have in common: they take one app, a pattern, or `--all`.

export interface ManyFlags extends CommonFlags {
  all?: boolean;
}

export function withAppPattern(command: Command): Command {
  return withCommonFlags(command)
    .argument('[app]', "the app's name, or a pattern such as 'shop-*'")
    .option('--all', 'every app in the cluster')
    .hook('preAction', () => {
      if (command.args.length > 0 === Boolean(command.opts().all))
        command.error('error: give an app, a pattern or --all, and only one of them');
    });
}

/** Does the work for each app that was asked for, and prints the notes. A pattern's JSON is a list. */
export async function runOnApps(
  pattern: string = '*',
  flags: ManyFlags,
  work: (session: Session, app: string, inBulk: boolean) => Promise<AppResult>,
): Promise<void> {
  const inBulk = pattern.includes('*');
  const results = await withSession(
    flags,
    async (session) =>
      inBulk
        ? forMatchingApps(session, pattern, (app) => work(session, app, true))
        : [await work(session, pattern, false)],
    'writes',
  );
  say(troubleLines(results));
  print(flags, inBulk ? results : results[0], () => results.flatMap(({ notes }) => notes.map(plain)));
  if (results.some(({ outcome }) => isFailure(outcome) || outcome === 'pending')) process.exitCode = 1;
}
