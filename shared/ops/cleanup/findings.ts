import pLimit from 'p-limit';
import { idOf } from '../../core/ref.ts';
import type { Explainer } from './explain.ts';
import type { Ownership } from './ownership.ts';
import type { Census, Seen } from './scan.ts';
import type { Cause, Stuck } from './types.ts';

export interface StuckFinding {
  seen: Seen;
  stuck: Stuck;
  /** It has itself been terminating for longer than the grace period. */
  overdue: boolean;
}

const EXPLAINED_AT_ONCE = 32;

/** What began terminating by `deadline`, and whatever is terminating further down its chain. Oldest first. */
export async function findStuck(
  { objects }: Census,
  explainer: Explainer,
  ownership: Ownership,
  deadline: number,
): Promise<StuckFinding[]> {
  const terminating = [...objects.values().filter(({ since }) => since)];
  const isOverdue = ({ since }: Seen): boolean => Date.parse(since!) <= deadline;
  const younger = new Map(
    terminating.filter((seen) => !isOverdue(seen)).map((seen) => [idOf(seen.ref), seen]),
  );
  const findings: StuckFinding[] = [];
  for (let level = terminating.filter(isOverdue); level.length > 0;) {
    const next: Seen[] = [];
    await pLimit(EXPLAINED_AT_ONCE).map(level, async (seen) => {
      const causes = (await explainer.causes(seen)).sort((a, b) => compare(a.text, b.text));
      const { ref: object, uid, since } = seen;
      const stuck = { object, uid, since: since!, app: ownership.appOf(seen, objects), causes };
      findings.push({ seen, stuck, overdue: isOverdue(seen) });
      for (const id of causes.flatMap((cause) => linkOf(cause) ?? [])) {
        const holder = younger.get(id);
        if (younger.delete(id)) next.push(holder!);
      }
    });
    level = next;
  }
  return findings.sort(
    ({ stuck: a }, { stuck: b }) => compare(a.since, b.since) || compare(idOf(a.object), idOf(b.object)),
  );
}

/** What is terminating and is none of the findings. */
export function findWithinGrace(
  { objects }: Census,
  ownership: Ownership,
  findings: StuckFinding[],
): Omit<Stuck, 'uid' | 'causes'>[] {
  const found = new Set(findings.map(({ seen }) => seen));
  return [...objects.values()]
    .filter((seen) => seen.since && !found.has(seen))
    .map((seen) => ({ object: seen.ref, since: seen.since!, app: ownership.appOf(seen, objects) }))
    .sort((a, b) => compare(a.since, b.since) || compare(idOf(a.object), idOf(b.object)));
}

/** The ID of the object that must be deleted before this cause goes away. */
export function linkOf({ kind, object }: Cause): string | undefined {
  return object && ['content', 'dependent', 'pod', 'claim'].includes(kind) ? idOf(object) : undefined;
}

/** Leaves out objects that nothing blocks any more, and those that only they blocked. Kubernetes finishes these by itself. */
export function withoutFreed(all: Stuck[]): Stuck[] {
  const links = all.flatMap((stuck) => stuck.causes.map((cause) => ({ stuck, cause })));
  const waitingFor = Map.groupBy(links, ({ cause }) => linkOf(cause));
  const freed = all.filter(({ causes }) => causes.length === 0);
  const left = new Map(all.map((stuck) => [stuck, new Set(stuck.causes)]));
  for (const { object } of freed) {
    for (const { stuck, cause } of waitingFor.get(idOf(object)) ?? []) {
      const causes = left.get(stuck)!;
      if (causes.delete(cause) && causes.size === 0) freed.push(stuck);
    }
  }
  return [...left]
    .filter(([, { size }]) => size > 0)
    .map(([stuck, causes]) => ({ ...stuck, causes: [...causes] }));
}

function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
