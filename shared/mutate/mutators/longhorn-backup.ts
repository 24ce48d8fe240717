import { valueAt } from '../../core/json.ts';
import { setField } from '../patch.ts';
import type { Mutation, Mutator } from '../types.ts';

const apiVersion = 'longhorn.io/v1beta2';
const FINALIZER = 'longhorn.io';
const ACCESS_MODE = 'longhorn.io/volume-access-mode';

export default {
  name: 'Longhorn backup',
  kinds: [{ apiVersion, kind: 'Backup' }],
  on: 'both',
  keeps: [['spec', 'labels', ACCESS_MODE]],

  async mutate(backup, context) {
    const { namespace, labels, finalizers, deletionTimestamp } = backup.metadata;
    const live = await context.live();
    const specLabels = valueAt<Record<string, string>>(backup, 'spec', 'labels');
    const { patch, did }: Required<Omit<Mutation, 'add'>> = { patch: [], did: [] };

    const volumeName = labels?.['backup-volume'];
    if (!live && !volumeName) {
      return {
        refuse: 'a Backup needs the label backup-volume',
        remedy: 'Set it to the name of the Volume to back up.',
        field: ['metadata', 'labels'],
      };
    }
    if (!live && specLabels?.[ACCESS_MODE] === undefined) {
      const volume = await context.read.get({ apiVersion, kind: 'Volume' }, { namespace, name: volumeName! });
      const mode = valueAt<string>(volume, 'spec', 'accessMode') || 'rwo';
      patch.push(setField(backup, ['spec', 'labels', ACCESS_MODE], mode));
      did.push(`set ${ACCESS_MODE} in spec.labels to ${mode}`);
    } else if (!specLabels) {
      patch.push(setField(backup, ['spec', 'labels'], {}));
      did.push('defaulted spec.labels');
    }
    if (!finalizers?.includes(FINALIZER) && !deletionTimestamp) {
      patch.push(setField(backup, ['metadata', 'finalizers'], [...(finalizers ?? []), FINALIZER]));
      did.push(`added the finalizer ${FINALIZER}`);
    }
    return { patch, did };
  },
} satisfies Mutator;
