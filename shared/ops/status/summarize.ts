import { idOf } from '../../core/ref.ts';
import { unverifiedIn } from '../../health/unverified.ts';
import { NAMESPACES, PODS } from '../../kube/resources.ts';
import type { AppRecord } from '../../store/types.ts';
import { healthOfApp } from './health.ts';
import type { Mirror } from './mirror.ts';
import type { AppStatus, PodStatus, Unread, WorkloadStatus } from './types.ts';
import { withPods } from './workloads.ts';

export function absentApp(app: string): AppStatus {
  return {
    app,
    state: 'absent',
    images: [],
    health: { state: 'not-checked', unhealthy: [], unchecked: [] },
    drift: { state: 'not-checked', objects: [], reason: 'it has no release' },
    workloads: [],
    terminating: [],
    missing: [],
    kept: [],
    unread: [],
    unverified: [],
  };
}

/** Sets an app's record beside what the cluster has. */
export function summarize(record: AppRecord, mirror: Mirror, pods: Map<string, PodStatus[]>): AppStatus {
  const status = { ...absentApp(record.app), ...historyOf(record) };
  const unread = new Set<Unread>();
  let present = false;
  let going = false;
  for (const { group, kind, namespace, name, shared, kept, hook, pruning, sensitive } of record.objects) {
    if (shared) continue;
    const ref = { group, kind, namespace, name };
    const hidden = mirror.unread(ref);
    const live = mirror.objects.get(idOf(ref));
    if (hidden) unread.add(hidden);
    if (!live && !hidden) {
      // Hooks and Jobs are often set to go once they have run.
      if (!kept && !pruning && !hook && kind !== 'Job') status.missing.push(ref);
      continue;
    }
    if (kept) status.kept.push({ ...ref, reason: kept });
    // A kept object is only leftover data, unless it is a workload.
    present ||= !kept || live?.summary !== undefined;
    // If the object cannot be read, the record says whether it is being deleted.
    going ||= !live && pruning === true;
    if (live?.metadata.deletionTimestamp)
      status.terminating.push({ ...ref, finalizers: live.metadata.finalizers ?? [] });
    if (!live?.summary) continue;
    const podsHidden = mirror.unread({ ...PODS, namespace });
    if (podsHidden) unread.add(podsHidden);
    const own = podsHidden ? undefined : (pods.get(idOf(ref)) ?? []);
    status.workloads.push(withPods(live.summary as WorkloadStatus, own, sensitive));
  }
  status.terminating.push(...terminatingNamespaces(record, mirror));
  const state = going || status.terminating.length > 0 ? 'terminating' : present ? 'present' : 'absent';
  const images = [...new Set(status.workloads.flatMap((workload) => workload.images))].sort();
  const health = healthOfApp(record, mirror, status.missing);
  return { ...status, state, images, health, unread: [...unread], unverified: unverifiedIn(record.objects) };
}

/** A Namespace takes the app's objects with it, and is terminating before any of them is. */
function terminatingNamespaces({ objects }: AppRecord, mirror: Mirror): AppStatus['terminating'] {
  const names = new Set(objects.flatMap(({ namespace }) => namespace ?? []));
  const own = new Set(objects.filter(({ shared }) => !shared).map(idOf));
  return [...names].flatMap((name) => {
    const ref = { group: NAMESPACES.group, kind: NAMESPACES.kind, name };
    const { deletionTimestamp, finalizers = [] } = mirror.namespaces.get(idOf(ref))?.metadata ?? {};
    return deletionTimestamp && !own.has(idOf(ref)) ? [{ ...ref, finalizers }] : [];
  });
}

function historyOf({ target, releases, current, hold, attempt, settings }: AppRecord): Partial<AppStatus> {
  const release = releases.find(({ number }) => number === current);
  return {
    target,
    namespace: settings.namespace,
    commit: release?.revision,
    release: release && pick(release, 'number', 'revision', 'at', 'by', 'outcome'),
    hold: hold && { ...pick(hold, 'kind', 'by', 'at', 'reason', 'until'), covers: hold.covers?.kind },
    attempt: attempt && pick(attempt, 'revision', 'at', 'outcome', 'problems'),
  };
}

function pick<T, Key extends keyof T>(whole: T, ...keys: Key[]): Pick<T, Key> {
  return Object.fromEntries(keys.map((key) => [key, whole[key]])) as Pick<T, Key>;
}
