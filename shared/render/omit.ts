import type { App } from '../config/app.ts';
import type { OmitRule } from '../config/selection.ts';
import { traitsOf } from '../core/annotations.ts';
import { groupOf } from '../core/ref.ts';
import type { KubeObject, Manifest } from '../core/types.ts';
import { selects } from '../kube/selectors.ts';

const PRUNE = 'pilotboat.dev/prune';

export function isOmitted({ apiVersion, kind, metadata }: KubeObject, rules: OmitRule[] = []): boolean {
  return rules.some(
    (rule) =>
      (rule.group === undefined || rule.group === groupOf(apiVersion)) &&
      (rule.kind === undefined || rule.kind === kind) &&
      (rule.names?.includes(metadata.name) ?? true) &&
      selects({ matchLabels: rule.labels }, metadata.labels ?? {}),
  );
}

/** The objects that an app deploys: none that it omits, and with `prune: false` each annotated so. */
export function selected(manifests: Manifest[], { omit, prune }: App): Manifest[] {
  const kept = omit ? manifests.filter(({ body }) => !isOmitted(body, omit)) : manifests;
  return prune === false ? kept.map(neverPruned) : kept;
}

/** An object's own annotation wins. A hook is deleted before each run, whatever the app says. */
function neverPruned(manifest: Manifest): Manifest {
  const { body } = manifest;
  if (body.metadata.labels?.[PRUNE] || traitsOf(body).hook) return manifest;
  const annotations = { [PRUNE]: 'false', ...body.metadata.annotations };
  return { ...manifest, body: { ...body, metadata: { ...body.metadata, annotations } } };
}
