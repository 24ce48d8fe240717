import type { FieldPath } from '../../shared/core/types.ts';
import { differingPaths } from './paths.ts';

/** What two renders of a chart by Helm say of one of its objects. Pilotboat's own view of this is never asked. */
export interface Rendered {
  kind: string;
  /** The name, or if that is random, the part of it that is not. */
  name: string;
  randomName: boolean;
  /** The fields that came out differently, as the API server stores them. */
  random: FieldPath[];
  /** A Service's `spec`, to tell the addresses and ports that the chart sets from those that are allocated. */
  serviceSpec?: object;
}

/** Helm prints objects in a fixed order, so the two renders are paired by position. */
export function describeRenders(first, second): Rendered[] {
  return first.flatMap((object, index) => {
    const { kind, metadata, spec } = object;
    const again = second[index];
    if (again?.kind !== kind) return [];
    const randomName = !metadata.name || metadata.name !== again.metadata.name;
    const name = randomName
      ? (metadata.generateName ?? stem(metadata.name, again.metadata.name))
      : metadata.name;
    const random = differingPaths(object, again).map((path) =>
      path[0] === 'stringData' ? ['data', ...path.slice(1)] : path,
    );
    if (!metadata.name) random.push(['metadata', 'name']);
    return { kind, name, randomName, random, serviceSpec: kind === 'Service' ? spec : undefined };
  });
}

/** What two names share, back to a hyphen, because their random parts can begin alike. */
function stem(one: string, other: string): string {
  const shared = [...one].findIndex((letter, index) => letter !== other[index]);
  return one.slice(0, one.lastIndexOf('-', shared - 1) + 1);
}

/** The descriptions of a live object: one for each render that has it. */
export function renderedAs(rendered: Rendered[], { kind, metadata }): Rendered[] {
  const ofKind = rendered.filter((one) => one.kind === kind);
  const named = ofKind.filter(({ name, randomName }) => !randomName && name === metadata.name);
  if (named.length > 0) return named;
  return ofKind
    .filter(({ name, randomName }) => randomName && metadata.name.startsWith(name))
    .sort((a, b) => b.name.length - a.name.length);
}
