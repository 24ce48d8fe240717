import { idOf, refOf } from '../../core/ref.ts';
import type { KubeObject } from '../../core/types.ts';
import { ownerOf } from '../../plan/ownership-checks.ts';
import type { AppRecord } from '../../store/types.ts';
import type { Seen } from './scan.ts';

/** Which app an object belongs to, by the records alone: a label or an annotation that no record backs is nothing. */
export class Ownership {
  readonly #byUid = new Map<string, string>();
  /** `app:identity` of what a record meant to create, and has not seen the UID of. */
  readonly #intended = new Set<string>();

  constructor(records: AppRecord[]) {
    for (const { app, objects } of records) {
      for (const owned of objects) {
        if (owned.shared) continue;
        if (owned.uid) this.#byUid.set(owned.uid, app);
        else this.#intended.add(`${app}:${idOf(owned)}`);
      }
    }
  }

  /** The app whose record lists this very object. */
  recorded(live: KubeObject): string | undefined {
    const annotated = ownerOf(live);
    if (annotated !== undefined && this.#intended.has(`${annotated}:${idOf(refOf(live))}`)) return annotated;
    const app = this.#byUid.get(live.metadata.uid!);
    return annotated === undefined || annotated === app ? app : undefined;
  }

  /** The app that lists the object, or its nearest owner. */
  appOf(object: Seen, objects: Map<string, Seen>): string | undefined {
    // A Set's iterator visits what is added on the way, once each, so a cycle of owners ends.
    const line = new Set([object]);
    for (const { app, ref, owners } of line) {
      if (app) return app;
      for (const { uid } of owners) {
        const owner = objects.get(uid);
        // Kubernetes takes an owner in another namespace for no owner at all.
        if (owner && [undefined, ref.namespace].includes(owner.ref.namespace)) line.add(owner);
        else if (!owner && this.#byUid.has(uid)) return this.#byUid.get(uid);
      }
    }
    return undefined;
  }
}
