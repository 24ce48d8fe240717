import { setImmediate } from 'node:timers/promises';
import type { Discovery, Resource } from '../cluster/discovery.ts';
import { hasStatus } from '../cluster/errors.ts';
import { scan } from '../cluster/scan.ts';
import { whyUnserved } from '../cluster/unserved.ts';
import { outsideGrant } from '../config/grant.ts';
import { shortHash } from '../object/hash.ts';
import { APP_LABEL } from '../object/names.ts';
import { messageOf } from '../object/problem.ts';
import { groupKind, idOf, refOf } from '../object/ref.ts';
import type { KubeObject, ObjectRef } from '../object/types.ts';
import type { Owned } from '../release/types.ts';
import { ownerOf } from './claims.ts';
import { hasNewAdditions } from './additions.ts';
import { ourEntry } from './managers.ts';
import { unservedVersions } from './versions.ts';
import type { PlanContext } from './work.ts';

/** What one look at an object's metadata told. */
export type Sighting =
  | {
      state: 'present';
      resource: Resource;
      /** Its metadata, less `managedFields`, which are most of it. */
      object: KubeObject;
      /** Nobody has changed a field of ours since the write that the record remembers. */
      untouched: boolean;
    }
  | { state: 'absent' }
  /** The read failed, or no version of its kind is served. Neither says anything of the object. */
  | { state: 'unknown'; cause: string; unserved?: true };

/** Up to this many objects are cheaper to read by name than to find in a list of everything. */
const FEW_OBJECTS = 8;

/** The record's entry for an object that is now as we want it. */
export function entryFor(live: KubeObject, wrote: string, provisional = false): Owned {
  const { uid, resourceVersion: version } = live.metadata;
  return { ...refOf(live), uid, wrote, fields: provisional ? undefined : fieldsHash(live), version };
}

/** Finds an app's objects with one metadata-only list for each kind. See docs/architecture.md. */
export class Survey {
  readonly #context: PlanContext;
  readonly #seen = new Map<string, Sighting>();
  readonly #listed: Promise<unknown>;
  /** Settles once the first lists are on their way. Parsing blocks the thread, so it should wait for this. */
  readonly sent: Promise<unknown>;
  #sawRestore = false;
  #discovery: Discovery | undefined;

  /** Starts at once on the objects that are expected, so that the server works while we render. */
  constructor(context: PlanContext, expected: Iterable<Owned>) {
    this.#context = context;
    const labelSelector = `${APP_LABEL}=${context.app.name}`;
    const refs = [...expected].filter((entry) => entry.uid && !entry.shared);
    // What a failed list missed is looked for again by `find`, which reports the failure.
    this.#listed = this.#byKind(refs, (resource, group) => this.#scan(resource, group, labelSelector)).catch(
      () => undefined,
    );
    this.sent = context.cluster.discover().then(
      () => setImmediate(),
      () => undefined,
    );
  }

  /** Whether an object was seen to carry the app's annotation, though the record lacks it or has another UID. */
  get sawRestore(): boolean {
    return this.#sawRestore;
  }

  /** Looks for the objects that the first lists did not show, and gives what is known of any object. */
  async find(refs: ObjectRef[]): Promise<(id: string) => Sighting> {
    await this.#listed;
    const unseen = refs.filter((ref) => this.#seen.get(idOf(ref))?.state !== 'present');
    for (const ref of unseen) this.#seen.delete(idOf(ref));
    await this.#byKind(unseen, async (resource, group) => {
      if (group.length > FEW_OBJECTS) return this.#scan(resource, group, undefined);
      const objects = await Promise.all(
        group.map((ref) => this.#context.cluster.get(resource, ref, { metadataOnly: true })),
      );
      for (const object of objects) if (object) this.#note(resource, object);
    });
    return (id) => this.#seen.get(id) ?? { state: 'absent' };
  }

  async #byKind(
    refs: ObjectRef[],
    look: (resource: Resource, refs: ObjectRef[]) => Promise<void>,
  ): Promise<void> {
    const { cluster, grant, owned } = this.#context;
    const unknown = (group: ObjectRef[], cause: string, unserved?: true): void => {
      for (const id of group.map(idOf))
        if (!this.#seen.has(id)) this.#seen.set(id, { state: 'unknown', cause, unserved });
    };
    const granted = refs.filter((ref) => {
      const cause = outsideGrant(grant, ref);
      if (cause) unknown([ref], cause);
      return !cause;
    });
    const discovery = (this.#discovery = await cluster.discover());
    await Promise.all(
      [...Map.groupBy(granted, groupKind).values()].map(async (group) => {
        const resource = discovery.find(group[0]!);
        if (!resource) {
          if (discovery.hasFailed(group[0]!.group)) return unknown(group, 'its APIService is down');
          const recorded = group.filter((ref) => owned.has(idOf(ref)));
          const cause = recorded.length > 0 && (await whyUnserved(cluster, group[0]!));
          return cause ? unknown(recorded, cause, true) : undefined;
        }
        await look(resource, group).catch((error: unknown) => {
          if (!hasStatus(error, 403, 404, 405, 500, 503)) throw error;
          unknown(group, messageOf(error));
        });
      }),
    );
  }

  #scan(resource: Resource, refs: ObjectRef[], labelSelector: string | undefined): Promise<void> {
    const namespaces = [...new Set(refs.map((ref) => ref.namespace))];
    const wanted = labelSelector ? undefined : new Set(refs.map(idOf));
    return scan(this.#context.cluster, resource, { namespaces, labelSelector }, (object) => {
      if (!wanted || wanted.has(idOf(refOf(object)))) this.#note(resource, object);
    });
  }

  #note(resource: Resource, object: KubeObject): void {
    const id = idOf(refOf(object));
    const { owned, app } = this.#context;
    const entry = owned.get(id);
    const unexpected = entry ? entry.uid && entry.uid !== object.metadata.uid && !entry.hook : owned.size > 0;
    if (unexpected && ownerOf(object) === app.name) this.#sawRestore = true;
    const untouched =
      isUntouched(object, entry) &&
      unservedVersions(this.#discovery!, object).length === 0 &&
      (this.#context.purpose !== 'drift' ||
        !hasNewAdditions(this.#context, object, this.#context.owned.get(id)?.harmless));
    object.metadata.managedFields = undefined;
    this.#seen.set(id, { state: 'present', resource, object, untouched });
  }
}

// Kubernetes moves a field out of our entry when someone else changes it. That misses a write under our
// own manager's name within the same second, which the generation shows, or else a new version that no
// other manager accounts for.
function isUntouched(live: KubeObject, entry: Owned | undefined): boolean {
  const { uid, resourceVersion, deletionTimestamp, managedFields = [] } = live.metadata;
  if (!entry?.fields || entry.uid !== uid || deletionTimestamp) return false;
  return entry.version === resourceVersion || (managedFields.length > 1 && entry.fields === fieldsHash(live));
}

function fieldsHash(live: KubeObject): string {
  return shortHash(JSON.stringify([ourEntry(live), live.metadata.generation])).slice(0, 8);
}
