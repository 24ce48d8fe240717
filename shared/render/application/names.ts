/** On a PVC: the name of its storage entry. */
export const STORAGE_ANNOTATION = 'pilotboat.dev/storage';
/** On a PVC whose class is still to be chosen: a `ClassRecipe`, as JSON. The mutate stage removes it. */
export const CLASS_ANNOTATION = 'pilotboat.dev/storage-class';
/** On a config Secret and on the pods that read it. It changes with the config, which rolls the pods. */
export const CONFIG_ANNOTATION = 'pilotboat.dev/config';

/** How to make a StorageClass that does not exist. */
export interface ClassRecipe {
  provisioner?: string;
  parameters?: Record<string, string>;
}

export const WORKLOAD_KINDS = {
  stateless: { apiVersion: 'apps/v1', kind: 'Deployment' },
  stateful: { apiVersion: 'apps/v1', kind: 'StatefulSet' },
  daemon: { apiVersion: 'apps/v1', kind: 'DaemonSet' },
};

export function configSecretName(application: string, of: 'application' | 'agent'): string {
  return `${application}-${of}-config`;
}

export function volumeName(application: string, entry: string): string {
  return `${application}-${entry}`;
}
