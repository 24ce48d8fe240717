import { valueAt } from '../../core/json.ts';
import { APPLICATION_LABEL, VERSION_ANNOTATION } from '../../core/names.ts';
import type { KubeObject } from '../../core/types.ts';
import { WORKLOAD_KINDS } from '../../render/application/names.ts';
import type { Mutator } from '../types.ts';

interface Volume {
  name: string;
  emptyDir?: object;
  persistentVolumeClaim?: { claimName: string };
}

interface Mount {
  name: string;
  mountPath: string;
}

const VOLUMES = ['spec', 'template', 'spec', 'volumes'];

/** Refuses a change of `type`, or of a storage entry's `type` or `name`, after which pods would start without their data. */
export default {
  name: 'application type',
  kinds: Object.values(WORKLOAD_KINDS),
  on: 'both',

  async mutate(workload, { read }) {
    const { name, namespace, labels, annotations } = workload.metadata;
    if (labels?.[APPLICATION_LABEL] !== name || !annotations?.[VERSION_ANNOTATION]) return undefined;
    const volumes = volumesOf(workload);
    const mounts = mountsOf(workload);
    const crosses = ({ kind }: { kind: string }): boolean =>
      (kind === 'StatefulSet') !== (workload.kind === 'StatefulSet');
    const earlier = await Promise.all(
      Object.entries(WORKLOAD_KINDS)
        .filter(([, kind]) => crosses(kind) || mounts.length > 0)
        .map(async ([type, kind]) => {
          const found = await read.findLive(kind, { namespace, label: APPLICATION_LABEL });
          return { type, live: found.get(name) };
        }),
    );

    for (const { type, live } of earlier) {
      const persistent = live ? persistentVolumes(live) : [];
      if (!live || persistent.length === 0) continue;
      const remedy =
        'Change it back. To start without that data, first run ' +
        `\`kubectl delete ${live.kind.toLowerCase()} ${name} -n ${namespace}\`, which leaves the PVCs.`;
      if (crosses(live)) {
        const refuse = `spec.type cannot change from ${type}: that would strand the data in ${persistent.join(', ')}`;
        return { refuse, remedy, field: ['kind'] };
      }
      const swapped = mountsOf(live).find(
        (old) =>
          persistent.includes(old.name) &&
          !mounts.some((mount) => mount.name === old.name) &&
          mounts.some((mount) => mount.mountPath === old.mountPath),
      );
      if (swapped) {
        const refuse = `the storage entry at ${swapped.mountPath} cannot be renamed: that would strand the data in ${swapped.name}`;
        return { refuse, remedy, field: ['spec', 'volumeClaimTemplates'] };
      }
      const index = volumes.findIndex((volume) => volume.emptyDir && persistent.includes(volume.name));
      if (index < 0) continue;
      const refuse = `a storage entry's type cannot change from volume: that would strand the data in ${volumes[index]!.name}`;
      return { refuse, remedy, field: [...VOLUMES, index] };
    }
    return undefined;
  },
} satisfies Mutator;

function volumesOf(workload: KubeObject): Volume[] {
  return valueAt<Volume[]>(workload, ...VOLUMES) ?? [];
}

/** The mounts of its main container. */
function mountsOf(workload: KubeObject): Mount[] {
  const containers = valueAt<{ name: string; volumeMounts?: Mount[] }[]>(
    workload,
    'spec',
    'template',
    'spec',
    'containers',
  );
  return containers?.find(({ name }) => name === workload.metadata.name)?.volumeMounts ?? [];
}

/** The volumes of its storage entries that outlive a pod. */
function persistentVolumes(workload: KubeObject): string[] {
  const templates = valueAt<KubeObject[]>(workload, 'spec', 'volumeClaimTemplates') ?? [];
  const mounted = volumesOf(workload).filter(
    ({ name, persistentVolumeClaim }) =>
      name.startsWith(`${workload.metadata.name}-`) && persistentVolumeClaim?.claimName === name,
  );
  return [...templates.map(({ metadata }) => metadata.name), ...mounted.map(({ name }) => name)];
}
