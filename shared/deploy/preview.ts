import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { Failure } from '../object/problem.ts';
import { idOf } from '../object/ref.ts';
import { underRules } from '../plan/ignore.ts';
import { waitingPruneOf } from '../plan/large-prune.ts';
import { planWork, pruningChanges } from '../plan/plan.ts';
import { planPruning } from '../plan/prune.ts';
import { Survey } from '../plan/survey.ts';
import { readHashKey, throwawayKey } from '../release/key.ts';
import { ownedBy } from '../release/ledger.ts';
import { readRecord } from '../release/records.ts';
import { touches } from '../render/inputs.ts';
import type { Inputs } from '../render/types.ts';
import type { Source } from '../source/source.ts';
import { isHeld, withFlags, type AppJob } from './app.ts';
import { confirmationFor, largePruneWarnings } from './confirmation.ts';
import { contextFor, trespass } from './context.ts';
import { pinnedDependency } from './dependencies.ts';
import { draft, render } from './draft.ts';
import { lineage } from './lineage.ts';
import { refuseMistakenDefaults } from './mistaken-defaults.ts';
import { describeHold, expectedProblems } from './result.ts';
import { rosterOf } from './roster.ts';
import { matches } from './settled.ts';
import type { AppPlan, Session, SourcePlan, SourceRequest } from './types.ts';

const APPS_AT_ONCE = 16;

export interface PlanRequest extends SourceRequest {
  /** The code is unmerged. Apps that none of these files could change are left out. */
  review?: Review;
}

interface Review {
  changedFiles: string[];
  /** The source without the change. */
  base?: Source;
}

/** What a deploy of a source would do. It writes nothing and takes no lock. */
export async function planSource(session: Session, request: PlanRequest): Promise<SourcePlan> {
  session.cluster.discover().catch(() => undefined);
  try {
    const roster = await rosterOf(session, request);
    const plans = await pLimit(APPS_AT_ONCE).map(roster.apps, (app) =>
      planApp({ session, request, roster, app }),
    );
    return { apps: plans.filter((plan) => plan !== undefined), problems: [], warnings: roster.warnings };
  } catch (error) {
    return { apps: [], problems: expectedProblems(error), warnings: [] };
  }
}

async function planApp(job: AppJob & { request: PlanRequest }): Promise<AppPlan | undefined> {
  const { session, request, roster, app } = job;
  const { review } = request;
  const plan: AppPlan = { app: app.name, changes: [], unchanged: 0, hooks: [], refusals: [], warnings: [] };
  if (review && (await isUntouched(job, review))) return undefined;
  let scrub = (whole: AppPlan): AppPlan => whole;
  try {
    const record = roster.records.get(app.name) ?? (await readRecord(session.system, app.name));
    const refusal = record && trespass(session, record, true);
    if (refusal && session.target) throw refusal;
    if (refusal) plan.warnings.push(...refusal.problems);
    if (record && (await isHeld(job, record))) plan.skipped = describeHold(app.name, record.hold!);
    const pinned = await pinnedDependency(job);
    if (pinned) plan.skipped = `${pinned.cause}, so it is not deployed. ${pinned.remedy}`;

    const context = contextFor(
      session,
      withFlags(job),
      ownedBy(record && underRules(record, app.ignore)),
      'preview',
    );
    context.siblings = roster.family.siblingsOf(app, true);
    scrub = (whole) => context.scrubber.all(whole);
    if (app.delete) {
      const entries = [...context.owned.values()].filter(({ shared }) => !shared);
      return { ...plan, changes: pruningChanges(await planPruning(context, entries, 'delete')) };
    }
    const survey = new Survey(context, context.owned.values());
    await survey.sent;
    const rendered = await roster.family.render(app, record?.installed === true);
    plan.warnings = plan.warnings.concat(rendered.warnings);
    if (review) {
      const plain = rendered.inputs.paths.every(({ manifestsOnly }) => manifestsOnly);
      const changed = new Set(review.changedFiles);
      context.review = ({ origin }) => !plain || changed.has(origin.file) || changed.has(roster.file ?? '');
    }
    const desired = await draft(context, app, rendered, async () =>
      review ? throwawayKey() : readHashKey(session.system),
    );
    if (record) refuseMistakenDefaults(job, record.settings, record.objects, desired);
    const work = await planWork(
      context,
      desired,
      survey,
      lineage(record ?? { releases: [] }, desired).history,
    );
    // An object that a review could not decrypt may be any of those that seem to be gone.
    const doubtful = new Set(rendered.partial ? work.dropped.map(idOf) : []);
    work.plan.changes = work.plan.changes.filter(
      ({ action, object }) => action !== 'prune' || !doubtful.has(idOf(object)),
    );
    if (!rendered.partial)
      plan.warnings.push(
        ...largePruneWarnings(context, desired, work.pruning, confirmationFor(request, app)),
      );
    return scrub({ ...plan, ...work.plan, warnings: [...plan.warnings, ...work.plan.warnings] });
  } catch (error) {
    return scrub({ ...plan, refusals: expectedProblems(error) });
  }
}

/** Whether a set of changes cannot change an app. When in doubt it says no. */
async function isUntouched(job: AppJob, review: Review): Promise<boolean> {
  const { request, roster, app } = job;
  const { changedFiles } = review;
  const record = roster.records.get(app.name);
  const source = record?.attempt?.source ?? record?.hold?.against;
  const settingsChanged = roster.file !== undefined && changedFiles.includes(roster.file);
  // `confirmPrune` is no input of the render, but adding it deletes what waits.
  if (settingsChanged && app.confirmPrune && waitingPruneOf(record?.objects ?? [])) return false;
  // An app that has never been deployed, or that last failed to render, has no inputs on record.
  const inputs =
    source?.inputs ?? (settingsChanged ? undefined : await inputsNow(job, review, record?.installed));
  if (inputs && !settingsChanged && !changedFiles.some((file) => touches(inputs, file))) return true;
  return matches(request.source, app, source);
}

async function inputsNow(
  { session, request, roster, app }: AppJob,
  { base }: Review,
  installed = false,
): Promise<Inputs | undefined> {
  if (app.delete) return { paths: [] };
  const now = await roster.family.render(app, installed).catch(asFailure);
  if (!(now instanceof Failure)) return now.inputs;
  // If it was just as broken before, a change outside its folder is not to blame.
  const before =
    base && (await render(session, { ...request, source: base }, app, installed).catch(asFailure));
  const sameFault = before instanceof Failure && isDeepStrictEqual(before.problems, now.problems);
  return sameFault ? { paths: [{ path: app.path }] } : undefined;
}

function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  throw error;
}
