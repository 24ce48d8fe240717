import { defaultSettings, type ValuesReference } from '../../config/app.ts';
import type { ValuesIn } from '../../config/selection.ts';
import { isMap, valueAt } from '../../core/json.ts';
import { Failure, problemAt } from '../../core/problem.ts';
import { groupOf } from '../../core/ref.ts';
import { Scrubber } from '../../core/scrub.ts';
import type { KubeObject, Manifest } from '../../core/types.ts';
import { readDocuments } from '../../core/yaml/read.ts';
import { resolveIn } from '../../source/paths.ts';
import { absorb, type Reading } from '../reading.ts';
import type { RenderRequest } from '../types.ts';

type Values = Record<string, unknown>;

const GROUPS = { HelmRelease: 'helm.toolkit.fluxcd.io', Application: 'argoproj.io' };

/** Builds a chart whose values stand in a HelmRelease or an Application of the source. */
export async function buildWithValuesIn(
  request: RenderRequest,
  build: (request: RenderRequest) => Promise<Reading>,
): Promise<Reading> {
  const { app } = request;
  const { valuesIn, ...helm } = app.helm!;
  const { namespace = app.namespace, kustomize } = valuesIn!;
  const path = resolveIn(app.path, valuesIn!.path ?? '.');
  if (path === undefined) throw refusal('has a path that leaves the source');
  const holder = await build({
    ...request,
    app: { ...defaultSettings(app.name, path), namespace, ...(kustomize && { kustomize }) },
  });
  const { inputs, secrets, problems } = holder;
  try {
    if (problems.length > 0) throw new Failure(problems);
    const manifest = objectNamed(holder.manifests, valuesIn!);
    const held = valuesHeldBy(manifest.body);
    if (!isMap(held.values))
      throw new Failure(problemAt(manifest, { step: 'render', cause: 'its Helm values are not a map' }));
    const values = mergeValues(held.values, helm.values ?? {});
    const valuesFrom = helm.valuesFrom ?? held.valuesFrom?.map((from) => ({ ...from, namespace }));
    const reading = await build({ ...request, app: { ...app, helm: { ...helm, values, valuesFrom } } });
    absorb(reading, { inputs, secrets });
    // A template can put a decrypted value into any object.
    if (manifest.sensitive) for (const made of reading.manifests) made.sensitive = true;
    return reading;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const scrubber = new Scrubber();
    scrubber.learn(secrets);
    throw new Failure(scrubber.all(error.problems));
  }
}

/** The one object that `valuesIn` names. Its namespace only tells namesakes apart. */
export function objectNamed(manifests: Manifest[], { kind, name, namespace }: ValuesIn): Manifest {
  const named = manifests.filter(
    ({ body }) =>
      body.kind === kind && groupOf(body.apiVersion) === GROUPS[kind] && body.metadata.name === name,
  );
  if (named.length === 0) throw refusal(`names the ${kind} ${name}, which is not at its path`);
  const [found, rival] =
    named.length > 1 ? named.filter(({ body }) => body.metadata.namespace === namespace) : named;
  if (!found || rival)
    throw refusal(`names the ${kind} ${name}, and its path holds several. Give a namespace`);
  return found;
}

export function valuesHeldBy({ kind, spec }: KubeObject): {
  values: unknown;
  valuesFrom?: ValuesReference[];
} {
  if (kind === 'HelmRelease') {
    const valuesFrom = valueAt<ValuesReference[]>(spec, 'valuesFrom');
    return { values: valueAt(spec, 'values') ?? {}, ...(Array.isArray(valuesFrom) && { valuesFrom }) };
  }
  const sources = [valueAt(spec, 'sources') ?? [], valueAt(spec, 'source')].flat();
  const helm = sources.map((source) => valueAt(source, 'helm')).find(Boolean);
  // Argo CD reads `values` only if there is no `valuesObject`.
  const text = `${valueAt<string>(helm, 'values') ?? ''}`;
  return { values: valueAt(helm, 'valuesObject') ?? readDocuments(text, 'values').documents[0]?.value ?? {} };
}

/** As Helm merges values files: maps merge, and anything else is replaced. */
export function mergeValues(base: Values, over: Values): Values {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    const under = merged.get(key);
    merged.set(key, isMap(under) && isMap(value) ? mergeValues(under, value) : value);
  }
  return Object.fromEntries(merged);
}

function refusal(cause: string): Failure {
  return new Failure({ step: 'render', cause: `helm.valuesIn ${cause}` });
}
