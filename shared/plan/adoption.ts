import type { Change, FieldChange, Plan } from '../core/changes.ts';

const LABEL_OR_ANNOTATION = /^metadata\.(labels|annotations)\b/;

/** Argo CD can track objects by this label, and then writes its own name over the manifest's value. */
const INSTANCE_LABEL = 'metadata.labels["app.kubernetes.io/instance"]';

/**
 * Whether a plan only takes over objects that are already as the source has them. The tool that deployed
 * them has run their hooks, and a migration must not run twice.
 */
export function onlyAdopts({ changes }: Pick<Plan, 'changes'>): boolean {
  const made = changes.filter(({ action }) => action !== 'keep');
  return made.length > 0 && made.every(changesOnlyOwner);
}

function changesOnlyOwner({ action, fields = [] }: Change): boolean {
  return action === 'adopt' && fields.every(undoesTracking);
}

/** A new value is a change, even in a label: it may be the only sign of a chart's new version. */
function undoesTracking({ path, to }: FieldChange): boolean {
  return path === INSTANCE_LABEL || (to === undefined && LABEL_OR_ANNOTATION.test(path));
}
