import type { Command } from 'commander';
import { resumeApp } from '../../shared/ops/suspend.ts';
import { runOnApps, withAppPattern, type ManyFlags } from '../many-apps.ts';

export function define(command: Command): void {
  withAppPattern(command)
    .description("lift a suspension, a rollback's pin or a deletion, so that pushes deploy the app again")
    .action((pattern: string | undefined, flags: ManyFlags) =>
      runOnApps(pattern, flags, (session, app, inBulk) => resumeApp(session, app, { inBulk })),
    );
}
