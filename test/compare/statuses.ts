import type { KubeObject } from '../../shared/core/types.ts';
import type { Cluster } from '../../shared/kube/cluster.ts';
import type { Discovery } from '../../shared/kube/discovery.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { follow } from '../../shared/kube/watch.ts';

function replicasReady({ spec: { replicas }, metadata, status }) {
  if (status.observedGeneration === metadata.generation) return undefined;
  const counts = {
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
  };
  return { observedGeneration: metadata.generation, ...counts };
}

function jobComplete({ spec, status }) {
  if (status.completionTime || spec.suspend) return undefined;
  const now = new Date().toISOString();
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
  return { startTime: now, completionTime: now, succeeded: 1, conditions };
}

/** For each kind, the status that says that an object is well, or nothing if it says so already. */
const SUCCESS = {
  'apps/Deployment': replicasReady,
  'apps/StatefulSet': replicasReady,
  'apps/DaemonSet': ({ metadata: { generation }, status }) =>
    status.observedGeneration !== generation && { observedGeneration: generation },
  'batch/Job': jobComplete,
  '/Pod': ({ status }) => status.phase === 'Pending' && { phase: 'Succeeded' },
  '/PersistentVolumeClaim': ({ status }) => status.phase === 'Pending' && { phase: 'Bound' },
  '/Service': ({ spec, status }) =>
    spec.type === 'LoadBalancer' &&
    !status.loadBalancer?.ingress && { loadBalancer: { ingress: [{ hostname: 'localhost' }] } },
};

/** Stands in for the controllers, as far as hooks need them: whatever is created succeeds at once. */
export function reportSuccess(cluster: Cluster, discovery: Discovery) {
  const stopped = new AbortController();
  const finished = new Map<string, KubeObject>();
  const errors: unknown[] = [];

  async function serve(key: string, statusOf): Promise<void> {
    const [group, kind] = key.split('/');
    const resource = discovery.find({ group, kind });
    for await (const event of follow(cluster, resource, {}, stopped.signal)) {
      const objects = event.type === 'listed' ? event.items : event.type === 'changed' ? [event.object] : [];
      for (const object of objects) {
        const status = statusOf(object);
        if (!status) continue;
        const { uid } = object.metadata;
        if (kind === 'Job' || kind === 'Pod') finished.set(uid, object);
        await cluster
          .patch(resource, object.metadata, { metadata: { uid }, status }, { subresource: 'status' })
          // The object has been deleted or replaced since.
          .catch((error) => hasStatus(error, 404, 409, 422) || errors.push(error));
      }
    }
  }
  const loops = Object.entries(SUCCESS).map(([key, statusOf]) => serve(key, statusOf));

  return {
    /** The Jobs and Pods that have run since the last call, in one namespace or in all. */
    takeFinished(namespace?: string): KubeObject[] {
      if (errors.length > 0) throw errors.splice(0)[0];
      const objects = [...finished.values()].filter(
        ({ metadata }) => !namespace || metadata.namespace === namespace,
      );
      for (const { metadata } of objects) finished.delete(metadata.uid);
      return objects;
    },
    async stop(): Promise<void> {
      stopped.abort();
      await Promise.allSettled(loops);
    },
  };
}
