import { checkDrift } from '../drift/check.ts';
import type { AppDrift, DriftRequest } from '../drift/types.ts';
import { Failure } from '../object/problem.ts';
import { idOf } from '../object/ref.ts';
import { readState, writeState } from '../release/state.ts';
import { driftReport } from '../report/check/drift.ts';
import type { CheckReport } from '../report/check/types.ts';
import { readHead } from './feed.ts';
import { allOf, digestOf, show, type Shown } from './findings.ts';
import type { DriftJob } from './job.ts';
import { emit } from './metrics.ts';
import { notify } from './notify.ts';
import { reportNewPins } from './pins.ts';
import { audienceOf, decline, permits } from './publish.ts';
import { enqueue } from './queue.ts';
import type { Scope } from './scope.ts';
import { isOwed, readTargetState, type TargetState } from './state.ts';

interface DriftState {
  shown?: Shown;
  /** The check tells of a healing and of nothing that is still wrong. A clean scan leaves that in place. */
  healed?: boolean;
  /** What the Heal button of that check may touch. */
  healable?: DriftRequest['only'];
  /** For each app with findings, the digest of those that the topic last heard of. */
  toldOf?: Record<string, string>;
  /** Apps for which a deploy has been queued, once, because they were resumed. */
  resumed?: string[];
}

/** The schedule's work: deploy what an event should have, and compare the cluster with what is deployed. */
export async function watchTarget(scope: Scope): Promise<void> {
  const [session, state] = await Promise.all([scope.session(), readTargetState(scope)]);
  scope.log.appendPersistentKeys({ revision: state.last?.revision });
  const scan = async (): Promise<void> => {
    const [apps, before] = await Promise.all([
      checkDrift(session, { heal: 'settings', checkHealth: true }),
      readDriftState(scope),
    ]);
    // `pilotboat resume` reaches only the cluster, so no event follows it.
    const resumed = apps.filter(({ needsDeploy }) => needsDeploy).map(({ app }) => app);
    if (resumed.some((app) => !before.resumed?.includes(app))) {
      await enqueue({ kind: 'deploy', target: scope.target.name, delivery: scope.delivery, again: true });
    }
    // A deploy may have ended during the scan, and the findings belong on its commit.
    await report(scope, apps, await readTargetState(scope), before, { resumed });
    const problems = apps.flatMap((app) => app.problems);
    if (problems.length > 0) throw new Failure(problems);
  };
  await allOf([deployIfOwed(scope, state), reportNewPins(scope, state), scan()]);
}

/** Heal or Re-run on a drift check. */
export async function answerPress(scope: Scope, job: DriftJob): Promise<void> {
  const { kind, by, commit } = job;
  scope.log.appendPersistentKeys({ revision: commit.sha });
  const [allowed, session, state, before] = await Promise.all([
    permits(scope, job, kind === 'heal' ? 'heal' : 're-run'),
    scope.session(),
    readTargetState(scope),
    readDriftState(scope),
  ]);
  if (!allowed) return;
  const scan = (): Promise<AppDrift[]> => checkDrift(session, { heal: 'never', checkHealth: true });
  if (kind === 'scan') return report(scope, await scan(), state, { ...before, shown: undefined });

  const only = before.shown?.digest === job.key ? before.healable : undefined;
  if (!only?.length) {
    return decline(
      scope,
      commit,
      'heal',
      'Not healed: the findings have changed since that check was written',
    );
  }
  const tried = await checkDrift(session, { heal: 'always', only, apps: only.map(({ app }) => app) });
  const apps = (await scan()).map((now) =>
    withHealing(
      now,
      tried.find(({ app }) => app === now.app),
    ),
  );
  await report(scope, apps, state, { ...before, shown: undefined }, { healedBy: by });
}

/** Nothing is fetched or rendered here: the head is only compared with the last one deployed. */
async function deployIfOwed(scope: Scope, state: TargetState): Promise<void> {
  const head = await readHead(scope);
  if (!isOwed(scope, state, head)) return;
  scope.log.info('queueing a deploy, in case its event was lost', { head: head?.revision });
  await enqueue({ kind: 'deploy', target: scope.target.name, delivery: scope.delivery });
}

