import { eachUntilFailure } from '../apply/each.ts';
import type { Run } from '../apply/run.ts';
import { perform, type Effect } from '../apply/write.ts';
import { pointerTo } from '../mutate/patch.ts';
import { Failure } from '../object/problem.ts';
import type { FieldPath } from '../object/types.ts';
import { creation } from '../plan/judge.ts';
import { findHomes } from '../plan/namespaces.ts';
import { stagesOf } from '../plan/order.ts';
import { setsRange } from '../plan/ordinals.ts';
import { guardScaleDown } from '../plan/scale-down.ts';
import type { Desired, Write } from '../plan/work.ts';
import { isSecret } from '../report/scrub.ts';
import { examine, type Finding } from './inspect.ts';

/** A field that was healed in this many scans in a row belongs to something that will not let it be. */
const MOST_HEALS = 3;
const MISSING = '(the object)';

/** Puts drifted objects of a release back, and says in each one's report what came of it. */
export async function heal(run: Run, findings: Finding[], release: Desired[]): Promise<void> {
  const missing = findings.filter(({ report }) => report.state === 'missing').map(({ desired }) => desired);
  if (missing.length > 0) await layGround(run, missing, release);
  const byId = new Map(findings.map((finding) => [finding.desired.id, finding]));
  for (const { objects } of stagesOf(findings.map(({ desired }) => desired))) {
    await eachUntilFailure(objects, ({ id }) => healOne(run, byId.get(id)!));
  }
}

/** Shared objects cannot drift, but a missing object may need one again: its namespace, or its StorageClass. */
async function layGround(run: Run, missing: Desired[], release: Desired[]): Promise<void> {
  const { write } = await findHomes(run.context, missing, release);
  if (write && !write.awaitGone) await perform(run, { write });
  for (const shared of release.filter(({ traits }) => traits.shared)) {
    if (await run.cluster.get(shared.resource, shared.ref, { metadataOnly: true })) continue;
    await perform(run, { write: creation(shared).write });
  }
}

async function healOne(run: Run, finding: Finding): Promise<void> {
  const { report, desired, write, places } = finding;
  if (!write) return;
  if (write.awaitGone) report.unhealed = 'it is still terminating';
  else if (write.change?.action === 'replace')
    report.unhealed = 'only a deploy deletes an object to create it again';
  if (report.unhealed) return;

  const counts = run.ledger.owned.get(desired.id)?.heals ?? {};
  const fields = report.state === 'missing' ? [{ path: MISSING, wanted: true }] : report.fields;
  const {
    contested = [],
    spared = [],
    healable = [],
  } = Object.groupBy(
    fields.map(({ path, wanted }, index) => ({ path, wanted, place: places[index] ?? [] })),
    ({ path, wanted, place }) => {
      if (isSecret(desired.body) && place[0] === 'data' && wanted === undefined) return 'spared';
      return (counts[path] ?? 0) >= MOST_HEALS ? 'contested' : 'healable';
    },
  );
  const reasons: string[] = [];
  if (contested.length > 0) {
    const paths = contested.map(({ path }) => path).join(', ');
    reasons.push(
      `gave up on ${paths}, which something keeps changing: it was healed ${MOST_HEALS} times in a row. Stop what changes it, or \`ignore\` it`,
    );
  }
  if (spared.length > 0)
    reasons.push('keys that were added to a Secret are not removed, because they may exist nowhere else');
  try {
    const next =
      healable.length > 0 && (contested.length > 0 ? await writeAround(run, desired, contested) : write);
    const { write: safe, withheld } = next ? await guardScaleDown(run.context, next) : {};
    if (withheld) reasons.push(withheld.cause);
    const effect: Effect | undefined = safe && { write: safe };
    if (effect) await perform(run, effect).finally(() => (report.copy = effect.copy));
    if (safe?.change && reasons.length > 0) reasons.push('its other fields were put back');
    const healed = healable.filter(({ place }) => !withheld || !setsRange(place));
    const counted = [...contested, ...healed].map(
      ({ path }) => [path, Math.min(MOST_HEALS, (counts[path] ?? 0) + 1)] as const,
    );
    run.ledger.amend(desired.ref, { heals: Object.fromEntries(counted) });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    reasons.push(...error.problems.map(({ cause }) => cause));
  }
  if (reasons.length > 0) report.unhealed = reasons.join('; ');
  else report.healed = true;
}

/** A write that leaves some fields as they are, and the object a suspect. */
async function writeAround(
  { context }: Run,
  desired: Desired,
  fields: { place: FieldPath }[],
): Promise<Write | undefined> {
  const ignore = [
    ...context.app.ignore,
    { ...desired.ref, paths: fields.map(({ place }) => pointerTo(place)) },
  ];
  const [finding] = await examine({ ...context, app: { ...context.app, ignore } }, desired, []);
  return finding?.write && { ...finding.write, provisional: true };
}
