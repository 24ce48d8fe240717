import { setTimeout as sleep } from 'node:timers/promises';
import { outsideScope } from '../config/scope.ts';
import { valueAt } from '../core/json.ts';
import { Failure, problemAt, type Problem } from '../core/problem.ts';
import { groupKind, groupOf, refOf } from '../core/ref.ts';
import type { KubeObject, Manifest } from '../core/types.ts';
import { apiVersionOf, type Discovery, type Resource } from '../kube/discovery.ts';
import { lateKindsAmong } from './late-kinds.ts';
import { CRD_KIND } from './order.ts';
import type { PlanContext } from './types.ts';

/** Discovery lists a new CRD a moment after it is established, as by an app that this one waited for. */
const DISCOVERY_LAG_MS = [0, 250];

const typeOf = ({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): string =>
  `${apiVersion} ${kind}`;

/**
 * Finds each object's kind, in the cluster or among the app's own CRDs, gives it the namespace that it will
 * have, and checks the scope. Gives the resource of each, in order.
 */
export async function place(context: PlanContext, manifests: Manifest[]): Promise<Resource[]> {
  const bodies = manifests.map((manifest) => manifest.body);
  const defined = definedBy(bodies);
  const ownKinds = new Set(bodies.flatMap((body) => kindDefinedBy(body) ?? []));
  let discovery = await context.cluster.discover();
  const found = new Map<string, Resource | undefined>();
  const resourceOf = (body: KubeObject): Resource | undefined => {
    const type = typeOf(body);
    const version = body.apiVersion.split('/').at(-1);
    const served = (): Resource | undefined =>
      // The app's own CRD is written first, so what the cluster serves now will not count.
      ownKinds.has(groupKind(refOf(body))) ? undefined : discovery.find(refOf(body), version);
    const resource = found.get(type) ?? defined.get(type) ?? served();
    found.set(type, resource);
    return resource;
  };
  if (!bodies.every(resourceOf)) {
    for (const [type, resource] of definedBy((await context.siblings?.upstream?.()) ?? []))
      defined.set(type, resource);
  }
  for (const lag of DISCOVERY_LAG_MS) {
    if (bodies.every(resourceOf)) break;
    await sleep(lag);
    discovery = await context.cluster.discover(true);
  }

  const standInFor = lateKindsAmong(context, bodies, discovery);
  const resources = bodies.map(
    (body) => resourceOf(body) ?? (ownKinds.has(groupKind(refOf(body))) ? undefined : standInFor(body)),
  );
  const problems: Problem[] = [];
  for (const [index, manifest] of manifests.entries()) {
    const resource = resources[index];
    if (!resource) {
      const { body } = manifest;
      const problem = ownKinds.has(groupKind(refOf(body)))
        ? unservedByApp(body)
        : { ...unknownKind(body, discovery), mendable: true as const };
      problems.push(problemAt(manifest, problem, ['kind']));
      continue;
    }
    const { metadata } = manifest.body;
    if (resource.namespaced) metadata.namespace ||= context.app.namespace;
    else delete metadata.namespace;
    const cause = outsideScope(context.scope, refOf(manifest.body));
    const remedy = 'Take it out of the app, or ask the operator to widen the scope.';
    if (cause) problems.push(problemAt(manifest, { step: 'plan', cause, remedy }));
  }
  if (problems.length > 0) throw new Failure(problems);
  return resources as Resource[];
}

/** The group and kind of a CRD's objects. */
export function kindDefinedBy(body: KubeObject): string | undefined {
  if (body.kind !== 'CustomResourceDefinition' || groupKind(refOf(body)) !== CRD_KIND) return undefined;
  return `${valueAt<string>(body, 'spec', 'group')}/${valueAt<string>(body, 'spec', 'names', 'kind')}`;
}

/** The kinds whose CRD is among these objects, and serves no version. */
export function kindsLeftUnserved(bodies: KubeObject[]): Set<string> {
  return new Set(
    bodies.flatMap((body) => {
      const kind = kindDefinedBy(body);
      return kind && definedBy([body]).size === 0 ? [kind] : [];
    }),
  );
}

/** The kinds that the CRDs among these objects serve, by `apiVersion kind`. */
function definedBy(bodies: KubeObject[]): Map<string, Resource> {
  const defined = new Map<string, Resource>();
  for (const crd of bodies.filter((body) => body.kind === 'CustomResourceDefinition')) {
    const [group, kind, plural] = [['group'], ['names', 'kind'], ['names', 'plural']].map((path) =>
      valueAt<string>(crd, 'spec', ...path),
    );
    const versions = valueAt(crd, 'spec', 'versions');
    if (groupKind(refOf(crd)) !== CRD_KIND || !group || !kind || !plural || !Array.isArray(versions))
      continue;
    const namespaced = valueAt(crd, 'spec', 'scope') !== 'Cluster';
    for (const served of versions.filter((version) => valueAt(version, 'served'))) {
      const resource = {
        group,
        version: String(valueAt(served, 'name')),
        kind,
        plural,
        namespaced,
        verbs: [],
      };
      defined.set(typeOf({ apiVersion: apiVersionOf(resource), kind }), resource);
    }
  }
  return defined;
}

function unservedByApp({ kind, apiVersion }: KubeObject): Problem {
  return {
    step: 'plan',
    cause: `the app's own CRD does not serve ${kind} at ${apiVersion}`,
    remedy: 'Move the object to a version that the CRD serves.',
  };
}

function unknownKind(body: KubeObject, discovery: Discovery): Problem {
  const cause = `the cluster does not serve ${body.kind} at ${body.apiVersion}`;
  if (discovery.hasFailed(groupOf(body.apiVersion))) {
    return {
      step: 'plan',
      cause: `${cause} now`,
      remedy: 'Its APIService is down: see `kubectl get apiservices`.',
    };
  }
  const served = discovery.preferred().find((resource) => resource.kind === body.kind);
  const remedy = served
    ? `It serves ${body.kind} at ${apiVersionOf(served)}.`
    : 'Check the spelling, or deploy its CRD: in this app, or in one that this app depends on.';
  return { step: 'plan', cause, remedy };
}
