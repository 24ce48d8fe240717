import type { AppResult } from '../core/result.ts';
import { resume, suspend } from '../store/transitions.ts';
import { withLock } from './lock.ts';
import { describeHold, timestamp } from './result.ts';
import type { Session } from './types.ts';

/** Makes pushes and healing leave an app alone. */
export function suspendApp(session: Session, name: string): Promise<AppResult> {
  return withLock(session, { name }, async ({ record, result, actor }) => {
    record.update(suspend, { by: actor, at: timestamp() });
    result.notes.push(describeHold(name, record.state.hold!));
    return 'held';
  });
}

/** Lifts a suspension, a rollback's pin or a deletion. */
export function resumeApp(session: Session, name: string): Promise<AppResult> {
  return withLock(session, { name }, async ({ record, result }) => {
    const { hold, target } = record.state;
    const next = target ? ' The next push or drift check deploys it.' : '';
    result.notes.push(hold ? `${name} is resumed.${next}` : `${name} was not suspended or pinned.`);
    record.update(resume);
    return 'applied';
  });
}
