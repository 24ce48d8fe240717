import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/core/problem.ts';
import type { KubeObject, Metadata } from '../../shared/core/types.ts';
import type { Cluster } from '../../shared/kube/cluster.ts';
import type { Resource } from '../../shared/kube/discovery.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { follow } from '../../shared/kube/watch.ts';

/** Takes one step towards what an object should be. May give the milliseconds after which to look again. */
export type Reconcile<T> = (object: T, ageMs: number) => Promise<number | void>;

interface Entry<T> {
  object: T;
  firstSeen: number;
  busy?: boolean;
  stale?: boolean;
  timer?: NodeJS.Timeout;
}

const RETRY_MS = 500;
const keyOf = ({ namespace, name }: Pick<Metadata, 'namespace' | 'name'>): string => `${namespace}/${name}`;

/** Watches one kind, and reconciles each object when it changes: one at a time for each object. */
export class Controller<T extends KubeObject> {
  readonly #entries = new Map<string, Entry<T>>();
  readonly #cluster: Cluster;
  readonly #resource: Resource;
  readonly #reconcile: Reconcile<T>;

  constructor(cluster: Cluster, resource: Resource, reconcile: Reconcile<T>) {
    this.#cluster = cluster;
    this.#resource = resource;
    this.#reconcile = reconcile;
  }

  get(address: Pick<Metadata, 'namespace' | 'name'>): T | undefined {
    return this.#entries.get(keyOf(address))?.object;
  }

  /** Reconciles again, because something that these objects wait for has changed. */
  revisit(which: (object: T) => boolean): void {
    for (const entry of this.#entries.values()) if (which(entry.object)) void this.#visit(entry);
  }

  async run(): Promise<never> {
    for (;;) {
      try {
        for await (const event of follow(this.#cluster, this.#resource, {}, new AbortController().signal)) {
          if (event.type === 'listed') this.#listed(event.items as T[]);
          else if (event.type === 'changed') this.#seen(event.object as T);
          else this.#entries.delete(keyOf(event.object.metadata));
        }
      } catch (error) {
        console.error(`watching ${this.#resource.plural}: ${messageOf(error)}`);
        await sleep(RETRY_MS);
      }
    }
  }

  #listed(objects: T[]): void {
    const keys = new Set(objects.map(({ metadata }) => keyOf(metadata)));
    for (const key of this.#entries.keys()) if (!keys.has(key)) this.#entries.delete(key);
    for (const object of objects) this.#seen(object);
  }

  #seen(object: T): void {
    const key = keyOf(object.metadata);
    let entry = this.#entries.get(key);
    if (entry && entry.object.metadata.uid === object.metadata.uid) entry.object = object;
    else this.#entries.set(key, (entry = { object, firstSeen: Date.now() }));
    void this.#visit(entry);
  }

  async #visit(entry: Entry<T>): Promise<void> {
    const key = keyOf(entry.object.metadata);
    entry.stale = true;
    if (entry.busy) return;
    entry.busy = true;
    while (entry.stale && this.#entries.get(key) === entry) {
      entry.stale = false;
      clearTimeout(entry.timer);
      const again = await this.#reconcile(entry.object, Date.now() - entry.firstSeen).catch(
        (error: unknown) => {
          if (!hasStatus(error, 404, 409))
            console.error(`${this.#resource.kind} ${key}: ${messageOf(error)}`);
          return RETRY_MS;
        },
      );
      if (again) entry.timer = setTimeout(() => void this.#visit(entry), again);
    }
    entry.busy = false;
  }
}
