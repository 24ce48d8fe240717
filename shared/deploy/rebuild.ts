import type { Run } from '../apply/run.ts';
import { bareRef } from '../object/ref.ts';
import { findStrays } from '../plan/strays.ts';
import type { Desired } from '../plan/work.ts';

const FOUND = 'it was found by its marks when the record was rebuilt. The next deploy prunes it';

/** Puts every object that carries the app's mark, and is not rendered, back into a record that was lost. */
export async function rebuild({ ledger, result, context }: Run, desired: Desired[]): Promise<void> {
  const { entries, warnings } = await findStrays(
    context,
    desired.map(({ ref }) => ref),
  );
  for (const entry of entries) {
    ledger.set({ ...entry, kept: FOUND });
    result.changes.push({ action: 'keep', object: bareRef(entry), reason: FOUND });
  }
  result.notes.push(
    `${context.app.name} had no record, so one was rebuilt from its marks, and nothing was pruned.`,
  );
  result.warnings.push(...warnings);
}
