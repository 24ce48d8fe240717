// Reads and changes a sequence's objects as another client would, with none of the engine's logic.
import assert from 'node:assert/strict';
import { testCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { keyOf } from '../witness.ts';

export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
export const SYSTEM = '/api/v1/namespaces/pilotboat-system';

const KINDS = {
  ConfigMap: 'v1',
  Secret: 'v1',
  PersistentVolumeClaim: 'v1',
  Deployment: 'apps/v1',
  StatefulSet: 'apps/v1',
};

export const get = (path: string) =>
  testCluster()
    .request({ path })
    .catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));

export function send(method: string, path: string, body?, fieldManager = 'kubectl-edit') {
  const headers = method === 'PATCH' ? { 'content-type': 'application/merge-patch+json' } : undefined;
  return testCluster().request({ method, path, headers, body, query: { fieldManager } });
}

export function collectionOf({ apiVersion, kind, metadata }): string {
  const root = apiVersion === 'v1' ? '/api' : '/apis';
  return `${root}/${apiVersion}/namespaces/${metadata.namespace}/${kind.toLowerCase()}s`;
}

export const pathOf = (object): string => `${collectionOf(object)}/${object.metadata.name}`;

/** The objects by key, once the StatefulSet's controller has acted on the last write, since it deletes PVCs. */
export function snapshot({ name: namespace, group }) {
  const list = async (kind, apiVersion) => {
    const path = collectionOf({ apiVersion, kind, metadata: { namespace } });
    const { items } = await testCluster().request({ path });
    return items.map((item) => ({ ...item, apiVersion, kind }));
  };
  return eventually(async () => {
    const database = await get(`/apis/apps/v1/namespaces/${namespace}/statefulsets/db`);
    if (database) {
      const { metadata, spec, status } = database;
      assert(
        status.observedGeneration === metadata.generation && status.replicas <= spec.replicas,
        'db is scaling',
      );
    }
    const whole = await Promise.all([
      get(`/api/v1/namespaces/${namespace}`),
      get(`${CRDS}/widgets.${group}`),
    ]);
    const served = whole[1]?.spec.versions.find((version) => version.served).name;
    const kinds = { ...KINDS, ...(served && { Widget: `${group}/${served}` }) };
    const lists = await Promise.all(Object.entries(kinds).map(([kind, version]) => list(kind, version)));
    const objects = [...whole, ...lists.flat()].filter((one) => one && !isGoing(one));
    return new Map(objects.map((one) => [keyOf(one), one]));
  });
}

/** A PVC that a scale-down gave to its pod goes when that pod does. */
const isGoing = ({ metadata }) =>
  metadata.deletionTimestamp || metadata.ownerReferences?.some(({ kind }) => kind === 'Pod');

/** Deletes an object and creates it from a backup, as Velero does. Newer versions also put its managers back. */
export async function restore(object, withManagers: boolean): Promise<void> {
  const { name, namespace, labels, annotations, managedFields } = object.metadata;
  await send('DELETE', pathOf(object));
  const body = { ...object, metadata: { name, namespace, labels, annotations }, status: undefined };
  await send('POST', collectionOf(object), body, 'velero');
  if (withManagers) await send('PATCH', pathOf(object), { metadata: { managedFields } }, 'velero');
}

/**
 * What an administrator does before a CRD may lose v1: stores its object again, and says that none is left at
 * v1. It gives false if the CRD does not store v2 yet.
 */
export async function migrateStorage(live, group: string): Promise<boolean> {
  const crd = live.get(`CustomResourceDefinition/widgets.${group}`);
  if (!crd?.spec.versions.some(({ name, storage }) => name === 'v2' && storage)) return false;
  const widget = live.get('Widget/w');
  if (widget)
    await send('PATCH', pathOf(widget), { metadata: { annotations: { migrated: 'yes' } } }, 'migrator');
  await send('PATCH', `${CRDS}/widgets.${group}/status`, { status: { storedVersions: ['v2'] } });
  return true;
}
