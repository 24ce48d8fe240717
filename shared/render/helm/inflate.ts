import { coversNamespace } from '../../config/scope.ts';
import { Failure, messageOf } from '../../core/problem.ts';
import type { KubeObject, Manifest } from '../../core/types.ts';
import { Budget } from '../../core/yaml/budget.ts';
import { hasStatus } from '../../kube/errors.ts';
import { fileProblem } from '../../source/files.ts';
import { settle, type RenderJob } from '../tools/job.ts';
import { capabilitiesOf, kindsToCome, type Capabilities } from './capabilities.ts';
import { familyOf, type Chart } from './chart.ts';
import { Lookups } from './lookups.ts';
import { ChartObjects } from './objects.ts';
import { mayDiffer, withProvenance, type Answer } from './provenance.ts';
import { hasHelmRelease } from './release.ts';
import { withoutRepeats } from './repeats.ts';
import { schemaThatReachesOut } from './schema.ts';
import { Stager, type ChartPlace, type Staged } from './stage.ts';
import { ChartError, template, type Output } from './template.ts';
import { valuesOf, type Values } from './values.ts';

export interface HelmRelease {
  chart: ChartPlace;
  name: string;
  namespace: string;
  values: Values;
  /** Further flags of `helm template`. */
  flags: string[];
}