/** A scan made after a healing, with what that healing did and could not do. */
function withHealing(now: AppDrift, tried: AppDrift | undefined): AppDrift {
  if (!tried) return now;
  const reasons = new Map(tried.objects.map(({ object, unhealed }) => [idOf(object), unhealed]));
  const left = now.objects.map((found) => ({
    ...found,
    unhealed: reasons.get(idOf(found.object)) ?? found.unhealed ?? tried.reason,
  }));
  const objects = [...tried.objects.filter(({ healed }) => healed), ...left];
  return { ...now, objects, problems: [...tried.problems, ...now.problems] };
}

async function report(
  scope: Scope,
  found: AppDrift[],
  { deployed: commit, last }: TargetState,
  before: DriftState,
  { healedBy, resumed = before.resumed }: { healedBy?: string; resumed?: string[] } = {},
): Promise<void> {
  const { target, invocation, log } = scope;
  const apps = found.map(withoutRollouts);
  const objects = apps.flatMap((app) => app.objects);
  const healed = objects.filter((object) => object.healed).length;
  const unhealthy = apps.filter((app) => app.unhealthy.length > 0).length;
  const wrong = apps.filter(isWrong).length;
  const counts = { DriftedObjects: objects.length - healed, HealedObjects: healed, UnhealthyApps: unhealthy };
  log.info('the drift check has ended', { apps: apps.length, ...counts });
  emit({ target: target.name }, counts);

  const digest = digestOf(apps.map(findingsOf));
  const facts = { cluster: target.cluster, healedBy };
  const after = { ...before, resumed };
  const tell = async (): Promise<void> => {
    const toldOf = newsOf(apps, before);
    if (Object.entries(toldOf).some(([app, told]) => before.toldOf?.[app] !== told)) {
      const news = { kind: 'drift', subject: target.name, revision: last?.revision } as const;
      await notify(invocation.settings, { ...news, report: driftReport(apps, { ...facts, public: true }) });
    }
    after.toldOf = toldOf;
  };
  const post = async (): Promise<void> => {
    if (!commit || (!healedBy && apps.every(({ outcome }) => outcome === 'skipped'))) return;
    if (wrong + healed === 0 && before.healed && before.shown?.sha === commit.sha) return;
    const write = async (): Promise<CheckReport> =>
      driftReport(apps, { ...facts, ...(await audienceOf(scope, commit)) });
    after.shown = await show(scope, 'drift', { digest, commit, report: write }, before.shown);
    after.healed = wrong === 0 && healed > 0;
    after.healable = healableIn(apps);
  };
  await allOf([tell(), post()]).finally(async () => {
    if (digestOf(after) === digestOf(before)) return;
    await writeState((await scope.session()).system, `drift.${target.name}`, after);
  });
}

function isWrong({ outcome, objects, unhealthy, problems }: AppDrift): boolean {
  return (
    outcome === 'unchecked' || unhealthy.length + problems.length > 0 || objects.some(({ healed }) => !healed)
  );
}

/** Why an object is unhealthy changes with every restart of its pod. That it is, does not. */
function findingsOf(app: AppDrift): object {
  return { ...app, unhealthy: app.unhealthy.map(({ object }) => object) };
}

/** What the topic should know of each app. A running deploy is no news, and makes none of what was told before it. */
function newsOf(apps: AppDrift[], before: DriftState): Record<string, string> {
  return Object.fromEntries(
    apps.flatMap((app) => {
      const found = isWrong(app) || app.objects.length > 0 ? digestOf(findingsOf(app)) : undefined;
      const told = app.busy ? new Map(Object.entries(before.toldOf ?? {})).get(app.app) : found;
      return told ? [[app.app, told]] : [];
    }),
  );
}

/** An object that was just healed is rolling out again. The next scan judges its health. */
function withoutRollouts(app: AppDrift): AppDrift {
  const healed = new Set(app.objects.filter((found) => found.healed).map(({ object }) => idOf(object)));
  return { ...app, unhealthy: app.unhealthy.filter(({ object }) => !object || !healed.has(idOf(object))) };
}

function healableIn(apps: AppDrift[]): DriftRequest['only'] {
  return apps.flatMap(({ app, release, objects, unhealable }) => {
    const drifted = objects.filter(({ healed }) => !healed).map(({ object }) => idOf(object));
    return release && !unhealable && drifted.length > 0 ? { app, release, objects: drifted } : [];
  });
}

async function readDriftState(scope: Scope): Promise<DriftState> {
  return (await readState<DriftState>((await scope.session()).system, `drift.${scope.target.name}`)) ?? {};
}
