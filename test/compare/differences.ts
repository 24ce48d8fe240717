import { valueAt } from '../../shared/core/json.ts';
import { groupOf, nameOf, refOf } from '../../shared/core/ref.ts';
import type { FieldPath, KubeObject } from '../../shared/core/types.ts';
import { differingPaths } from './paths.ts';
import { renderedAs, type Rendered } from './random.ts';

export const STEPS = ['install', 'upgrade', 'delete'] as const;
export type Step = (typeof STEPS)[number];

/** What a tool has added to the cluster, and the Jobs and Pods that it ran and deleted during the step. */
export interface Snapshot {
  objects: KubeObject[];
  ran: KubeObject[];
}

/** One tool's side of a difference. */
export interface Side {
  object?: KubeObject;
  value?: unknown;
  /** Whether the value is the one that it was after the step before. */
  kept: boolean;
  /** Everything that the tool left after this step. */
  all: KubeObject[];
}

export interface Difference {
  step: Step;
  id: string;
  /** Empty if only one tool has the object. */
  path: FieldPath;
  helm: Side;
  pilotboat: Side;
  rendered: Rendered[];
}

type Snapshots = Partial<Record<Step, Snapshot>>;

/** Every difference after a step, intended or not. */
export function differencesAfter(
  step: Step,
  helm: Snapshots,
  pilotboat: Snapshots,
  rendered: Rendered[],
): Difference[] {
  const [theirs, ours] = [helm, pilotboat].map((snapshots) => {
    const now = byId(snapshots[step], rendered);
    const before = byId(snapshots[STEPS[STEPS.indexOf(step) - 1]], rendered);
    const side = (id: string, path: FieldPath): Side => {
      const value = valueAt(now.get(id), ...path);
      const kept = before.has(id) && differingPaths(value, valueAt(before.get(id), ...path)).length === 0;
      return { object: now.get(id), value, kept, all: snapshots[step].objects };
    };
    return { now, side };
  });
  return [...new Set([...theirs.now.keys(), ...ours.now.keys()])].sort().flatMap((id) => {
    const [one, other] = [theirs.now.get(id), ours.now.get(id)];
    return differingPaths(one, other).map((path) => ({
      step,
      id,
      path,
      helm: theirs.side(id, path),
      pilotboat: ours.side(id, path),
      rendered: renderedAs(rendered, one ?? other),
    }));
  });
}

/** Objects by a name that is the same for both tools. Those that share a random name are numbered by age. */
function byId(snapshot: Snapshot | undefined, rendered: Rendered[]): Map<string, KubeObject> {
  const found = new Map<string, KubeObject>();
  const age = ({ metadata }: KubeObject) => Number(metadata.resourceVersion);
  for (const [objects, note] of [
    [snapshot?.objects, ''],
    [snapshot?.ran, ' (ran and was deleted)'],
  ] as const) {
    for (const object of objects?.toSorted((a, b) => age(a) - age(b)) ?? []) {
      const [as] = renderedAs(rendered, object);
      const name = as?.randomName ? `${as.name}*` : object.metadata.name;
      const kind = [object.kind, groupOf(object.apiVersion)].filter(Boolean).join('.');
      const id = nameOf({ ...refOf(object), kind, name }) + note;
      let unique = id;
      for (let count = 2; found.has(unique); count++) unique = `${id} #${count}`;
      found.set(unique, object);
    }
  }
  return found;
}

export function describe({ step, id, path, helm, pilotboat }: Difference): string {
  if (path.length === 0) return `${step}: ${id}: only ${helm.object ? 'Helm' : 'Pilotboat'} has it`;
  const show = ({ value, kept, object }: Side): string => {
    const text = object.kind === 'Secret' && path[0] === 'data' && value ? 'a value' : JSON.stringify(value);
    return `${text?.slice(0, 200) ?? 'nothing'}${kept && value !== undefined ? ' (as before)' : ''}`;
  };
  return `${step}: ${id}: ${path.join('.')}: Helm has ${show(helm)}, Pilotboat has ${show(pilotboat)}`;
}

/** What changed between two snapshots of one tool's objects, apart from the statuses that the rig writes. */
export function changesBetween(before: Snapshot, after: Snapshot): string[] {
  const [old, now] = [{ ...before, ran: [] }, after].map((snapshot) => byId(snapshot, []));
  const written = (object?: KubeObject) =>
    object && {
      ...object,
      status: undefined,
      metadata: {
        ...object.metadata,
        resourceVersion: undefined,
        managedFields: object.metadata.managedFields?.filter(({ subresource }) => subresource !== 'status'),
      },
    };
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((id) =>
    differingPaths(written(old.get(id)), written(now.get(id))).map(
      (path) =>
        `${id}: ${path.length > 0 ? `${path.join('.')} changed` : now.has(id) ? 'created' : 'deleted'}`,
    ),
  );
}