/** The objects of one release of a chart. */
export async function inflate(job: RenderJob, release: HelmRelease): Promise<Manifest[]> {
  const { cluster, review = false } = job.request;
  const [staged, capabilities, isInstall] = (await settle<unknown>([
    new Stager(job).stage(release.chart),
    Promise.resolve(cluster && capabilitiesOf(cluster)),
    isFirstInstall(job, release),
  ])) as [Staged, Capabilities | undefined, boolean];
  const { chart } = staged;
  if (capabilities) refuseToGuess(chart, capabilities);

  const flags = [`--namespace=${release.namespace}`, ...release.flags, ...schemaFlags(job, chart)];
  const values = await valuesOf(job, chart, release.values);
  const lookups = cluster && new Lookups(cluster, job.request);
  const objects = new ChartObjects(job, chart);

  // `helm install` creates what is under crds/ before it renders, so templates see those kinds from the start.
  const toCome = (definitions: Manifest[]): Capabilities['resources'] =>
    capabilities
      ? kindsToCome(
          definitions.map(({ body }) => body),
          capabilities,
        )
      : [];
  let coming = capabilities ? toCome(objects.possibleDefinitions()) : [];
  const answerFor =
    (masked: boolean): Answer =>
    (lookup) =>
      lookups!.answer(lookup, masked);
  const run = (masked: boolean, answer = answerFor(masked), upgrade = !isInstall): Promise<Output> =>
    template(job, {
      staged,
      releaseName: release.name,
      flags: upgrade ? [...flags, '--is-upgrade'] : flags,
      values: masked ? values.masked : values.plain,
      cluster: capabilities && {
        capabilities: { ...capabilities, resources: [...capabilities.resources, ...coming] },
        answer,
      },
    });
  const sawSecrets = (): boolean =>
    !review && (values.encrypted || !!lookups?.askedForSecret || !!lookups?.withheld.size);
  const render = (): Promise<Output> =>
    run(review).catch(async (error: unknown) => {
      throw error instanceof ChartError && sawSecrets() ? await retold(error, run(true)) : error;
    });

  let output = await render();
  const enabled = toCome(objects.definitions(output));
  if (enabled.length !== coming.length) {
    coming = enabled;
    output = await render();
  }

  // A template can encode a secret in any way, so an object counts as sensitive if it changes when secrets are masked.
  const without = sawSecrets() ? await run(true).catch(() => undefined) : output;
  let templated = await objects.rendered(output, without);
  const files = [...familyOf(chart).flatMap((one) => [...one.files.values()]), ...values.plain];
  if (lookups && mayDiffer(files)) {
    const again = async (answer: Answer): Promise<KubeObject[] | undefined> => {
      try {
        // These objects are only compared, so they count against no limit of the app's.
        const reader = new ChartObjects({ ...job, budget: new Budget(), warnings: [] }, chart);
        return (await reader.rendered(await run(review, answer, true), undefined)).map(({ body }) => body);
      } catch (error) {
        if (error instanceof Failure) return undefined;
        throw error;
      }
    };
    templated = await withProvenance(templated, {
      namespace: release.namespace,
      answer: answerFor(review),
      render: again,
    });
  }
  const all = [...objects.definitions(output), ...templated];
  const manifests = withoutRepeats(all, { namespace: release.namespace, isInstall }, job.warnings);
  lookups?.secrets.forEach((value) => job.secrets.add(value));
  if (review && (lookups?.secrets.size || lookups?.withheld.size)) {
    const cause =
      'values that this chart looks up were masked, so what it makes from them may show as changed';
    job.warnings.push({ ...fileProblem(chart.manifest.name, cause), step: 'render' });
  }
  for (const [, hooks] of output.log.matchAll(/skipping unknown hooks?(?:" hookTypes=|: )"?([\w, -]+)/g)) {
    const cause = `Helm left out an object whose hook it does not know: ${hooks}`;
    const problem = { ...fileProblem(chart.manifest.name, cause), step: 'render' as const };
    // Charts that also serve Helm 2 keep its hooks on purpose. Any other name is a typo that loses an object.
    if (!/^(crd-install|test-failure)$/.test(hooks!.trim()))
      throw new Failure({ ...problem, remedy: "Correct the object's helm.sh/hook annotation." });
    job.warnings.push(problem);
  }
  return manifests;
}

async function isFirstInstall({ request }: RenderJob, { name, namespace }: HelmRelease): Promise<boolean> {
  const { cluster, scope, app } = request;
  if (!(await request.isInstall())) return false;
  if (!cluster || !coversNamespace(scope, namespace)) return true;
  try {
    return !(await hasHelmRelease(cluster, namespace, name));
  } catch (error) {
    if (!hasStatus(error, 400, 403)) throw error;
    // Only an app that adopts can take over a Helm release, so no other app needs to look for one.
    if (!app.adopt) return true;
    const cause = `cannot tell whether Helm has a release ${name}: ${messageOf(error)}`;
    throw new Failure({ step: 'render', cause });
  }
}

/** A chart that took a kind to be absent would leave out its objects, and they would be pruned. */
function refuseToGuess(chart: Chart, { unavailable }: Capabilities): void {
  for (const apiVersion of unavailable) {
    const asks = new RegExp(`APIVersions\\.Has\\s+"${RegExp.escape(apiVersion)}/`);
    const file = familyOf(chart)
      .flatMap(({ files }) => [...files.values()])
      .find(({ bytes }) => asks.test(bytes.toString()));
    if (!file) continue;
    const cause = `this asks for the kinds of ${apiVersion}, whose API server does not answer`;
    throw new Failure({
      ...fileProblem(file.name, cause, 'Repair or remove its APIService.'),
      step: 'render',
    });
  }
}

function schemaFlags(job: RenderJob, chart: Chart): string[] {
  const schema = schemaThatReachesOut(chart);
  if (!schema) return [];
  const cause = 'this schema refers to others, which Helm may not fetch, so the values were not checked';
  job.warnings.push({ ...fileProblem(schema.name, cause), step: 'render' });
  return ['--skip-schema-validation'];
}

/** An error may quote a secret. If a run with masked secrets fails in the same place, its message is shown instead. */
async function retold(error: ChartError, masked: Promise<Output>): Promise<Failure> {
  const { origin } = error.problems[0]!;
  const again = await masked.then(
    () => undefined,
    (other: unknown) => (other instanceof ChartError ? other : undefined),
  );
  if (again && JSON.stringify(again.problems[0]!.origin) === JSON.stringify(origin)) return again;
  const cause = 'helm failed here, and its message is withheld because it may quote a secret value';
  return new Failure({ step: 'render', origin, cause, remedy: 'Run `helm template` to see it.' });
}
