import { groupKind } from '../core/ref.ts';
import type { ObjectRef } from '../core/types.ts';
import type { Client } from './client.ts';

/** One version of a kind, as the API server serves it. */
export interface Resource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  verbs: string[];
  shortNames?: string[];
  categories?: string[];
}

interface GroupList {
  kind?: string;
  items?: {
    metadata?: { name?: string };
    versions?: {
      version: string;
      freshness?: string;
      resources?: {
        resource: string;
        responseKind?: { kind?: string };
        scope: string;
        verbs?: string[];
        shortNames?: string[];
        categories?: string[];
      }[];
    }[];
  }[];
}

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

/** The kinds that a cluster serves, at one moment. */
export class Discovery {
  /** The versions of each kind, the preferred one first. */
  readonly #kinds = new Map<string, Resource[]>();
  /** Group versions whose server did not answer. Their kinds are unknown, which is not the same as absent. */
  readonly failed: { group: string; version: string }[] = [];

  static async load(client: Client): Promise<Discovery> {
    const lists = await Promise.all(
      ['/api', '/apis'].map((path) => client.json<GroupList>({ path, headers: { accept: AGGREGATED } })),
    );
    if (lists.some((list) => list.kind !== 'APIGroupDiscoveryList')) {
      throw new Error(
        'the cluster does not serve aggregated discovery: Pilotboat needs Kubernetes 1.30 or later',
      );
    }
    const discovery = new Discovery();
    for (const item of lists.flatMap((list) => list.items ?? [])) {
      const group = item.metadata?.name ?? '';
      for (const { version, freshness, resources = [] } of item.versions ?? []) {
        if (freshness === 'Stale') discovery.failed.push({ group, version });
        for (const {
          resource: plural,
          responseKind,
          scope,
          verbs = [],
          shortNames,
          categories,
        } of resources) {
          const kind = responseKind?.kind;
          if (!kind) continue;
          const key = groupKind({ group, kind });
          const versions = discovery.#kinds.get(key) ?? [];
          discovery.#kinds.set(key, versions);
          versions.push({
            group,
            version,
            kind,
            plural,
            namespaced: scope === 'Namespaced',
            verbs,
            shortNames,
            categories,
          });
        }
      }
    }
    return discovery;
  }

  /** A kind at the version given, or else at the preferred one. */
  find(kind: Pick<ObjectRef, 'group' | 'kind'>, version?: string): Resource | undefined {
    const versions = this.#kinds.get(groupKind(kind));
    return version === undefined ? versions?.[0] : versions?.find((served) => served.version === version);
  }

  /** Every kind, at its preferred version. */
  preferred(): Resource[] {
    return [...this.#kinds.values()].map((versions) => versions[0]!);
  }

  /** Every version of every kind. */
  all(): Resource[] {
    return [...this.#kinds.values()].flat();
  }

  hasFailed(group: string): boolean {
    return this.failed.some((failure) => failure.group === group);
  }
}

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group ? `${group}/${version}` : version;
}
