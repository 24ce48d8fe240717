// Where in an Application a field of one of its objects comes from, so that an error shows that line.
import { valueAt } from '../../core/json.ts';
import type { FieldPath } from '../../core/types.ts';
import type { Spec, StorageEntry } from './schema.ts';
import { persistentEntries } from './storage.ts';

const CLAIM_FIELDS: Record<string, string> = { storageClassName: 'storageClass', requests: 'size' };

export function sourceOfPvcField(spec: Spec, entry: StorageEntry, path: FieldPath): FieldPath {
  const field = String((path[1] === 'resources' ? path[2] : path[1]) ?? '');
  return ['spec', 'storage', spec.storage.indexOf(entry), CLAIM_FIELDS[field] ?? field];
}

export function sourceOfWorkloadField(spec: Spec, path: FieldPath): FieldPath {
  const [top, field, ...rest] = path;
  if (top === 'kind') return ['spec', 'type'];
  if (top !== 'spec') return path;
  if (field === 'volumeClaimTemplates') {
    const entry = persistentEntries(spec)[Number(rest[0])];
    return entry ? sourceOfPvcField(spec, entry, rest.slice(1)) : ['spec', 'storage'];
  }
  if (field !== 'template') return path;
  const [, list, index, key, ...inner] = rest;
  if (list === 'volumes') {
    const own = spec.storage.filter(({ type }) => spec.type !== 'stateful' || type !== 'volume');
    const entry = own[Number(index)];
    if (entry) return ['spec', 'storage', spec.storage.indexOf(entry), 'type'];
  }
  if (list === 'containers' && index === 0 && typeof key === 'string') {
    const source = key.endsWith('Probe') ? ['probes', key.replace('Probe', '')] : [key];
    if (valueAt(spec, ...source) !== undefined) return ['spec', ...source, ...inner];
  }
  return ['spec', 'pod', ...rest];
}
