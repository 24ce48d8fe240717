import { idOf, refOf } from '../../core/ref.ts';
import type { Manifest } from '../../core/types.ts';
import { runJob, type RenderJob } from '../tools/job.ts';
import type { Rendered, RenderRequest } from '../types.ts';
import { buildManifests } from './index.ts';
import { overlayOf, type Overlay } from './overlay.ts';

/** Kustomize needs a name, so an object with only a `generateName` goes by that with this after it. */
const STAND_IN = /pilotboat-generated-\d+.*$/;

/** Applies an app's `kustomize` settings to its plain manifests. */
export function transformPlain(request: RenderRequest, folder: string, plain: Rendered): Promise<Rendered> {
  return runJob(request, (job) => {
    plain.secrets.forEach((secret) => job.secrets.add(secret));
    return transform(job, folder, plain.manifests, overlayOf(request)!);
  });
}

/** Runs Kustomize over objects that are already rendered. The overlay's paths are relative to `folder`. */
export async function transform(
  job: RenderJob,
  folder: string,
  manifests: Manifest[],
  overlay: Overlay,
): Promise<Manifest[]> {
  // Kustomize refuses two objects of one name, such as a chart's hook and the object that follows it. Each
  // further one gets a build of its own, among all the other objects, so that every patch finds its target.
  const groups = [...Map.groupBy(manifests.map(withName), ({ body }) => idOf(refOf(body))).values()];
  const results: Manifest[][] = [];
  for (let round = 0; groups.some((group) => group[round]); round++) {
    const objects = groups.map((group) => group[round] ?? group[0]!);
    const built = await buildManifests(job, { tree: job.tree, path: folder }, { overlay, objects });
    const wanted = new Set(groups.map((group) => group[round]?.origin));
    results.push(round === 0 ? built : built.filter(({ origin }) => wanted.has(origin)));
  }
  const transformed = results.flat().map(withoutStandIn);
  return overlay.secret ? transformed.map((manifest) => ({ ...manifest, sensitive: true })) : transformed;
}

/** Each copy has an origin of its own, by which it is known after the build. */
function withName(manifest: Manifest, index: number): Manifest {
  const { body, origin } = manifest;
  const name = body.metadata.name || `${body.metadata.generateName}pilotboat-generated-${index}`;
  return { ...manifest, origin: { ...origin }, body: { ...body, metadata: { ...body.metadata, name } } };
}

function withoutStandIn(manifest: Manifest): Manifest {
  const { metadata } = manifest.body;
  if (!STAND_IN.test(metadata.name)) return manifest;
  const generateName = metadata.name.replace(STAND_IN, '');
  return { ...manifest, body: { ...manifest.body, metadata: { ...metadata, name: '', generateName } } };
}
