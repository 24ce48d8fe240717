import type { App } from '../config/app.ts';
import { digestOfInputs, type Inputs } from '../config/inputs.ts';
import type { AppResult } from '../core/result.ts';
import { listRecords } from '../store/record-file.ts';
import type { SeenApp, Selection } from '../store/target-state.ts';
import type { AppRecord } from '../store/types.ts';
import { isFailure } from './result.ts';
import type { SourceJob } from './source-apps.ts';

/**
 * What the next run must know of each app that this one did not leave healthy. The record of an app that was
 * blocked, was skipped or did not render says nothing of this revision, so every later commit would seem to change it.
 */
export async function seenAfter(
  { session, request, sourceApps }: SourceJob,
  { deploy, retry }: Selection,
  results: AppResult[],
  before: ReadonlyMap<string, SeenApp>,
): Promise<SeenApp[]> {
  const worked = new Set([...deploy, ...retry]);
  const byApp = new Map(results.flatMap((result) => (worked.has(result.app) ? [[result.app, result]] : [])));
  const needsRecords = byApp.values().some(({ outcome }) => outcome !== 'healthy');
  const { records = [] } = needsRecords ? await listRecords(session.system, session.target) : {};
  const recordsNow = new Map(records.map((record) => [record.app, record]));
  const seen = await Promise.all(
    sourceApps.apps.map(async (app): Promise<SeenApp | undefined> => {
      const [result, earlier] = [byApp.get(app.name), before.get(app.name)];
      if (!result) return earlier;
      if (result.outcome === 'healthy') return undefined;
      const inputs =
        inputsIn(recordsNow.get(app.name)) ??
        likelyInputs(app, result, inputsIn(sourceApps.records.get(app.name)) ?? earlier?.source.inputs);
      // A rollback can have mended it since, with no run to see that.
      const wasMended =
        result.outcome !== 'blocked' && sourceApps.records.get(app.name)?.attempt?.outcome === 'healthy';
      const brokenBy = wasMended ? undefined : earlier?.brokenBy;
      return {
        app: app.name,
        source: { inputs, digest: await digestOfInputs(request.source, app, inputs) },
        brokenBy: isFailure(result.outcome) ? (brokenBy ?? request.revision) : brokenBy,
        undone: (retry.includes(app.name) && result.undone.length > 0) || undefined,
      };
    }),
  );
  return seen.filter((one) => one !== undefined);
}

function inputsIn(record: AppRecord | undefined): Inputs | undefined {
  return (record?.attempt?.source ?? record?.hold?.against)?.inputs;
}

/** For an app that has not rendered: its own folder, the files with errors, and what it read before. */
function likelyInputs({ path, except }: App, { problems }: AppResult, earlier: Inputs | undefined): Inputs {
  const own = path === '' || except?.length ? { path, manifestsOnly: true as const, except } : { path };
  const blamed = problems.flatMap(({ origin }) => (origin?.file ? { path: origin.file } : []));
  const paths = [own, ...blamed, ...(earlier?.paths ?? [])];
  return { paths: [...new Map(paths.map((input) => [input.path, input])).values()] };
}
