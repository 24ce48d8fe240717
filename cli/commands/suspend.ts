import { InvalidArgumentError, type Command } from 'commander';
import { parseDuration } from '../../shared/core/duration.ts';
import { suspendApp } from '../../shared/ops/suspend.ts';
import { runOnApps, withAppPattern, type ManyFlags } from '../many-apps.ts';
import { reasonText } from '../options.ts';

const DAY_MS = 86_400_000;
/** A time with no zone would mean one thing here and another to a colleague. */
const TIME = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

export function define(command: Command): void {
  withAppPattern(command)
    .description('make pushes and healing leave an app alone, and let the CLI deploy it')
    .option('--reason <text>', 'why, for status, history and checks to show', reasonText)
    .option('--until <when>', 'end it by itself: after 2h or 3d, or at 2027-03-01T08:00Z', futureTime)
    .action((pattern: string | undefined, flags: ManyFlags & { reason?: string; until?: number }) =>
      runOnApps(pattern, flags, (session, app, inBulk) =>
        suspendApp(session, app, { reason: flags.reason, until: flags.until, inBulk }),
      ),
    );
}

function futureTime(text: string): number {
  const length = /^\d{1,4}d$/.test(text) ? parseInt(text) * DAY_MS : parseDuration(text);
  const day = TIME.exec(text)?.[1];
  // Date.parse takes 30 February for a day in March.
  const isDate = day !== undefined && new Date(day).toJSON()?.startsWith(day);
  const time = length === undefined ? (isDate ? Date.parse(text) : NaN) : Date.now() + length;
  if (Number.isNaN(new Date(time).getTime()))
    throw new InvalidArgumentError(
      'Give a duration such as 2h or 3d, or a time with its zone, such as 2027-03-01T08:00Z.',
    );
  if (time <= Date.now()) throw new InvalidArgumentError('That time has passed.');
  return time;
}
