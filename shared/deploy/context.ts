import type { App } from '../config/app.ts';
import { Failure } from '../object/problem.ts';
import type { PlanContext } from '../plan/work.ts';
import { storedBodies } from '../release/bodies.ts';
import { readRecord } from '../release/records.ts';
import type { AppRecord, Owned } from '../release/types.ts';
import { Scrubber } from '../report/scrub.ts';
import type { Session } from './types.ts';

/** The settings that outlive a source, for drift, rollback and delete. */
export function settingsOf({
  path,
  namespace,
  timeoutMs,
  drift,
  ignore,
  health,
}: App): AppRecord['settings'] {
  return { path, namespace, timeoutMs, drift, ignore, health };
}

export function contextFor(
  { cluster, system, grant }: Pick<Session, 'cluster' | 'system' | 'grant'>,
  app: PlanContext['app'],
  owned: ReadonlyMap<string, Owned>,
  purpose: PlanContext['purpose'],
): PlanContext {
  const known = new Map<string, Promise<boolean>>();
  const hasRecord = (name: string): Promise<boolean> => {
    // A record that cannot be read is still a record.
    if (!known.has(name))
      known.set(
        name,
        readRecord(system, name).then(Boolean, () => true),
      );
    return known.get(name)!;
  };
  const recordOf: PlanContext['recordOf'] = (name) => readRecord(system, name);
  const earlierBodies = storedBodies(system, app.name);
  return {
    cluster,
    grant,
    app,
    owned,
    purpose,
    hasRecord,
    recordOf,
    earlierBodies,
    scrubber: new Scrubber(),
  };
}

/** An app belongs to one target. The CLI may act on any app, but deploys a target's only while it is suspended. */
export function trespass(
  { target }: Pick<Session, 'target'>,
  { app, target: owner, hold }: Pick<AppRecord, 'app' | 'target' | 'hold'>,
  deploying: boolean,
): Failure | undefined {
  if (target === owner || (target === undefined && (!deploying || hold?.kind === 'suspended')))
    return undefined;
  const cause = `the app ${app} belongs to ${owner === undefined ? 'the CLI' : `the target ${owner}`}`;
  const remedy =
    target === undefined
      ? `Deploy it through that target, or run \`pilotboat suspend ${app}\` first.`
      : `Give this app another name, or run \`pilotboat delete ${app} --orphan --yes\` to let this target have it.`;
  return new Failure({ step: 'plan', cause, remedy });
}
