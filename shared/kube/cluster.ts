import pRetry from 'p-retry';
import { FIELD_MANAGER } from '../core/names.ts';
import type { KubeObject } from '../core/types.ts';
import { Client, type Request } from './client.ts';
import { apiVersionOf, Discovery, type Resource } from './discovery.ts';
import { hasStatus, isUnserved, type ApiError } from './errors.ts';
import type { Endpoint, RawResponse } from './transport.ts';
import { whyUnserved } from './unserved.ts';

/** Which object of a kind. An `ObjectRef` and a `Metadata` both are one. */
export interface Address {
  namespace?: string;
  name: string;
}

export interface CallOptions extends Pick<Request, 'once' | 'urgent' | 'signal'> {
  /** Answer with `metadata` alone. */
  metadataOnly?: boolean;
}

export interface ListOptions extends CallOptions {
  /** Absent: every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface WriteOptions extends CallOptions {
  dryRun?: boolean;
  subresource?: string;
}

export interface DeleteOptions extends Pick<WriteOptions, 'once' | 'urgent' | 'dryRun'> {
  uid: string;
  resourceVersion?: string;
  /** Always sent, because the default differs by kind. */
  propagation?: 'Background' | 'Foreground' | 'Orphan';
}

export interface ObjectList {
  items: KubeObject[];
  resourceVersion: string;
}

