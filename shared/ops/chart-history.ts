import type { App } from '../config/app.ts';
import { memoized } from '../core/memoized.ts';
import { Failure } from '../core/problem.ts';
import { idOf, refOf } from '../core/ref.ts';
import { hasStatus } from '../kube/errors.ts';
import type { ChartHistory } from '../render/helm/history.ts';
import { inventoryOf } from '../store/inventory.ts';
import { readRelease } from '../store/releases.ts';
import type { AppRecord } from '../store/types.ts';
import { hasSameInputs } from './settled.ts';
import type { Session, SourceRequest } from './types.ts';

/** What an app's charts may know of their earlier deploys. It reads nothing until a chart asks. */
export function chartHistoryOf(
  { system }: Session,
  { source, review, rerender }: SourceRequest,
  app: App,
  record: AppRecord | undefined,
): Omit<ChartHistory, 'remember'> {
  const lastRelease: ChartHistory['lastRelease'] = async () => {
    const last = record?.releases.at(-1);
    // A pull request gets no secret value, and a rollback was not made from the inputs on record.
    if (review || !last || last.rollbackOf !== undefined) return undefined;
    try {
      const { charts = [], manifests } = await readRelease(system, app.name, last);
      return { renders: charts, bodies: new Map(manifests.map(({ body }) => [idOf(refOf(body)), body])) };
    } catch (error) {
      if (error instanceof Failure || hasStatus(error, 403)) return undefined;
      throw error;
    }
  };
  const inventory = memoized(String, () => inventoryOf(record));
  return {
    states: record?.charts ?? [],
    isUnchangedSinceUnrecorded:
      record?.installed && !record.charts
        ? () => hasSameInputs(source, app, record.attempt?.source)
        : undefined,
    inventory,
    lastRelease: memoized(String, lastRelease),
    rerender,
  };
}
