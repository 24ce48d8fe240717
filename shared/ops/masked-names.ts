// A generated name, such as a secretGenerator's, holds a hash of values that a pull request's plan may not decrypt.
// Made from masks, it would show the object as pruned and created again, and each user of it as changed.
import { hash } from 'node:crypto';
import { parseJson } from '../core/json.ts';
import { Failure } from '../core/problem.ts';
import { groupKind, refOf } from '../core/ref.ts';
import type { KubeObject, Manifest } from '../core/types.ts';
import { renderApp } from '../render/render.ts';
import type { Rendered, RenderRequest } from '../render/types.ts';
import type { Source } from '../source/source.ts';
import type { InventoryEntry } from '../store/inventory.ts';

/** The parts of a name, and the dashes and dots between them. */
const PARTS = /([-.])/;

/**
 * Renders for a review, with the deployed name of each generated object that the pull request leaves as it is.
 * Those are found by rendering again with masks that follow the ciphertext: a name that then differs is made from
 * encrypted values, and if the `base` gives the same one, none of its inputs has changed.
 */
export async function renderWithDeployedNames(
  request: RenderRequest,
  base: Source | undefined,
  inventory: InventoryEntry[],
): Promise<Rendered> {
  let hasMasks = false;
  const rendered = await renderApp({ ...request, varyMask: () => void (hasMasks = true) });
  const names = new Set(rendered.manifests.map(({ body }) => body.metadata.name));
  const gone = inventory.filter(({ name, kept }) => !kept && !names.has(name));
  if (!hasMasks || gone.length === 0) return rendered;

  const [now, before] = [await probe(request, request.source), base && (await probe(request, base))];
  const unchanged = new Set((before ?? now).map(({ body }) => body.metadata.name));
  const probed = Map.groupBy(now, placeOf);
  const renames = new Map<string, string>();
  for (const manifest of rendered.manifests) {
    const { name, namespace = request.app.namespace } = manifest.body.metadata;
    const other = probed.get(placeOf(manifest))?.shift()?.body.metadata.name;
    if (!other || other === name || !unchanged.has(other)) continue;
    const deployed = gone.filter(
      (entry) =>
        groupKind(entry) === groupKind(refOf(manifest.body)) &&
        (entry.namespace ?? namespace) === namespace &&
        differsOnlyInHash(entry.name, name, other),
    );
    if (deployed.length === 1) renames.set(name, deployed[0]!.name);
  }
  const renamed = (body: KubeObject): KubeObject =>
    parseJson([...renames].reduce((text, [from, to]) => text.replaceAll(from, to), JSON.stringify(body)));
  return { ...rendered, manifests: rendered.manifests.map((one) => ({ ...one, body: renamed(one.body) })) };
}

/** None if the app does not render in this way. */
async function probe(request: RenderRequest, source: Source): Promise<Manifest[]> {
  const varyMask = (ciphertext: Buffer): number => hash('sha256', ciphertext, 'buffer').readUInt32BE();
  const charts = request.charts && { ...request.charts, remember: (): void => undefined };
  try {
    return (await renderApp({ ...request, source, charts, varyMask })).manifests;
  } catch (error) {
    if (error instanceof Failure) return [];
    throw error;
  }
}

/** What an object has in common with itself in another render. */
function placeOf({ body, origin }: Manifest): string {
  return JSON.stringify([body.kind, body.metadata.namespace, origin]);
}

/** Whether a name has every part that the names of two renders share, and as long a part where they differ. */
function differsOnlyInHash(name: string, first: string, second: string): boolean {
  const [parts, firsts, seconds] = [name.split(PARTS), first.split(PARTS), second.split(PARTS)];
  return (
    parts.length === firsts.length &&
    firsts.every((part, at) =>
      part === seconds[at] ? part === parts[at] : part.length === parts[at]!.length,
    )
  );
}