interface Page {
  items: KubeObject[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

interface Connection {
  client: Client;
  discovery?: Promise<Discovery>;
}

const PAGE_SIZE = 1000;
const metadataAs = (kind: string): Record<string, string> => ({
  accept: `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`,
});

/** Runs a paged list again from its start if it answers 410, which means that its pages have expired. */
export function restartingList<T>(list: () => Promise<T>): Promise<T> {
  return pRetry(list, { retries: 2, minTimeout: 0, shouldRetry: ({ error }) => hasStatus(error, 410) });
}

/** The verbs of the Kubernetes API, on raw JSON. Any failure but "not found" throws. */
export class Cluster {
  readonly #connection: Connection;
  readonly #headers: Record<string, string>;
  readonly #signal: AbortSignal | undefined;

  static connect(endpoint: Endpoint): Cluster {
    return new Cluster({ client: new Client(endpoint) }, {}, undefined);
  }

  private constructor(connection: Connection, headers: Record<string, string>, signal?: AbortSignal) {
    this.#connection = connection;
    this.#headers = headers;
    this.#signal = signal;
  }

  /** The same connection, knowing nothing yet of the cluster's kinds. For a new job in a warm process. */
  anew(): Cluster {
    return new Cluster({ client: this.#connection.client }, this.#headers, this.#signal);
  }

  /** The same connection, acting as a ServiceAccount. */
  as({ namespace, name }: Required<Address>): Cluster {
    const headers = { 'impersonate-user': `system:serviceaccount:${namespace}:${name}` };
    return new Cluster(this.#connection, headers, this.#signal);
  }

  /** The same connection, which sends nothing more once the signal fires. */
  until(signal: AbortSignal): Cluster {
    return new Cluster(this.#connection, this.#headers, signal);
  }

  /** The time by the API server's clock. */
  now(): number {
    return this.#connection.client.now();
  }

  reconnect(): void {
    this.#connection.client.reconnect();
  }

  close(): void {
    this.#connection.client.close();
  }

  /** Asked once and then remembered, unless `fresh`. */
  discover(fresh = false): Promise<Discovery> {
    const connection = this.#connection;
    if (fresh || !connection.discovery) {
      connection.discovery = Discovery.load(connection.client);
      connection.discovery.catch(() => (connection.discovery = undefined));
    }
    return connection.discovery;
  }

  request<T>(request: Request): Promise<T> {
    return this.#connection.client.json<T>(this.#own(request));
  }

  stream(request: Request & { signal: AbortSignal }): Promise<RawResponse> {
    return this.#connection.client.stream(this.#own(request));
  }

  /** Undefined means that the object does not exist. It comes at another version if this one is not served. */
  async get(
    resource: Resource,
    address: Address,
    options: CallOptions = {},
  ): Promise<KubeObject | undefined> {
    try {
      return await this.#call(resource, { path: pathOf(resource, address) }, options);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      const served = isUnserved(error) ? await this.#servedInstead(resource, error) : undefined;
      return served && this.get(served, address, options);
    }
  }

  list(resource: Resource, options: ListOptions = {}): Promise<ObjectList> {
    return restartingList(async () => {
      const list: ObjectList = { items: [], resourceVersion: '' };
      for await (const { items, resourceVersion } of this.pages(resource, options)) {
        list.items.push(...items);
        list.resourceVersion = resourceVersion;
      }
      return list;
    });
  }

  /** A list, one page at a time, for a caller that keeps little of it. After a 410 it must start again. */
  async *pages(resource: Resource, options: ListOptions = {}): AsyncGenerator<ObjectList> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, ...call } = options;
    const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
    let token: string | undefined;
    do {
      const page = await this.request<Page>({
        ...call,
        path: pathOf(resource, { namespace }),
        query: { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: token },
        headers: metadataOnly ? metadataAs('PartialObjectMetadataList') : undefined,
      });
      const items = (page.items ?? []).map((item) => Object.assign(item, type));
      yield { items, resourceVersion: page.metadata.resourceVersion };
      token = page.metadata.continue;
    } while (token);
  }

  /** Server-side apply, forcing conflicts. */
  apply(resource: Resource, body: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    const query = { force: 'true' };
    return this.#write(resource, body.metadata, { method: 'PATCH', body, headers, query }, options);
  }

  create(resource: Resource, body: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    return this.#write(resource, { namespace: body.metadata.namespace }, { method: 'POST', body }, options);
  }

  update(resource: Resource, body: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    return this.#write(resource, body.metadata, { method: 'PUT', body }, options);
  }

  /** A list is sent as a JSON Patch, and a map as a JSON merge patch. */
  patch(resource: Resource, address: Address, body: object, options: WriteOptions = {}): Promise<KubeObject> {
    const headers = { 'content-type': `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json` };
    return this.#write(resource, address, { method: 'PATCH', body, headers }, options);
  }

  /** Deletes the object with this UID, and says whether it is gone or still terminating. */
  async delete(
    resource: Resource,
    address: Address,
    options: DeleteOptions,
  ): Promise<'gone' | 'terminating'> {
    const { uid, resourceVersion, propagation = 'Background', dryRun, ...call } = options;
    const body = { preconditions: { uid, resourceVersion }, propagationPolicy: propagation };
    try {
      const answer = await this.request<KubeObject>({
        ...call,
        method: 'DELETE',
        path: pathOf(resource, address),
        body: { ...body, apiVersion: 'v1', kind: 'DeleteOptions', dryRun: dryRun ? ['All'] : undefined },
      });
      return answer.metadata?.deletionTimestamp ? 'terminating' : 'gone';
    } catch (error) {
      if (hasStatus(error, 404)) {
        const served = isUnserved(error) ? await this.#servedInstead(resource, error) : undefined;
        return served ? this.delete(served, address, options) : 'gone';
      }
      if (!hasStatus(error, 409)) throw error;
      // A failed precondition is 409, but so are other conflicts. Only a new UID means that ours is gone.
      const live = await this.get(resource, address, { metadataOnly: true });
      if (live?.metadata.uid === uid) throw error;
      return 'gone';
    }
  }

  /** Another version to ask at, or undefined if the whole kind is gone. If neither is known it throws the 404. */
  async #servedInstead(resource: Resource, error: ApiError): Promise<Resource | undefined> {
    let discovery = await this.discover();
    if (discovery.find(resource, resource.version)) discovery = await this.discover(true);
    // Discovery can lag, and two versions that it lists wrongly must not send us back and forth.
    const served = discovery.find(resource, resource.version) ? undefined : discovery.find(resource);
    if (!served && (discovery.hasFailed(resource.group) || (await whyUnserved(this, resource)))) throw error;
    return served;
  }

  #own<R extends Request>(request: R): R {
    const [theirs, ours] = [request.signal, this.#signal];
    const signal = theirs && ours ? AbortSignal.any([theirs, ours]) : (theirs ?? ours);
    return { ...request, signal, headers: { ...request.headers, ...this.#headers } };
  }

  #write(
    resource: Resource,
    address: Partial<Address>,
    request: Omit<Request, 'path'>,
    { dryRun, subresource, ...options }: WriteOptions,
  ): Promise<KubeObject> {
    const path = pathOf(resource, address) + (subresource ? `/${subresource}` : '');
    const query = {
      fieldManager: FIELD_MANAGER,
      fieldValidation: 'Strict',
      dryRun: dryRun ? 'All' : undefined,
    };
    return this.#call(resource, { ...request, path, query: { ...query, ...request.query } }, options);
  }

  async #call(
    resource: Resource,
    request: Request,
    { metadataOnly, ...call }: CallOptions,
  ): Promise<KubeObject> {
    if (!metadataOnly) return this.request<KubeObject>({ ...request, ...call });
    const headers = { ...request.headers, ...metadataAs('PartialObjectMetadata') };
    const { metadata } = await this.request<KubeObject>({ ...request, ...call, headers });
    return { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata };
  }
}

/** The URL path of an object, or of a collection. */
export function pathOf(resource: Resource, { namespace, name }: Partial<Address>): string {
  const root = `${resource.group ? '/apis' : '/api'}/${apiVersionOf(resource)}`;
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${root}${scope}/${resource.plural}${name === undefined ? '' : `/${segment(name)}`}`;
}

// Escaping does not help with these: the API server, or a proxy, would resolve them to another path.
function segment(name: string): string {
  if (/^\.{0,2}$|[/%]/.test(name)) throw new Error(`${JSON.stringify(name)} cannot be the name of an object`);
  return encodeURIComponent(name);
}
