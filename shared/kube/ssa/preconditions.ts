import type { KubeObject, Metadata } from '../../core/types.ts';

type Precondition = Pick<Metadata, 'uid' | 'resourceVersion'>;

/**
 * Makes an apply fail with 409 if the name is taken, which it has no option for: the server ignores a
 * `resourceVersion` when it creates, and this one matches no live object.
 */
export const ONLY_IF_ABSENT: Precondition = { resourceVersion: '1' };

/** A body to apply with a precondition. With a UID, it changes that very object, and creates nothing. */
export function guarded(body: KubeObject, precondition: Precondition): KubeObject {
  return { ...body, metadata: { ...body.metadata, ...precondition } };
}
