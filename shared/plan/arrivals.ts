import { valueAt } from '../object/json.ts';
import { Failure, problemAt, type Problem } from '../object/problem.ts';
import { groupKind, nameOf } from '../object/ref.ts';
import type { FieldPath, KubeObject } from '../object/types.ts';
import { pathText } from './diff.ts';
import { isInvalid, rejectionOf } from './rejection.ts';
import { leftoverClaims } from './storage.ts';
import { faultAsNew, isFinal, notTried } from './trial.ts';
import type { Plan } from './types.ts';
import type { Desired, PlanContext, Removal, Write } from './work.ts';

/** Tries objects that are about to be created as dry runs, and gives what is sure to be refused and what may be. */
export async function tryArrivals(
  context: PlanContext,
  arrivals: Desired[],
  absent: Set<string>,
): Promise<Pick<Plan, 'refusals' | 'warnings'>> {
  const warnings: Problem[] = [];
  const problems = await Promise.all(
    arrivals.map(async (desired) => {
      // Only the object's own faults can be learned in another namespace.
      const homeless = absent.has(desired.ref.namespace ?? '');
      const namespace = homeless ? 'default' : desired.ref.namespace;
      const body = { ...desired.body, metadata: { ...desired.body.metadata, namespace } };
      const fault = await faultAsNew(context, { ...desired, body });
      const sure = fault && isFinal(context, desired, fault) && (!homeless || isInvalid(fault));
      // That its kind or its namespace is not there yet says nothing, since this deploy makes them first.
      if (fault && !sure && !homeless && fault.status !== 404 && context.purpose === 'preview')
        warnings.push(...notTried(desired, fault));
      return sure ? rejectionOf(desired, fault, 'plan') : [];
    }),
  );
  return { refusals: problems.flat(), warnings };
}

/** Notes in the write of each StatefulSet that is created which claims must grow, and gives those that cannot. */
export async function fitLeftoverClaims(
  context: PlanContext,
  writes: Write[],
  absent: Set<string>,
): Promise<Problem[]> {
  const created = writes.filter(
    ({ before, change, desired }) =>
      (!before || change?.action === 'replace') && !absent.has(desired.ref.namespace ?? ''),
  );
  const problems: Problem[] = [];
  await Promise.all(
    created.map(async (write) => {
      try {
        write.claims = await leftoverClaims(context, write.desired);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        problems.push(...error.problems);
      }
    }),
  );
  return problems;
}

/** New Services that ask for an address or a port which a Service still to be pruned holds. */
export async function blockedByRemovals(
  { cluster }: PlanContext,
  arrivals: Desired[],
  removals: Removal[],
): Promise<Problem[]> {
  const asking = arrivals.filter(
    ({ ref, body }) => groupKind(ref) === '/Service' && allocations(body).length > 0,
  );
  const leaving = asking.length === 0 ? [] : removals.filter(({ ref }) => groupKind(ref) === '/Service');
  const holders = await Promise.all(leaving.map(({ resource, ref }) => cluster.get(resource, ref)));
  const held = new Map(
    holders.flatMap((old, index) =>
      allocations(old).map(([, value]) => [value, leaving[index]!.ref] as const),
    ),
  );
  return asking.flatMap((desired) =>
    allocations(desired.body).flatMap(([path, value]) => {
      const old = held.get(value);
      if (!old) return [];
      const cause = `${pathText(path)} ${value} is still held by ${nameOf(old)}, which is pruned only after the deploy`;
      const remedy =
        `Remove ${old.name} in one deploy and add ${desired.ref.name} in the next, ` +
        `or run \`kubectl -n ${old.namespace} delete service ${old.name}\` first.`;
      return [problemAt(desired, { step: 'plan', cause, remedy }, path)];
    }),
  );
}

function allocations(service: KubeObject | undefined): [FieldPath, string | number][] {
  const ports = valueAt(service, 'spec', 'ports');
  const paths: FieldPath[] = [
    ['spec', 'clusterIP'],
    ...(Array.isArray(ports) ? ports.map((_, index) => ['spec', 'ports', index, 'nodePort']) : []),
  ];
  return paths.flatMap((path): [FieldPath, string | number][] => {
    const value = valueAt<string | number>(service, ...path);
    return value && value !== 'None' ? [[path, value]] : [];
  });
}
