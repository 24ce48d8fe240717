import type { AppRun } from '../apply/run.ts';
import { bareRef } from '../core/ref.ts';
import { findStrays } from '../plan/strays.ts';
import type { Desired } from '../plan/types.ts';
import { recoverReleases } from '../store/transitions.ts';
import type { ReleaseSummary } from '../store/types.ts';

const FOUND = 'it was found by its annotations when the record was rebuilt. The next deploy prunes it';

/** Puts every object that carries the app's annotation, and is not rendered, back into a record that was lost. */
export async function rebuild(
  { record, inventory, result, context }: AppRun,
  desired: Desired[],
  releases: ReleaseSummary[],
): Promise<void> {
  record.update(recoverReleases, releases);
  const { entries, warnings } = await findStrays(
    context,
    desired.map(({ ref }) => ref),
  );
  for (const entry of entries) {
    inventory.put({ ...entry, kept: FOUND });
    result.changes.push({ action: 'keep', object: bareRef(entry), reason: FOUND });
  }
  result.notes.push(
    `${context.app.name} had no record, so one was rebuilt from its annotations, and nothing was pruned.`,
  );
  result.warnings.push(...warnings);
}
