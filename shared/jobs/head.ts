import type { Head } from '../store/target-state.ts';
import type { TargetContext } from './context.ts';

/** What there is to deploy. Undefined if the source is not there, or is an old revision that a deletion uncovered. */
export async function readHead(context: TargetContext): Promise<Head | undefined> {
  const { source } = context;
  const head = await source.head();
  if (!head || !source.isUncovered) return head;
  const { run, upload, last } = await context.readState();
  const newest = run ?? upload ?? last;
  return newest && newest.revision !== head.revision && (await source.isUncovered(head, newest))
    ? undefined
    : head;
}
