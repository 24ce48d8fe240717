import { Failure } from '../core/problem.ts';
import { groupKind, idOf, nameOf } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import { isServerVerdict } from '../kube/ssa/dry-run.ts';
import { inOrder, Rank, rankOf } from '../plan/order.ts';
import type { Pruning } from '../plan/prune.ts';
import type { Removal } from '../plan/types.ts';
import { eachUntilFailure } from './each.ts';
import type { AppRun } from './run.ts';
import { saveValues } from './secrets.ts';
import { awaitGone } from './waits.ts';

/** Puts a pruning's decisions in the inventory. They must be saved before the first deletion. */
export function notePruning({ inventory }: AppRun, { removals, keeps, forgotten }: Pruning): void {
  for (const entry of forgotten) inventory.delete(idOf(entry));
  for (const { entry, reason, forNow, deferred, pvcs = entry.pvcs } of keeps) {
    inventory.amend(entry, { kept: reason, pruning: deferred ?? (forNow && entry.pruning), pvcs });
  }
  for (const { ref, uid } of removals) {
    inventory.amend(ref, {
      uid,
      pruning: true,
      kept: undefined,
      wrote: undefined,
      fields: undefined,
      version: undefined,
    });
  }
}

/** Deletes objects in the reverse of the order of a deploy. One leaves the inventory only when it has gone. */
export class Remover {
  /** Deleted by us, in order. */
  readonly deleted: Removal[] = [];
  /** Deleted, now or before, and perhaps not yet gone. */
  terminating: Removal[] = [];
  readonly #run: AppRun;
  readonly #deadline: () => number;

  constructor(run: AppRun, deadline: () => number) {
    this.#run = run;
    this.#deadline = deadline;
  }

  /** Gives what was still terminating at the deadline, and so kept the rest from being deleted. */
  async remove(removals: Removal[]): Promise<KubeObject[]> {
    const groups = inOrder(removals, ({ wave, ref }) => ({ wave, level: rankOf(ref) })).reverse();
    for (const [index, group] of groups.entries()) {
      const next = group[0]!;
      const endangersCustom = !isCustom(next) && groups.slice(index).some((later) => later.some(mayServe));
      const goesFirst = (going: Removal): boolean =>
        (endangersCustom && isCustom(going)) || (going.wave > next.wave && !going.terminating);
      const blockers = await this.settle(this.terminating.filter(goesFirst));
      if (blockers.length > 0) return blockers;
      await eachUntilFailure(group, (removal) => this.#delete(removal));
    }
    return [];
  }

  /** Waits for terminating objects, forgets those that go, and gives the others. */
  async settle(these = this.terminating): Promise<KubeObject[]> {
    if (these.length === 0) return [];
    const left = await awaitGone(
      this.#run,
      these.map(({ ref, uid }) => ({ ...ref, uid })),
      this.#deadline(),
    );
    const staying = new Set(left.map((live) => live.metadata.uid));
    const gone = new Set(these.filter(({ uid }) => !staying.has(uid)));
    for (const { ref } of gone) this.#run.inventory.delete(idOf(ref));
    this.terminating = this.terminating.filter((removal) => !gone.has(removal));
    return left;
  }

  async #delete(removal: Removal): Promise<void> {
    const { resource, ref, uid } = removal;
    if (removal.terminating) return void this.terminating.push(removal);
    this.#run.progress('prune', `deleting ${nameOf(ref)}`);
    await saveValues(this.#run, ref);
    const state = await this.#run.cluster.delete(resource, ref, { uid }).catch((error: unknown) => {
      throw isServerVerdict(error)
        ? new Failure({ step: 'prune', object: ref, cause: error.message })
        : error;
    });
    this.deleted.push(removal);
    if (state === 'gone') this.#run.inventory.delete(idOf(ref));
    else this.terminating.push(removal);
  }
}

function isCustom({ ref }: Removal): boolean {
  return rankOf(ref) === Rank.custom;
}

/** Whether a custom resource's finalizer could need it: a controller, what that runs as, or the CRD. */
function mayServe({ ref }: Removal): boolean {
  const rank = rankOf(ref);
  const identity = ref.group === 'rbac.authorization.k8s.io' || groupKind(ref) === '/ServiceAccount';
  return identity || rank === Rank.workload || rank === Rank.foundation;
}
