import type { Command } from 'commander';
import { readStatus, watchStatus } from '../../shared/ops/status/status.ts';
import type { StatusReport } from '../../shared/ops/status/types.ts';
import { appLines, overviewLines } from '../../shared/report/status.ts';
import { problemLines } from '../../shared/report/terminal.ts';
import { withCommonFlags, type CommonFlags } from '../options.ts';
import { print, say } from '../output.ts';
import { withSession } from '../session.ts';

interface Flags extends CommonFlags {
  watch?: boolean;
}

export function define(command: Command): void {
  withCommonFlags(command)
    .description("show an app's state, replicas and pods, or list every app")
    .argument('[app]', 'the app to show in full')
    .option('-w, --watch', 'show it again after every change, until interrupted')
    .action((app: string | undefined, flags: Flags) =>
      withSession(flags, async ({ cluster }) => {
        if (!flags.watch) {
          const report = await readStatus(cluster, app);
          if (report.problems.length > 0) process.exitCode = 1;
          return show(report, app, flags);
        }
        const stop = new AbortController();
        process.once('SIGINT', () => stop.abort());
        // The reader of a pipe has gone.
        process.stdout.once('error', () => stop.abort());
        for await (const report of watchStatus(cluster, app, stop.signal)) show(report, app, flags);
      }),
    );
}

function show({ apps, problems }: StatusReport, app: string | undefined, flags: Flags): void {
  const data = app === undefined ? apps : apps[0];
  const lines = (): string[] => (app === undefined ? overviewLines(apps) : appLines(apps[0]!));
  if (!flags.watch) print(flags, data, lines);
  else if (flags.output === 'json') process.stdout.write(`${JSON.stringify(data)}\n`);
  else print(flags, data, () => [`--- ${new Date().toISOString()}`, ...lines()]);
  say(problems.flatMap((problem) => problemLines('error', problem)));
}
