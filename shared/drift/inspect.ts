import pLimit from 'p-limit';
import { MAX_IN_FLIGHT } from '../cluster/client.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { redraft } from '../deploy/draft.ts';
import type { Problem } from '../object/problem.ts';
import { bareRef, idOf } from '../object/ref.ts';
import type { FieldPath } from '../object/types.ts';
import { additionsHash, additionsTo } from '../plan/additions.ts';
import { shown } from '../plan/diff.ts';
import { atAGlance, judge } from '../plan/judge.ts';
import { NEEDS_RBAC } from '../plan/rejection.ts';
import { straysAfterRestore, untracked } from '../plan/strays.ts';
import { Survey } from '../plan/survey.ts';
import type { Desired, PlanContext, Write } from '../plan/work.ts';
import { readHashKey } from '../release/key.ts';
import { readRelease } from '../release/releases.ts';
import type { AppRecord, Owned, ReleaseSummary } from '../release/types.ts';
import { authorshipOf, type Authorship } from './authors.ts';
import type { DriftedField, DriftedObject } from './types.ts';

export interface Place extends Authorship {
  at: FieldPath;
}

/** A drifted object, with what healing it needs. */
export interface Finding {
  report: DriftedObject;
  desired: Desired;
  write?: Write;
  /** Where each of the report's fields is in the live object, and who wrote it. */
  places: Place[];
}

export interface Inspection {
  findings: Finding[];
  /** Fresh entries for suspects that proved to be as wanted. */
  cleared: Owned[];
  problems: Problem[];
  /** The release's objects, if it had to be read. */
  desired: Desired[];
}

/**
 * Compares the cluster with a release. The release is read only if the first look leaves a suspect, or if the
 * app is half deployed: its record may then lack objects of the release, or describe their earlier versions.
 */
export async function inspect(
  context: PlanContext,
  system: Cluster,
  release: ReleaseSummary,
  { rollout, restored }: Pick<AppRecord, 'rollout' | 'restored'>,
): Promise<Inspection> {
  const halfDeployed = rollout?.mixed === true;
  const inspection: Inspection = { findings: [], cleared: [], problems: [], desired: [] };
  const entries = [...context.owned.values()].filter(
    ({ hook, shared, kept, pruning }) => !hook && !shared && !kept && !pruning,
  );
  const survey = new Survey(context, entries);
  const sightingOf = await survey.find(entries);
  const strays = await straysAfterRestore(context, [], restored ?? survey.sawRestore);
  inspection.problems.push(...strays.warnings, ...strays.entries.map(untracked));
  const suspects = new Set<string>();
  for (const entry of entries) {
    const sighting = sightingOf(idOf(entry));
    if (sighting.state === 'unknown') {
      inspection.problems.push({
        step: 'plan',
        object: bareRef(entry),
        cause: `it could not be checked: ${sighting.cause}`,
      });
    } else if (sighting.state === 'absent' ? !entry.finished : !sighting.untouched) {
      suspects.add(idOf(entry));
    }
  }
  if (suspects.size === 0 && !halfDeployed) return inspection;

  const stored = await readRelease(system, context.app.name, release);
  inspection.desired = await redraft(context, stored, () => readHashKey(system));
  const isUnwritten = ({ id, hash, traits }: Desired): boolean =>
    halfDeployed &&
    !traits.shared &&
    context.owned.get(id)?.wrote !== hash &&
    sightingOf(id).state !== 'unknown';
  const doubtful = inspection.desired.filter(
    (one) => (suspects.has(one.id) || isUnwritten(one)) && !one.traits.writes && !one.traits.hook,
  );
  const findings = await pLimit(MAX_IN_FLIGHT).map(doubtful, async (one) => {
    const glance = atAGlance(context, one, sightingOf(one.id));
    return glance?.kind === 'unchanged' ? [] : examine(context, one, inspection);
  });
  inspection.findings = findings.flat();
  // Recording the new UIDs would wipe out the sign that makes the next deploy look for the strays.
  if (strays.entries.length > 0) inspection.cleared = [];
  return inspection;
}

/** Looks closely at one suspect. If it is as wanted it is added to `cleared`, and if it is off limits to `problems`. */
export async function examine(
  context: PlanContext,
  desired: Desired,
  { cleared, problems }: Pick<Inspection, 'cleared' | 'problems'>,
): Promise<Finding[]> {
  const { ref: object, origin } = desired;
  const sensitive = desired.sensitive || context.owned.get(desired.id)?.sensitive;
  let changed: { fields: DriftedField[]; places: Place[] } | undefined;
  let harmless: string | undefined;
  const verdict = await judge(context, desired, (live, { differences }) => {
    const places = differences.map((difference) => ({
      at: difference.at,
      ...authorshipOf(live, difference),
    }));
    const fields = shown(differences, { ...desired, sensitive }).map(({ path, from, to, hidden }, index) => {
      const { manager, time } = places[index]!;
      return { path, wanted: to, found: from, hidden, manager, time };
    });
    changed = { fields, places };
    harmless = additionsTo(context, live).length > 0 ? additionsHash(context, live) : undefined;
  });
  if (verdict.kind === 'unchanged') {
    if (verdict.entry) cleared.push({ ...verdict.entry, harmless });
    return [];
  }
  if (verdict.kind === 'refused') {
    if (verdict.problems.every(({ remedy }) => remedy === NEEDS_RBAC)) {
      problems.push(...verdict.problems);
      return [];
    }
    const unhealed = verdict.problems.map(({ cause }) => cause).join('; ');
    return [{ desired, places: [], report: { object, origin, state: 'changed', fields: [], unhealed } }];
  }
  const { write } = verdict;
  if (!write.before)
    return [{ desired, write, places: [], report: { object, origin, state: 'missing', fields: [] } }];
  if (!changed?.fields.length) return [];
  return [
    {
      desired,
      write,
      places: changed.places,
      report: { object, origin, state: 'changed', fields: changed.fields },
    },
  ];
}
