import type { ConfigGuard } from './guard.ts';
import { keysIn } from './keys.ts';

/** The chart would make a new value at the next deploy if a rollback took away the one that it looks up. */
export const readByChart: ConfigGuard = (_live, entry, { context }) =>
  context.policy.goesBack && keysIn(entry.provenance?.lookedUp).length > 0
    ? { reason: 'its chart reads it with `lookup`, and a rollback keeps such values' }
    : undefined;
