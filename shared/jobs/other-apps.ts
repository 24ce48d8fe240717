import { messageOf, type Problem } from '../core/problem.ts';
import type { AppResult } from '../core/result.ts';
import { isFailure, resultOf } from '../ops/result.ts';
import type { SourceJob } from '../ops/source-apps.ts';
import { standingResults } from '../ops/standing-results.ts';
import type { OtherApp } from '../report/check/health.ts';
import { currentRelease } from '../store/releases.ts';
import type { SeenApp } from '../store/target-state.ts';
import type { TargetContext } from './context.ts';

/** How the apps are that a run's own check leaves out. `worked` has those of them that the run dealt with anyway. */
export async function lookAtOthers(
  context: TargetContext,
  job: SourceJob,
  { shown, worked, seen }: { shown: AppResult[]; worked: AppResult[]; seen: SeenApp[] },
): Promise<OtherApp[]> {
  const { apps, records } = job.sourceApps;
  const known = new Set([...shown, ...worked].map(({ app }) => app));
  const rest = apps.filter(({ name }) => !known.has(name));
  const looked = await standingResults(job, rest).then(
    (results) => [...results.values()],
    // The deploy has ended, and must not be repeated because of this.
    (error: unknown) => {
      context.log.warn('cannot look at the other apps', { cause: messageOf(error) });
      const problems: Problem[] = [{ step: 'wait', cause: 'its health could not be read' }];
      return rest.map(({ name }) => resultOf(name, 'failed', { problems }));
    },
  );
  const brokenBy = new Map(seen.map((one) => [one.app, one.brokenBy]));
  const describe = (revision: string | undefined): string | undefined =>
    revision && context.source.describe(revision);
  return [...worked, ...looked].map((result) => {
    const record = records.get(result.app);
    const { attempt } = record ?? {};
    const failedAt = attempt && isFailure(attempt.outcome) ? attempt.revision : undefined;
    return {
      ...result,
      brokenBy: describe(brokenBy.get(result.app) ?? failedAt),
      deployedFrom: describe(record && currentRelease(record)?.revision),
    };
  });
}
