import { Failure } from '../core/problem.ts';
import { idOf } from '../core/ref.ts';
import type { Desired } from '../plan/types.ts';
import { childOf, parentOf } from '../source/paths.ts';
import type { InventoryEntry } from '../store/inventory.ts';
import type { AppRecord } from '../store/types.ts';
import type { AppJob } from './source-apps.ts';

/**
 * An app's name, path and namespace all have defaults. This refuses a deploy in which one of those, and not
 * anything that the user wrote, would have a running app replaced and pruned.
 */
export function refuseMistakenDefaults(
  { session, request, sourceApps, app }: AppJob,
  settings: AppRecord['settings'],
  inventory: Iterable<InventoryEntry>,
  desired: Desired[],
): void {
  const refuse = (cause: string, remedy: string): never => {
    throw new Failure({ step: 'plan', cause, remedy });
  };
  const { overrides = {}, source } = request;
  const { namespace, path = app.path } = settings;
  if (namespace === app.namespace && path === app.path) return;
  const running = [...inventory].filter(({ shared, hook, kept }) => !shared && !hook && !kept);
  const rendered = new Set(desired.map(({ id }) => id));
  const dropped = running.filter((entry) => !rendered.has(idOf(entry)));

  const moves = dropped.some(
    (entry) => entry.namespace === namespace && rendered.has(idOf({ ...entry, namespace: app.namespace })),
  );
  if (moves && !sourceApps.file && overrides.namespace === undefined) {
    refuse(
      `the app ${app.name} runs in the namespace ${namespace}, and with none given it would move to ${app.namespace}`,
      session.target
        ? 'Set `namespace` in pilotboat.yaml.'
        : `Pass -n ${namespace}, or -n ${app.namespace} to move it.`,
    );
  }

  if (path === app.path || running.length === 0 || dropped.length < running.length) return;
  const [before, now] = [path, app.path].map((place) => source.shown?.(place) ?? (place || '.'));
  const cause = `the app ${app.name} was deployed from ${before}, and ${now} has no object in common with it`;
  if (!session.target && !sourceApps.file && overrides.app === undefined)
    refuse(
      cause,
      `Give this one a name of its own with --app, or pass --app ${app.name} to replace that app.`,
    );
  // With one app in pilotboat.yaml and no folder of its name, its path is the folder of that file.
  if (sourceApps.file && app.path === parentOf(sourceApps.file) && path === childOf(app.path, app.name)) {
    refuse(
      cause,
      'Restore that folder, or set `delete: true`. To move the app, move its files first and change them afterwards.',
    );
  }
}
