import { posix } from 'node:path';
import { isMap } from '../../core/json.ts';
import type { KubeObject, Manifest, Provenance } from '../../core/types.ts';
import type { YamlDocument } from '../../core/yaml/read.ts';
import { Locator, placedManifests, type Placed } from '../tools/output.ts';
import { fieldOf } from './references.ts';
import { STAGED_NAME, type KustomizeStage, type Part } from './stage.ts';

const ORIGIN = 'config.kubernetes.io/origin';
const TRANSFORMATIONS = 'alpha.config.kubernetes.io/transformations';

/**
 * The objects of a build that ran with `originAnnotations`, each placed where it was written. The
 * annotations go, unless the user asked for them too. `namespace` is where a rendered object that named none
 * would have gone.
 */
export function tracedManifests(
  documents: YamlDocument[],
  stage: KustomizeStage,
  topName: string,
  namespace?: string,
): Manifest[] {
  const top = stage.parts.get(topName)!;
  const keeps = [fieldOf(top.document!.value, 'buildMetadata')].flat().includes('originAnnotations');
  const locators = new Map<Part, Locator>();
  const sensitive = new Set<unknown>();
  const rendered = new Map<unknown, Manifest>();
  const hasSecretObjects = [...stage.parts.values()].some(
    ({ role, secret }) => secret && role === 'resource',
  );
  const asWritten = (text: string): string =>
    text.replace(/(?:\.\.\/)?(?:pilotboat-[0-9a-f]{16}\/?)+(?:kustomization\.yaml)?/g, (path) =>
      posix.relative(posix.dirname(top.file.name), partAt(path).file.name),
    );
  const partAt = (path = ''): Part => stage.parts.get(path.match(STAGED_NAME)?.at(-1) ?? '') ?? top;

  const manifests = placedManifests(documents, (body) => {
    const annotations = body.metadata?.annotations ?? {};
    const part = partAt(annotations[ORIGIN]);
    if (!keeps) dropOrigin(body, stage.spreadsValues);
    for (const key of [ORIGIN, TRANSFORMATIONS]) {
      if (annotations[key]) annotations[key] = asWritten(annotations[key]);
    }
    // A generator can merge into an object from any file.
    if (part.secret || (part.document && hasSecretObjects)) sensitive.add(body);
    if (part.manifest) rendered.set(body, part.manifest);
    if (part.manifest) return { lineOf: () => part.manifest!.origin.line, ...part.manifest };
    if (part.document) return generatorOf(body, part);
    if (!locators.has(part)) locators.set(part, new Locator(part.file));
    return locators.get(part)!.place(body);
  });
  return manifests.map((manifest) => {
    const { body } = manifest;
    const before = rendered.get(body);
    return {
      ...manifest,
      ...(before && { ...before, body }),
      ...(before?.provenance &&
        isMoved(before.body, body, namespace) && { provenance: moved(before.provenance) }),
      ...(sensitive.has(body) && { sensitive: true }),
    };
  });
}

function isMoved(
  { metadata: before }: KubeObject,
  { metadata: after }: KubeObject,
  fallback?: string,
): boolean {
  const from = before.namespace || fallback;
  return before.name !== after.name || (from !== undefined && from !== (after.namespace || from));
}

/** A chart looks for its Secret under the name that it gave it. It will not find this one, and makes new values. */
function moved({ generated = [], lookedUp = [] }: Provenance): Provenance {
  return { generated: [...generated, ...lookedUp] };
}

/** A replacement can copy an object's annotations to any depth of another. */
function dropOrigin(value: unknown, deep: boolean): void {
  if (Array.isArray(value)) return value.forEach((item) => dropOrigin(item, deep));
  if (!isMap(value)) return;
  if (isMap(value.annotations) && ORIGIN in value.annotations) {
    delete value.annotations[ORIGIN];
    if (Object.keys(value.annotations).length === 0) delete value.annotations;
  }
  for (const inner of deep ? Object.values(value) : [value.metadata]) dropOrigin(inner, deep);
}

function generatorOf({ kind, metadata }: KubeObject, { file, document }: Part): Placed {
  const field = kind === 'Secret' ? 'secretGenerator' : 'configMapGenerator';
  const names = [fieldOf(document!.value, field) ?? []].flat().map((entry) => `${fieldOf(entry, 'name')}`);
  const [name] = names
    .filter((written) => metadata?.name?.includes(written))
    .sort((a, b) => b.length - a.length);
  const line = document!.lineOf([field, names.indexOf(name ?? '')]);
  return { origin: { file: file.name, line }, lineOf: () => line };
}
