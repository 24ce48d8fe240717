import { isMap } from '../../core/json.ts';

/** The lists of a pod whose items merge, and the field that tells which item is which. Others are replaced. */
const MERGE_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['volumes', 'name'],
  ['env', 'name'],
  ['volumeMounts', 'mountPath'],
  ['ports', 'containerPort'],
]);

/** Lays one part of a pod over another: maps merge, null removes, and an item that is new goes last. */
export function overlayPod(base: unknown, over: unknown, field = ''): unknown {
  if (over === undefined || over === null) return over === null ? undefined : base;
  if (isMap(base) && isMap(over)) {
    const merged = new Map(Object.entries(base));
    for (const [key, value] of Object.entries(over)) merged.set(key, overlayPod(merged.get(key), value, key));
    return Object.fromEntries(merged);
  }
  if (!Array.isArray(base) || !Array.isArray(over)) return over;
  // These have no names, and replacing them would take the config away.
  if (field === 'envFrom') return [...base, ...over];
  const key = MERGE_KEYS.get(field);
  if (!key) return over;
  const identity = (item: unknown): unknown =>
    isMap(item) ? JSON.stringify([item[key], item.protocol ?? 'TCP']) : item;
  const items = new Map<unknown, unknown>(base.map((item) => [identity(item), item]));
  for (const item of over) items.set(identity(item), overlayPod(items.get(identity(item)), item));
  return [...items.values()];
}
