import { isDeepStrictEqual } from 'node:util';
import type { App } from '../config/app.ts';
import { touches } from '../config/inputs.ts';
import { loadApps } from '../config/load.ts';
import { Failure, type Problem } from '../core/problem.ts';
import type { SourcePlan } from '../core/result.ts';
import { CONFIG_FILES, mayHoldManifests } from '../source/layout.ts';
import { childOf, isWithin } from '../source/paths.ts';
import { listRecords } from '../store/record-file.ts';
import type { AppRecord } from '../store/types.ts';
import { runningPaths, type SourceApps } from './source-apps.ts';
import type { Review, Session, SourceRequest } from './types.ts';

// What a pull request has to do with a source's settings, and with the errors in them.

/** Whether it changes a file that gives an app its settings, or adds the folder that makes it an app. */
export function changesSettings({ changedFiles }: Review, { file, records }: SourceApps, app: App): boolean {
  const isNew = !records.has(app.name);
  const places = [...(file === undefined ? [] : [file]), ...(app.definedBy ?? [])];
  return changedFiles.some((changed) =>
    places.some((place) => (isNew ? isWithin(place, changed) : place === changed)),
  );
}

/** The plan of a source whose pilotboat.yaml cannot be read. A change that has nothing to do with it only hears of that. */
export async function planOfUnreadable(
  session: Session,
  request: SourceRequest,
  problems: Problem[],
): Promise<SourcePlan> {
  const { review, path } = request;
  const failed = { apps: [], problems, warnings: [] };
  if (!review || !problems.every(({ step, origin }) => step === 'read' && origin)) return failed;
  const { records } = await listRecords(session.system, session.target);
  const settings = [
    ...CONFIG_FILES.map((name) => childOf(path, name)),
    ...problems.map(({ origin }) => origin!.file),
  ];
  const concerns = (file: string): boolean =>
    settings.includes(file) ||
    (isWithin(path, file) && mayHoldManifests(file)) ||
    records.some((record) => isInputOf(record, file));
  return review.changedFiles.some(concerns) ? failed : { apps: [], problems: [], warnings: problems };
}

/** The apps whose settings had the same errors before the change, and whose files it leaves alone. */
export async function brokenBefore(request: SourceRequest, { apps, records }: SourceApps): Promise<App[]> {
  const { base, changedFiles = [] } = request.review ?? {};
  const broken = apps.filter(({ errors }) => errors);
  if (!base || broken.length === 0) return [];
  const running = async (): Promise<Map<string, string | undefined>> => runningPaths([...records.values()]);
  const before = await loadApps({ ...request, source: base, running }).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
  });
  const causesOf = (app?: App): unknown => app?.errors?.map(({ origin, cause }) => [origin?.file, cause]);
  return broken.filter((app) => {
    const record = records.get(app.name);
    const concerns = (file: string): boolean =>
      app.definedBy?.some((place) => isWithin(place, file)) ||
      (record !== undefined && isInputOf(record, file));
    const earlier = before?.apps.find(({ name }) => name === app.name);
    return isDeepStrictEqual(causesOf(earlier), causesOf(app)) && !changedFiles.some(concerns);
  });
}

function isInputOf({ attempt, hold }: AppRecord, file: string): boolean {
  const source = attempt?.source ?? hold?.against;
  return source !== undefined && touches(source.inputs, file);
}
