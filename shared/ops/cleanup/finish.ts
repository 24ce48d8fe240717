import pLimit from 'p-limit';
import { problemsOf } from '../../core/problem.ts';
import type { AppRecord } from '../../store/types.ts';
import { finishPrune } from '../finish-prune.ts';
import { whyNotWritable } from '../permission.ts';
import { sweepSessionFor } from './authority.ts';
import type { SweepRequest, SweepResult } from './types.ts';

const APPS_AT_ONCE = 4;

/** Finishes each prune or delete that a record shows as started. An app that is suspended or busy is left alone. */
export async function finishOwnWork(
  request: SweepRequest,
  records: AppRecord[],
): Promise<Pick<SweepResult, 'finished' | 'problems'>> {
  const results = await pLimit(APPS_AT_ONCE).map(records, async (record) => {
    const { app, target } = record;
    const pruning = whyNotWritable(record, { write: 'prune' })
      ? []
      : record.objects.filter((owned) => owned.pruning);
    // The engine checks each object against its target's scope. An app of no target needs one that covers all.
    const session =
      pruning.length > 0 && sweepSessionFor(request, record, target === undefined ? pruning : []);
    if (!session) return [];
    const { deleted, problems, notes } = await finishPrune(session, app, { dryRun: request.dryRun }).catch(
      (error: unknown) => ({ deleted: [], notes: [], problems: problemsOf(error, 'prune') }),
    );
    return {
      finished: deleted.length > 0 ? [{ app, target, deleted, ...(notes?.length && { notes }) }] : [],
      problems,
    };
  });
  return {
    finished: results.flat().flatMap(({ finished }) => finished),
    problems: results.flat().flatMap(({ problems }) => problems),
  };
}
