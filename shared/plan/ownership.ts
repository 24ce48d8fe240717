import { problemAt, type Problem } from '../core/problem.ts';
import type { KubeObject } from '../core/types.ts';
import { isOfAnyTool, otherEntries } from '../kube/ssa/managers.ts';
import {
  allOf,
  annotatedAs,
  anyOf,
  matchesAdoptRule,
  NO_APP,
  ownerOf,
  passes,
  recordedButUnannotated,
  unannotated,
  uncontrolled,
  type OwnershipCheck,
} from './ownership-checks.ts';
import type { Desired, PlanContext } from './types.ts';

export type Standing =
  | { kind: 'ours' }
  | { kind: 'adopted' }
  | { kind: 'handed-over'; from: string }
  | { kind: 'foreign'; owner?: string; problem: Problem };

/** By what right, if any, the app may write a live object. */
export async function standingOf(
  context: PlanContext,
  desired: Desired,
  live: KubeObject,
): Promise<Standing> {
  const { app, inventory, siblings } = context;
  const owner = ownerOf(live);
  const entry = inventory.get(desired.id);
  if (await passes(anyOf(annotatedAs(app.name), annotatedAs(NO_APP)), live)) return { kind: 'ours' };
  if (await passes(recordedButUnannotated(entry?.uid), live)) {
    // An adoption that was recorded and not finished has still to take over the old tool's fields.
    return { kind: entry?.inherited && !entry.wrote ? 'adopted' : 'ours' };
  }

  const givenUp: OwnershipCheck = () =>
    owner !== undefined && (siblings?.givesUp(owner, desired.id) ?? false);
  if (await passes(givenUp, live)) return { kind: 'handed-over', from: owner! };

  // `delete --orphan` leaves an app's annotations, and takes away the record that backs them.
  const orphaned: OwnershipCheck = async () => !(await hasRecord(context, owner!));
  if (
    app.adopt &&
    (await passes(allOf(uncontrolled, matchesAdoptRule(app.adopt), anyOf(unannotated, orphaned)), live))
  ) {
    return { kind: 'adopted' };
  }
  return { kind: 'foreign', owner, problem: problemAt(desired, await refusal(context, live, owner)) };
}

/** A record that cannot be read is still a record. */
function hasRecord({ recordOf }: PlanContext, app: string): Promise<boolean> {
  return recordOf(app).then(Boolean, () => true);
}

async function refusal(context: PlanContext, live: KubeObject, owner: string | undefined): Promise<Problem> {
  if (owner !== undefined && (await hasRecord(context, owner))) {
    const remedy = `Take it out of one of the two apps. \`pilotboat delete ${owner} --orphan\` gives up all that ${owner} owns.`;
    return { step: 'plan', cause: `it belongs to the app ${owner}`, remedy };
  }
  const controller = live.metadata.ownerReferences?.find((reference) => reference.controller);
  if (controller) {
    const cause = `it exists already, and ${controller.kind} ${controller.name} controls it`;
    return {
      step: 'plan',
      cause,
      remedy: 'Give yours another name, or remove that owner reference and adopt it.',
    };
  }
  const entries = otherEntries(live);
  const maker = (entries.find(isOfAnyTool) ?? entries[0])?.manager;
  const history = owner ? `the app ${owner} left it` : maker ? `${maker} manages it` : 'no app owns it';
  const remedy = context.app.adopt
    ? 'It does not match what this app may adopt.'
    : 'To take it over, use --adopt, or `adopt: true` in pilotboat.yaml.';
  return { step: 'plan', cause: `it exists already and is not this app's: ${history}`, remedy };
}
