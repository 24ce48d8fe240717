import type { Address, Cluster } from '../cluster/cluster.ts';
import { pathOf } from '../cluster/cluster.ts';
import { hasStatus } from '../cluster/errors.ts';
import { SECRETS } from '../cluster/resources.ts';
import { valueAt } from '../object/json.ts';
import { SYSTEM_NAMESPACE } from '../object/names.ts';
import { Failure } from '../object/problem.ts';
import { checkFormat, pack, storedAs, STORES_LABEL, unpack } from './format.ts';
import type { AppRecord, Release, ReleaseSummary } from './types.ts';

/** A Secret holds 1 MiB. */
const PART_BYTES = 1_000_000;
const KEPT_RELEASES = 10;
const OF_LABEL = 'pilotboat.dev/release-of';

type History = Pick<AppRecord, 'releases' | 'current'>;

/** A release, compressed and cut to fit Secrets. */
export function partsOf(release: Release): Buffer[] {
  const bytes = pack(JSON.stringify(release));
  return Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, part) =>
    bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES),
  );
}

export async function writeRelease(
  system: Cluster,
  app: string,
  number: number,
  parts: Buffer[],
): Promise<void> {
  await Promise.all(
    parts.map(async (bytes, part) => {
      const metadata = storedAs('release', addressOf(app, number, part).name, { [OF_LABEL]: app });
      const data = { part: bytes.toString('base64') };
      const body = { apiVersion: 'v1', kind: 'Secret', type: 'pilotboat.dev/release', metadata, data };
      await system.apply(SECRETS, body, { metadataOnly: true });
    }),
  );
}

export async function readRelease(system: Cluster, app: string, summary: ReleaseSummary): Promise<Release> {
  const what = `release ${summary.number} of ${app}`;
  const parts = await Promise.all(
    Array.from({ length: summary.parts }, async (_, part) => {
      const stored = await system.get(SECRETS, addressOf(app, summary.number, part));
      if (stored) checkFormat(stored, what);
      return Buffer.from(valueAt<string>(stored, 'data', 'part') ?? '', 'base64');
    }),
  );
  const release = unpack<Release>(Buffer.concat(parts));
  if (release) return release;
  throw new Failure({
    step: 'record',
    cause: `${what} is missing or damaged in ${SYSTEM_NAMESPACE}`,
    remedy: 'Deploy that revision again.',
  });
}

export async function deleteReleases(
  system: Cluster,
  app: string,
  releases: Pick<ReleaseSummary, 'number' | 'parts'>[],
): Promise<void> {
  const addresses = releases.flatMap(({ number, parts }) =>
    Array.from({ length: parts }, (_, part) => addressOf(app, number, part)),
  );
  await Promise.all(
    addresses.map((address) =>
      system.request({ method: 'DELETE', path: pathOf(SECRETS, address) }).catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
      }),
    ),
  );
}

/** What the cluster holds of an app's releases, for an app whose record is lost. */
export async function findReleases(system: Cluster, app: string): Promise<ReleaseSummary[]> {
  const labelSelector = `${STORES_LABEL}=release,${OF_LABEL}=${app}`;
  const { items } = await system.list(SECRETS, {
    namespace: SYSTEM_NAMESPACE,
    labelSelector,
    metadataOnly: true,
  });
  return [...Map.groupBy(items, ({ metadata }) => Number(metadata.name.split('.').at(-2)))]
    .map(([number, parts]): ReleaseSummary => {
      const at = parts[0]!.metadata.creationTimestamp!;
      return {
        number,
        parts: parts.length,
        at,
        revision: 'unknown',
        by: 'unknown',
        outcome: 'pending',
        digest: '',
      };
    })
    .sort((a, b) => a.number - b.number);
}

export function currentRelease(record: History): ReleaseSummary | undefined {
  return record.releases.find((release) => release.number === record.current);
}

/** The newest release before the current one that came up, or was applied with no wait to say otherwise. */
export function lastGoodRelease(record: History): ReleaseSummary | undefined {
  return record.releases.findLast(
    (release) => release.number < (record.current ?? Infinity) && wasRolledOut(release),
  );
}

export function wasRolledOut({ outcome }: ReleaseSummary): boolean {
  return outcome === 'healthy' || outcome === 'applied';
}

/**
 * The releases that history no longer keeps. It keeps the last ten, the last healthy one, the current one and
 * what that restores, and `replaced`, which is current again if the deploy under way is undone.
 */
export function expiredReleases(record: History, replaced?: number): ReleaseSummary[] {
  const healthy = record.releases.findLast((release) => release.outcome === 'healthy');
  const needed = [healthy?.number, record.current, currentRelease(record)?.rollbackOf, replaced];
  return record.releases.slice(0, -KEPT_RELEASES).filter(({ number }) => !needed.includes(number));
}

function addressOf(app: string, number: number, part: number): Address {
  return { namespace: SYSTEM_NAMESPACE, name: `release.${app}.${number}.${part}` };
}
