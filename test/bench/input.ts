import type { KubeObject } from '../../shared/core/types.ts';
import type { Fleet } from './fleet.ts';
import { PILOTBOAT, type Workspace } from './workspace.ts';

/** No pod runs here to answer these, and one with a URL would make the API server dial out. */
const NEEDS_A_SERVER = ['APIService', 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'];
const HOOKS = ['helm.sh/hook', 'argocd.argoproj.io/hook'];
/** These make Pilotboat wait for health, and mean nothing to the peers. */
const ORDERING = ['argocd.argoproj.io/sync-wave', 'config.kubernetes.io/depends-on'];

/** Renders a folder, file, kustomization or chart once, to plain objects that every tool treats alike. */
export async function readInput(workspace: Workspace, path: string): Promise<Fleet> {
  await workspace.run([...PILOTBOAT, 'render', path, '--output=json']);
  const { items } = JSON.parse(workspace.output()) as { items: KubeObject[] };
  const objects = items.filter(
    ({ kind, metadata }) =>
      !NEEDS_A_SERVER.includes(kind) && !HOOKS.some((key) => metadata.annotations?.[key]),
  );
  for (const { kind, metadata, spec } of objects) {
    for (const key of ORDERING) delete metadata.annotations?.[key];
    if (kind === 'CustomResourceDefinition') delete (spec as { conversion?: object }).conversion;
  }
  return { objects, perFile: 50 };
}
