import { setTimeout as sleep } from 'node:timers/promises';
import { nameOf, refOf } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import type { Cluster } from '../kube/cluster.ts';
import { PODS } from '../kube/resources.ts';
import { podSelectorOf } from '../kube/selectors.ts';
import { reasonOf } from './health.ts';
import { makesPods, troubleOf } from './pods.ts';

const LOOK_EVERY_MS = 4000;
/** A container in one of these states has crashed, or cannot start. */
const ALARMING = /BackOff|Err|Invalid|OOMKilled|CannotRun/;
const REVISION_LABELS = ['pod-template-hash', 'controller-revision-hash'];

/**
 * Names a crash or a pull failure while a wait goes on, until the signal fires. A workload's own status shows
 * neither, so the pods of those that are still awaited are read. It never throws: the wait does not depend on it.
 */
export async function watchForAlarms(
  cluster: Cluster,
  awaited: () => KubeObject[],
  signal: AbortSignal,
  onAlarm: (message: string) => void,
): Promise<void> {
  while (await sleep(LOOK_EVERY_MS, true, { signal }).catch(() => false)) {
    const alarms = await Promise.all(
      awaited().map((live) => alarmOf(cluster.until(signal), live).catch(() => undefined)),
    );
    const first = alarms.find((alarm) => alarm !== undefined);
    if (first && !signal.aborted) onAlarm(first);
  }
}

async function alarmOf(cluster: Cluster, live: KubeObject): Promise<string | undefined> {
  for (const pod of await newestPodsOf(cluster, live)) {
    const { reason = '', container, detail } = troubleOf(pod) ?? {};
    if (container && ALARMING.test(reason)) {
      const where = `pod ${pod.metadata.name}, container ${container}`;
      return `${nameOf(refOf(live))}: ${reasonOf({ reason: `${reason} in ${where}`, message: detail })}`;
    }
  }
  return undefined;
}

/** Pods of an earlier revision are left out, because their crash may be what this rollout mends. */
async function newestPodsOf(cluster: Cluster, live: KubeObject): Promise<KubeObject[]> {
  if (live.kind === 'Pod') return [live];
  if (!makesPods(refOf(live))) return [];
  const selection = { namespace: live.metadata.namespace, labelSelector: podSelectorOf(live) };
  const pods = (await cluster.list(PODS, selection)).items
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .sort((a, b) => b.metadata.creationTimestamp!.localeCompare(a.metadata.creationTimestamp!));
  const revisionOf = ({ metadata }: KubeObject): string =>
    REVISION_LABELS.map((label) => metadata.labels?.[label]).join();
  // Times are to the second, so several revisions can be the newest.
  const newest = pods.filter((pod) => pod.metadata.creationTimestamp === pods[0]!.metadata.creationTimestamp);
  const revisions = new Set(newest.map(revisionOf));
  return pods.filter((pod) => revisions.has(revisionOf(pod)));
}
