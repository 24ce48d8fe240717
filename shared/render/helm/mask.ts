import { isMap } from '../../core/json.ts';
import type { KubeObject } from '../../core/types.ts';

export const MASK = 'masked-by-pilotboat';
export const ENCODED_MASK = Buffer.from(MASK).toString('base64');

/** Charts read these to tell who owns an object, and they hold only names. */
const OWNERSHIP = /^(meta\.helm\.sh\/|app\.kubernetes\.io\/managed-by$|pilotboat\.dev\/(app|owner)$)/;

/** An object with its identity and its shape, and none of its values, any of which may be secret. */
export function maskObject({ apiVersion, kind, metadata, binaryData, ...rest }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations } = metadata;
  const maskMap = (map?: Record<string, string>): Record<string, string> | undefined =>
    map && mapValues(map, (value, key) => (OWNERSHIP.test(key) ? value : MASK));
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid: MASK, labels: maskMap(labels), annotations: maskMap(annotations) },
    ...mapValues(rest, maskValue),
    ...(isMap(binaryData) && { binaryData: mapValues(binaryData, () => ENCODED_MASK) }),
  };
}

function maskValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(maskValue);
  if (isMap(value)) return mapValues(value, maskValue);
  if (typeof value === 'string') return value && MASK;
  if (typeof value === 'boolean') return true;
  return value === null ? null : 1;
}

function mapValues<T, U>(map: Record<string, T>, change: (value: T, key: string) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}
