import type { KubeObject, ObjectRef } from './types.ts';

export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return bareRef({ group: groupOf(apiVersion), kind, namespace: metadata.namespace, name: metadata.name });
}

/** The identity alone, of something that has more to it. */
export function bareRef({ group, kind, namespace, name }: ObjectRef): ObjectRef {
  return namespace ? { group, kind, namespace, name } : { group, kind, name };
}

/** `apps/Deployment`, or `/Secret` for the core group: the key of tables of kinds. */
export function groupKind({ group, kind }: Pick<ObjectRef, 'group' | 'kind'>): string {
  return `${group}/${kind}`;
}

/** The key of an object in maps and annotations. */
export function idOf({ group, kind, namespace = '', name }: ObjectRef): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

/** The one way to name an object to people: `Deployment shop/web`, `Namespace shop`. */
export function nameOf({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}
