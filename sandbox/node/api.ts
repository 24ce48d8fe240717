import type { KubeObject, Metadata } from '../../shared/core/types.ts';
import type { Request } from '../../shared/kube/client.ts';
import { pathOf, type Cluster } from '../../shared/kube/cluster.ts';
import type { Resource } from '../../shared/kube/discovery.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { EVENTS } from '../../shared/kube/resources.ts';
import { NODE_NAME } from './names.ts';

const core = (kind: string, plural: string, namespaced: boolean): Resource => ({
  group: '',
  version: 'v1',
  kind,
  plural,
  namespaced,
  verbs: [],
});
export const NODES = core('Node', 'nodes', false);
export const SERVICES = core('Service', 'services', true);
export const VOLUMES = core('PersistentVolume', 'persistentvolumes', false);

export const timestamp = (ms = Date.now()): string => new Date(ms).toISOString().replace(/\.\d+/, '');

export interface EventText {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  fieldPath?: string;
}

/** Writes under the name of one of the components that the node stands in for, never as Pilotboat. */
export class Component {
  readonly #cluster: Cluster;
  readonly #name: string;

  constructor(cluster: Cluster, name: string) {
    this.#cluster = cluster;
    this.#name = name;
  }

  /** Does nothing if the object exists. */
  async create(
    resource: Resource,
    body: { metadata: Partial<Metadata>; [field: string]: unknown },
  ): Promise<void> {
    try {
      await this.#send({
        method: 'POST',
        path: pathOf(resource, { namespace: body.metadata.namespace }),
        body,
      });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }

  /** A strategic merge patch, which fails if another object has taken the name. */
  patch(
    resource: Resource,
    metadata: Metadata,
    patch: { metadata?: Partial<Metadata>; spec?: object; status?: object },
  ): Promise<unknown> {
    return this.#send({
      method: 'PATCH',
      path: pathOf(resource, metadata) + (patch.status ? '/status' : ''),
      headers: { 'content-type': 'application/strategic-merge-patch+json' },
      body: { ...patch, metadata: { ...patch.metadata, uid: metadata.uid } },
    });
  }

  bind(resource: Resource, { name, namespace, uid }: Metadata, node: string): Promise<unknown> {
    return this.#send({
      method: 'POST',
      path: `${pathOf(resource, { name, namespace })}/binding`,
      body: { metadata: { name, uid }, target: { kind: 'Node', name: node } },
    });
  }

  remove(resource: Resource, metadata: Metadata): Promise<unknown> {
    const body = { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } };
    return this.#send({ method: 'DELETE', path: pathOf(resource, metadata), body });
  }

  async record({ apiVersion, kind, metadata }: KubeObject, { fieldPath, ...text }: EventText): Promise<void> {
    const { name, namespace, uid } = metadata;
    await this.create(EVENTS, {
      ...text,
      metadata: { generateName: `${name}-`, namespace },
      involvedObject: { apiVersion, kind, name, namespace, uid, fieldPath },
      source: { component: this.#name, host: NODE_NAME },
      reportingComponent: this.#name,
      firstTimestamp: timestamp(),
      lastTimestamp: timestamp(),
      count: 1,
      // An Event is a courtesy, and a terminating namespace admits none.
    }).catch(() => {});
  }

  #send(request: Request): Promise<unknown> {
    return this.#cluster.request({ ...request, query: { fieldManager: this.#name } });
  }
}
