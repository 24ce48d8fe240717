import { SYSTEM_NAMESPACE } from '../../shared/core/names.ts';
import type { KubeObject } from '../../shared/core/types.ts';
import { Cluster } from '../../shared/kube/cluster.ts';
import type { Resource } from '../../shared/kube/discovery.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { CONFIG_MAPS, PODS } from '../../shared/kube/resources.ts';
import { follow } from '../../shared/kube/watch.ts';
import { changed, filesOf, imageOf, subjectOf, templateOf, type Fleet, type PodTemplate } from './fleet.ts';
import type { Span, System } from './system.ts';

/** A push, with the moments between its webhook and its green check as the benchmark's own watches saw them. */
export interface Rollout extends Span {
  /** The workload has the new image. */
  written: number;
  /** The last new pod is ready. */
  podReady: number;
  /** The first write to the app's record after that. */
  recorded: number;
}

interface Sighting {
  at: number;
  object: KubeObject;
}

let version = 0;

/** Each push needs an image that is new to the cluster. */
export const nextChange = (app: Fleet, annotations?: Record<string, string>): Fleet =>
  changed(app, ++version, annotations);

/** Pushes a change of one image to `demo`. `annotations` go on the new pods. */
export async function pushChange(
  system: System,
  app: Fleet,
  annotations?: Record<string, string>,
): Promise<Rollout> {
  const files = filesOf(nextChange(app, annotations));
  const image = imageOf(version);
  const { kind, metadata } = subjectOf(app);
  const { namespace = 'demo' } = metadata;
  const cluster = Cluster.connect(endpointFromFiles({ kubeconfig: system.kubeconfig }));
  const stop = new AbortController();
  try {
    const resource = (await cluster.discover()).find({ group: 'apps', kind })!;
    const [workloads, pods, records] = await Promise.all([
      observe(cluster, resource, namespace, stop.signal),
      observe(cluster, PODS, namespace, stop.signal),
      observe(cluster, CONFIG_MAPS, SYSTEM_NAMESPACE, stop.signal),
    ]);
    const span = await system.deploy('demo', files);
    const isNew = (pod: unknown): boolean => (pod as PodTemplate).spec.containers[0]!.image === image;
    const written = when('the new image', workloads, ({ object }) => isNew(templateOf(object)));
    const newPods = Map.groupBy(
      pods.filter(({ object }) => isNew(object)),
      ({ object }) => object.metadata.uid,
    );
    if (newPods.size === 0) throw new Error(`${kind} ${metadata.name} started no pod`);
    const podReady = Math.max(...newPods.values().map((seen) => when('a ready pod', seen, isReady)));
    return { ...span, written, podReady, recorded: when('the record', records, ({ at }) => at > podReady) };
  } finally {
    stop.abort();
    cluster.close();
  }
}

function isReady({ object }: Sighting): boolean {
  const { conditions = [] } = object.status as { conditions?: { type: string; status: string }[] };
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}

function when(what: string, sightings: Sighting[], matches: (sighting: Sighting) => boolean): number {
  const found = sightings.find(matches);
  if (!found) throw new Error(`the check turned green, but no watch saw ${what}`);
  return found.at;
}

/** Gives a list that grows with every change from now on. */
async function observe(
  cluster: Cluster,
  resource: Resource,
  namespace: string,
  signal: AbortSignal,
): Promise<Sighting[]> {
  const sightings: Sighting[] = [];
  const events = follow(cluster, resource, { namespace }, signal);
  await events.next();
  const collect = async (): Promise<void> => {
    for await (const event of events)
      if (event.type === 'changed') sightings.push({ at: performance.now(), object: event.object });
  };
  // A watch that fails shows as a missing sighting.
  collect().catch((error: unknown) => signal.aborted || console.error(error));
  return sightings;
}
