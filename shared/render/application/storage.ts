import { APPLICATION_LABEL } from '../../core/names.ts';
import type { Metadata } from '../../core/types.ts';
import { CLASS_ANNOTATION, STORAGE_ANNOTATION, volumeName, type ClassRecipe } from './names.ts';
import type { Application, Spec, StorageEntry } from './schema.ts';

export function mountPathOf({ name, mountPath }: StorageEntry): string {
  return mountPath ?? `/mnt/${name}`;
}

export function limitOf({ limits }: StorageEntry): string | number | undefined {
  return typeof limits === 'object' ? limits.storage : limits;
}

/** In the order of their names, because a StatefulSet's PVC templates cannot be reordered. */
export function persistentEntries({ storage }: Spec): StorageEntry[] {
  return storage.filter(({ type }) => type === 'volume').sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Whether the pods share a PVC that only one node, or only one pod, can have at a time. */
export function sharesSingleWriter(spec: Spec): boolean {
  return (
    spec.type === 'stateless' &&
    persistentEntries(spec).some(({ accessModes }) => !accessModes?.some((mode) => mode.endsWith('Many')))
  );
}

/** A PVC, or a PVC template. */
export function pvcOf(
  { metadata, spec }: Application,
  entry: StorageEntry,
): { metadata: Metadata; spec: object } {
  const { storageClass, provisioner, parameters, accessModes = ['ReadWriteOnce'], selector } = entry;
  const recipe: ClassRecipe = { provisioner, parameters };
  const limit = limitOf(entry);
  return {
    metadata: {
      name: volumeName(metadata.name, entry.name),
      labels: { [APPLICATION_LABEL]: metadata.name },
      annotations: {
        ...spec.tags,
        [STORAGE_ANNOTATION]: entry.name,
        ...(storageClass && { [CLASS_ANNOTATION]: JSON.stringify(recipe) }),
      },
    },
    spec: {
      accessModes: [...new Set(accessModes)],
      storageClassName: storageClass,
      selector,
      volumeName: entry.volumeName,
      resources: { requests: { storage: `${entry.size}` }, limits: limit && { storage: `${limit}` } },
    },
  };
}

/** The pod's own volumes. A StatefulSet adds those of its PVC templates itself. */
export function volumesOf({ metadata, spec }: Application): object[] {
  return spec.storage.flatMap((entry): object[] => {
    const name = volumeName(metadata.name, entry.name);
    if (entry.type === 'volume') {
      return spec.type === 'stateful' ? [] : [{ name, persistentVolumeClaim: { claimName: name } }];
    }
    const medium = entry.type === 'memory' ? 'Memory' : undefined;
    return [{ name, emptyDir: { medium, sizeLimit: entry.size?.toString() } }];
  });
}

export function mountsOf({ metadata, spec }: Application): object[] {
  return spec.storage.map((entry) => ({
    name: volumeName(metadata.name, entry.name),
    mountPath: mountPathOf(entry),
    readOnly: entry.readOnly || undefined,
  }));
}
