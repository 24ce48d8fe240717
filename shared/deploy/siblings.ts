import pLimit from 'p-limit';
import type { App } from '../config/app.ts';
import { Failure } from '../object/problem.ts';
import { idOf, refOf } from '../object/ref.ts';
import type { KubeObject } from '../object/types.ts';
import type { Siblings } from '../plan/work.ts';
import type { Rendered } from '../render/types.ts';
import type { Settled } from './settled.ts';

/** A chart's render is a process of its own, and a function has little memory. */
const RENDERS_AT_ONCE = 4;

type Render = (app: App, installed?: boolean) => Promise<Rendered>;

interface Outline {
  ids: Set<string>;
  /** Its CRDs and Namespaces, which other apps' objects can need. */
  foundations: KubeObject[];
}

/** The apps of one source. It renders an app only when one of the others has something to ask about it. */
export class Family {
  readonly #apps: Map<string, App>;
  readonly #render: Render;
  readonly #limit = pLimit(RENDERS_AT_ONCE);
  /** Undefined for an app that does not render. */
  readonly #outlines = new Map<string, Promise<Outline | undefined>>();
  readonly #settled: Settled;
  readonly #dropped: Set<string>;
  #index: Promise<{ renderers: Map<string, string[]>; broken: string[] }> | undefined;

  constructor(apps: App[], dropped: string[], render: Render, settled: Settled) {
    this.#apps = new Map(apps.map((app) => [app.name, app]));
    this.#dropped = new Set(dropped);
    this.#render = render;
    this.#settled = settled;
  }

  /** Renders an app for its own deploy, and remembers what the others may ask. */
  render(app: App, installed: boolean): Promise<Rendered> {
    const rendered = this.#limit(this.#render, app, installed);
    if (this.#apps.size + this.#dropped.size > 1 && !this.#outlines.has(app.name)) {
      const outline = outlineOf(app, rendered);
      outline.catch(() => undefined);
      this.#outlines.set(app.name, outline);
    }
    return rendered;
  }

  siblingsOf(app: App, previewing: boolean): Siblings | undefined {
    if (this.#apps.size + this.#dropped.size === 1) return undefined;
    return {
      needs: async (id) => {
        const { renderers, broken } = await (this.#index ??= this.#indexAll());
        const taker = renderers.get(id)?.find((name) => name !== app.name);
        if (taker) return `it is moving to the app ${taker}`;
        const giver = this.#settled.stillListing(id, app.name);
        if (giver) return `the app ${giver} handed it over, and has not been deployed since`;
        const unknown = broken.find((name) => name !== app.name);
        return (
          unknown &&
          `the app ${unknown} does not render, so it cannot be told whether the object is moving there`
        );
      },
      givesUp: async (owner, id) => {
        const other = this.#apps.get(owner);
        if (!other) return this.#dropped.has(owner);
        return (await this.#outline(other))?.ids.has(id) === false;
      },
      upstream: previewing ? () => this.#upstream(app) : undefined,
    };
  }

  #outline(app: App): Promise<Outline | undefined> {
    if (app.delete) return Promise.resolve({ ids: new Set(), foundations: [] });
    if (!this.#outlines.has(app.name))
      this.#outlines.set(app.name, outlineOf(app, this.#limit(this.#render, app)));
    return this.#outlines.get(app.name)!;
  }

  async #indexAll(): Promise<{ renderers: Map<string, string[]>; broken: string[] }> {
    const index = { renderers: new Map<string, string[]>(), broken: [] as string[] };
    await Promise.all(
      [...this.#apps.values()].map(async (app) => {
        // It renders just what it owns already, so no other app can be about to prune that.
        if (await this.#settled.has(app)) return;
        const outline = await this.#outline(app);
        if (!outline) index.broken.push(app.name);
        for (const id of outline?.ids ?? [])
          index.renderers.set(id, [...(index.renderers.get(id) ?? []), app.name]);
      }),
    );
    return index;
  }

  /** The apps that one depends on, directly or not, nearest first. */
  dependenciesOf(app: App): App[] {
    const names = new Set(app.dependsOn);
    for (const name of names) for (const above of this.#apps.get(name)?.dependsOn ?? []) names.add(above);
    return [...names].flatMap((name) => this.#apps.get(name) ?? []);
  }

  async #upstream(app: App): Promise<KubeObject[]> {
    const apps = this.dependenciesOf(app);
    const outlines = await Promise.all(apps.map((other) => this.#outline(other)));
    const homes = apps.map(({ namespace: name }) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name },
    }));
    return [...homes, ...outlines.flatMap((outline) => outline?.foundations ?? [])];
  }
}

async function outlineOf(app: App, rendered: Promise<Rendered>): Promise<Outline | undefined> {
  try {
    const bodies = (await rendered).manifests.map(({ body }) => body);
    // Whether a kind has namespaces takes the cluster to say, so each object is listed both ways.
    const ids = bodies
      .map(refOf)
      .flatMap((ref) => [
        idOf({ ...ref, namespace: ref.namespace ?? app.namespace }),
        idOf({ ...ref, namespace: undefined }),
      ]);
    const foundations = bodies.filter(
      ({ kind }) => kind === 'Namespace' || kind === 'CustomResourceDefinition',
    );
    return { ids: new Set(ids), foundations };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return undefined;
  }
}
