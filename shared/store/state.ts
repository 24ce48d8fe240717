import { valueAt } from '../core/json.ts';
import { SYSTEM_NAMESPACE } from '../core/names.ts';
import type { Cluster } from '../kube/cluster.ts';
import { hasStatus } from '../kube/errors.ts';
import { CONFIG_MAPS, NAMESPACES } from '../kube/resources.ts';
import { checkFormat, pack, storedAs, unpack } from './format.ts';

/** Runs a write into our own namespace, which the first write to a cluster creates. */
export async function inSystemNamespace<T>(system: Cluster, write: () => Promise<T>): Promise<T> {
  try {
    return await write();
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: SYSTEM_NAMESPACE } };
  await system.create(NAMESPACES, namespace).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
  return write();
}

/** A target's or a sweep's own small state. It can be worked out again, so damage reads as absence. */
export async function readState<T>(system: Cluster, name: string): Promise<T | undefined> {
  const stored = await system.get(CONFIG_MAPS, { namespace: SYSTEM_NAMESPACE, name: `state.${name}` });
  if (!stored) return undefined;
  checkFormat(stored, `the state ${name}`);
  return unpack<T>(Buffer.from(valueAt<string>(stored, 'binaryData', 'state') ?? '', 'base64'));
}

export async function writeState(system: Cluster, name: string, value: unknown): Promise<void> {
  const body = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: storedAs('state', `state.${name}`),
    binaryData: { state: pack(JSON.stringify(value)).toString('base64') },
  };
  await inSystemNamespace(system, () => system.apply(CONFIG_MAPS, body, { metadataOnly: true }));
}
