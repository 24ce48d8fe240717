import { Failure } from '../core/problem.ts';
import { idOf, refOf } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import type { Cluster } from '../kube/cluster.ts';
import { findReleases, readRelease } from './releases.ts';

/** Gives an object as each stored release of an app has it. The releases are read once, when first asked for. */
export function storedBodies(system: Cluster, app: string): (id: string) => Promise<KubeObject[]> {
  let byId: Promise<Map<string, KubeObject[]>> | undefined;
  const load = async (): Promise<Map<string, KubeObject[]>> => {
    const releases = await Promise.all(
      (await findReleases(system, app)).map((summary) =>
        // A deploy that died can leave part of a release, which was then never applied.
        readRelease(system, app, summary).catch((error: unknown) => {
          if (!(error instanceof Failure)) throw error;
          return { manifests: [] };
        }),
      ),
    );
    const bodies = releases.flatMap(({ manifests }) => manifests.map(({ body }) => body));
    return Map.groupBy(bodies, (body) => idOf(refOf(body)));
  };
  return async (id) => (await (byId ??= load())).get(id) ?? [];
}
