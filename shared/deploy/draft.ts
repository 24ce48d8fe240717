import type { App } from '../config/app.ts';
import { mutate } from '../mutate/mutate.ts';
import { Failure } from '../object/problem.ts';
import { desiredFrom } from '../plan/desired.ts';
import { place } from '../plan/place.ts';
import { keepLookedUpValues } from '../plan/secrets/looked-up.ts';
import type { Desired, PlanContext } from '../plan/work.ts';
import type { Release } from '../release/types.ts';
import { traitsOf } from '../render/marks.ts';
import { renderApp } from '../render/render.ts';
import type { Rendered } from '../render/types.ts';
import { sensitivityIn } from './sensitive.ts';
import { isSecret } from '../report/scrub.ts';
import type { Session, SourceRequest } from './types.ts';

export type Reading = Pick<SourceRequest, 'source' | 'access'> & { review?: unknown };

/** An app's objects for the cluster, as its source has them. */
export async function render(
  { cluster, system, grant }: Pick<Session, 'cluster' | 'system' | 'grant'>,
  { source, access, review }: Reading,
  app: App,
  installed: boolean,
): Promise<Rendered> {
  const isInstall = async (): Promise<boolean> => !installed;
  const rendered = await renderApp({
    source,
    access,
    app,
    grant,
    cluster,
    isInstall,
    isSensitive: sensitivityIn(system),
    review: review !== undefined,
  });
  return { ...rendered, manifests: rendered.manifests.filter(({ body }) => !traitsOf(body).omit) };
}

/** Rendered objects, placed, mutated and marked. */
export async function draft(
  context: PlanContext,
  app: App,
  rendered: Rendered,
  hashKey: () => Promise<string>,
): Promise<Desired[]> {
  learn(context, rendered);
  const hasObjects = [...context.owned.values()].some(({ hook, shared }) => !hook && !shared);
  if (rendered.manifests.every(({ body }) => hasObjects && traitsOf(body).hook)) {
    throw new Failure({
      step: 'plan',
      cause: `the app ${app.name} renders no objects, so nothing was changed or pruned`,
      remedy:
        `Check its path. To delete the app on purpose, run \`pilotboat delete ${app.name} --yes\`, ` +
        'or set `delete: true` on its entry in pilotboat.yaml.',
    });
  }
  await place(context, rendered.manifests);
  const { manifests, problems } = await mutate(rendered.manifests, { ...context, app });
  if (problems.length > 0) throw new Failure(problems);
  // An empty provenance says that git can make the Secret again. An absent one says nothing.
  for (const manifest of manifests) if (isSecret(manifest.body)) manifest.provenance ??= {};
  return desiredFrom(context, manifests, hashKey);
}

/** A stored release's objects, checked against the cluster and the grant as they are now. */
export async function redraft(
  context: PlanContext,
  release: Release,
  hashKey: () => Promise<string>,
): Promise<Desired[]> {
  learn(context, release);
  if (context.purpose === 'rollback' || context.purpose === 'drift')
    await keepLookedUpValues(context, release);
  return desiredFrom(context, release.manifests, hashKey);
}

function learn({ scrubber }: PlanContext, { manifests, secrets }: Release): void {
  scrubber.learn(secrets);
  scrubber.learn(manifests.map(({ body }) => body));
}
