import type { AdoptRule } from '../config/app.ts';
import { OWNER_ANNOTATION } from '../core/names.ts';
import { idOf, refOf } from '../core/ref.ts';
import type { KubeObject, ObjectRef } from '../core/types.ts';
import { isOfTool, otherEntries } from '../kube/ssa/managers.ts';

/** Whether we may write or delete a live object. */
export type OwnershipCheck = (live: KubeObject) => boolean | Promise<boolean>;

/** The owner in the annotation of an object that we made for no one app, such as a missing namespace. */
export const NO_APP = '';

export async function passes(check: OwnershipCheck, live: KubeObject | undefined): Promise<boolean> {
  if (!live) throw new Error('an ownership check needs an object');
  return check(live);
}

/** Asks in order, and stops at the first that passes or throws. With no checks it fails. */
export function anyOf(...checks: OwnershipCheck[]): OwnershipCheck {
  return async (live) => {
    for (const check of checks) if (await passes(check, live)) return true;
    return false;
  };
}

/** Asks in order, and stops at the first that fails or throws. */
export function allOf(first: OwnershipCheck, ...rest: OwnershipCheck[]): OwnershipCheck {
  return async (live) => {
    for (const check of [first, ...rest]) if (!(await passes(check, live))) return false;
    return true;
  };
}

export function ownerAnnotationFor(app: string, ref: ObjectRef): string {
  return `${app}:${idOf(ref)}`;
}

/** The app whose annotation names this very object. One copied from another object names nobody. */
export function ownerOf(live: KubeObject): string | undefined {
  const annotation = live.metadata.annotations?.[OWNER_ANNOTATION];
  const app = annotation?.split(':', 1)[0];
  return app !== undefined && annotation === ownerAnnotationFor(app, refOf(live)) ? app : undefined;
}

/** The default check, and the only one that lets us delete. */
export function annotatedAs(app: string): OwnershipCheck {
  return (live) => ownerOf(live) === app;
}

export const unannotated: OwnershipCheck = (live) => ownerOf(live) === undefined;

/** It has no annotation, but is the very object that the app's record lists, as after a `kubectl replace`. */
export function recordedButUnannotated(uid: string | undefined): OwnershipCheck {
  return allOf(unannotated, (live) => uid !== undefined && live.metadata.uid === uid);
}

/** A controller would go on writing it, and delete it with its owner. */
export const uncontrolled: OwnershipCheck = (live) =>
  !live.metadata.ownerReferences?.some((owner) => owner.controller);

export function matchesAdoptRule({ labels = {}, managers = [] }: AdoptRule): OwnershipCheck {
  return allOf(
    (live) => Object.entries(labels).every(([key, value]) => live.metadata.labels?.[key] === value),
    (live) =>
      managers.length === 0 || managers.some((tool) => otherEntries(live).some((e) => isOfTool(e, tool))),
  );
}
