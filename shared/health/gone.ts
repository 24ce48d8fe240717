import { Failure } from '../core/problem.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Resource } from '../kube/discovery.ts';
import { hasStatus } from '../kube/errors.ts';
import { byListGroup, named } from '../kube/list-groups.ts';
import { follow } from '../kube/watch.ts';
import type { WaitOptions } from './types.ts';
import { until } from './until.ts';

type Doomed = ObjectRef & { uid: string };

/** Waits for objects to go, and gives the metadata of those still there. A failed read throws. */
export async function waitUntilGone(
  cluster: Cluster,
  objects: Doomed[],
  options: Pick<WaitOptions, 'deadline' | 'pause'>,
): Promise<KubeObject[]> {
  const left = new Map<string, KubeObject | undefined>(objects.map(({ uid }) => [uid, undefined]));

  const observe = async (
    group: Doomed[],
    resource: Resource,
    namespace?: string,
    signal?: AbortSignal,
  ): Promise<void> => {
    const open = new Set(group.map(({ uid }) => uid));
    const see = (uid: string, live?: KubeObject): void => {
      if (!open.has(uid)) return;
      if (live) return void left.set(uid, live);
      open.delete(uid);
      left.delete(uid);
    };
    const fieldSelector = group.length === 1 ? named(group[0]!.name) : undefined;
    const selection = { namespace, fieldSelector, metadataOnly: true };
    for await (const event of follow(cluster, resource, selection, signal ?? new AbortController().signal)) {
      if (event.type === 'listed') {
        const found = new Map(event.items.map((item) => [item.metadata.uid, item]));
        for (const uid of open) see(uid, found.get(uid));
      } else see(event.object.metadata.uid!, event.type === 'changed' ? event.object : undefined);
      if (!signal || open.size === 0) return;
    }
  };

  const run = (signal?: AbortSignal): Promise<void> =>
    byListGroup(
      objects.filter(({ uid }) => left.has(uid)),
      (ref) => ref,
      async (group, namespace) => {
        for (const fresh of [false, true]) {
          const discovery = await cluster.discover(fresh);
          const resource = discovery.find(group[0]);
          try {
            if (resource) return await observe(group, resource, namespace, signal);
          } catch (error) {
            if (!hasStatus(error, 404)) throw error;
          }
          if (fresh && discovery.hasFailed(group[0].group)) {
            const cause = `cannot tell whether it is gone, because the API group ${group[0].group} does not answer`;
            throw new Failure({ step: 'prune', object: group[0], cause });
          }
        }
        // The kind itself is gone, and its objects with it.
        for (const { uid } of group) left.delete(uid);
      },
    );

  await until(options, run);
  await run();
  return [...left.values()].filter((live) => live !== undefined);
}
