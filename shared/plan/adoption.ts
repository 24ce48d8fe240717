import type { Change, FieldChange, Plan } from '../core/changes.ts';

import { idOf } from '../core/ref.ts';
import type { Sighting } from './live-index.ts';

const LABEL_OR_ANNOTATION = /^metadata\.(labels|annotations)\b/;

/** Argo CD can track objects by this label, and then writes its own name over the manifest's value. */
const INSTANCE_LABEL = 'metadata.labels["app.kubernetes.io/instance"]';

/**
 * Whether a plan only takes over objects that are already as the source has them. The tool that deployed
 * them has run their hooks, and a migration must not run twice. Adopting a release of the `helm` command is
 * more than that: it stands for the next `helm upgrade`, which runs its hooks whether or not anything changes.
 */
export function onlyAdopts(
  { changes }: Pick<Plan, 'changes'>,
  sightingOf: (id: string) => Sighting,
): boolean {
  const made = changes.filter(({ action }) => action !== 'keep');
  return (
    made.length > 0 &&
    made.every((change) => changesOnlyOwner(change) && !isOfHelmCommand(sightingOf(idOf(change.object))))
  );
}

function isOfHelmCommand(sighting: Sighting): boolean {
  const { annotations, labels } = sighting.state === 'present' ? sighting.object.metadata : {};
  return !!annotations?.['meta.helm.sh/release-name'] && !labels?.['helm.toolkit.fluxcd.io/name'];
}

function changesOnlyOwner({ action, fields = [] }: Change): boolean {
  return action === 'adopt' && fields.every(undoesTracking);
}

/** A new value is a change, even in a label: it may be the only sign of a chart's new version. */
function undoesTracking({ path, to }: FieldChange): boolean {
  return path === INSTANCE_LABEL || (to === undefined && LABEL_OR_ANNOTATION.test(path));
}
