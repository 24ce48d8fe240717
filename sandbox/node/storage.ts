import type { KubeObject } from '../../shared/core/types.ts';
import type { Cluster } from '../../shared/kube/cluster.ts';
import { PVCS, STORAGE_CLASSES } from '../../shared/kube/resources.ts';
import { VOLUMES, type Component } from './api.ts';
import { PROVISIONER } from './names.ts';

export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
/** Set by the volume controller when it is the provisioner's turn, which honours WaitForFirstConsumer. */
const WANTED_FROM = 'volume.kubernetes.io/storage-provisioner';

export interface Claim extends KubeObject {
  spec: {
    accessModes: string[];
    resources: { requests: { storage: string } };
    selector?: object;
    storageClassName?: string;
    volumeMode: string;
    volumeName?: string;
  };
  status: { phase: string; capacity?: { storage: string } };
}

export interface Volume extends KubeObject {
  spec: { csi?: { driver: string }; persistentVolumeReclaimPolicy: string };
  status: { phase: string };
}

export const DEFAULT_CLASS = {
  metadata: { name: 'standard', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  provisioner: PROVISIONER,
  allowVolumeExpansion: true,
};

/** Stands in for the provisioner and the resizer of every StorageClass, whatever driver it names. */
export async function serveClaim(cluster: Cluster, driver: Component, claim: Claim): Promise<void> {
  const { spec, status, metadata } = claim;
  if (metadata.deletionTimestamp) return;
  const name = `pvc-${metadata.uid}`;
  const capacity = { storage: spec.resources.requests.storage };

  if (status.phase === 'Bound') {
    if (spec.volumeName !== name || status.capacity?.storage === capacity.storage) return;
    await driver.patch(VOLUMES, { name }, { spec: { capacity } });
    await driver.patch(PVCS, metadata, { status: { capacity } });
    return;
  }

  const provisioner = metadata.annotations?.[WANTED_FROM];
  if (!provisioner || spec.volumeName || !spec.storageClassName) return;
  if (spec.selector) {
    const message = 'failed to provision volume: claim Selector is not supported';
    return driver.record(claim, { type: 'Warning', reason: 'ProvisioningFailed', message });
  }
  const storageClass = await cluster.get(STORAGE_CLASSES, { name: spec.storageClassName });
  await driver.create(VOLUMES, {
    metadata: { name, annotations: { 'pv.kubernetes.io/provisioned-by': provisioner } },
    spec: {
      capacity,
      accessModes: spec.accessModes,
      volumeMode: spec.volumeMode,
      storageClassName: spec.storageClassName,
      persistentVolumeReclaimPolicy: storageClass?.reclaimPolicy ?? 'Delete',
      claimRef: { kind: claim.kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
      csi: { driver: PROVISIONER, volumeHandle: name },
    },
  });
}

export async function reclaimVolume(driver: Component, { metadata, spec, status }: Volume): Promise<void> {
  const ours = spec.csi?.driver === PROVISIONER && !metadata.deletionTimestamp;
  if (ours && status.phase === 'Released' && spec.persistentVolumeReclaimPolicy === 'Delete') {
    await driver.remove(VOLUMES, metadata);
  }
}
