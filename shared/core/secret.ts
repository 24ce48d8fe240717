import { isMap } from './json.ts';
import { groupKind } from './ref.ts';
import { isSecret } from './scrub.ts';
import type { KubeObject, Manifest, ObjectRef } from './types.ts';

export function isSecretRef(ref: Pick<ObjectRef, 'group' | 'kind'>): boolean {
  return groupKind(ref) === '/Secret';
}

export function decoded(value: string): string {
  return Buffer.from(value, 'base64').toString();
}

/** An object's `data` as the API server stores it: with a Secret's `stringData` encoded and laid over it. */
export function storedData({ data, stringData }: KubeObject): Record<string, string> {
  const encoded = Object.entries(isMap(stringData) ? stringData : {}).map(([key, value]) => [
    key,
    Buffer.from(String(value ?? '')).toString('base64'),
  ]);
  return { ...(isMap(data) && data), ...Object.fromEntries(encoded) } as Record<string, string>;
}

/** Whether an object holds secret values, so that no diff or error may quote it. */
export function isSensitive({ body, sensitive }: Manifest): boolean {
  return sensitive === true || isSecret(body);
}
