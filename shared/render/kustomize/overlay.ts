import type { KustomizeSettings } from '../../config/kustomize.ts';
import { locatorOf, type Locate } from '../../config/origins.ts';
import type { RenderRequest } from '../types.ts';
import { fieldOf, takeList } from './references.ts';

/** Kustomize settings that are written on an app, and not in a kustomization. */
export interface Overlay {
  settings: KustomizeSettings;
  locate: Locate;
  /** A secret value was substituted into the settings, and could end up in any object. */
  secret?: boolean;
}

export function overlayOf(request: RenderRequest): Overlay | undefined {
  const settings = request.app.kustomize;
  return settings && { settings, locate: locatorOf(request, 'kustomize') };
}

/**
 * Writes settings into a kustomization, as Flux does, and as `kustomize edit` does for Argo CD. So a prefix or
 * a namespace replaces the kustomization's own, and so does an image or a replica count of the same name.
 */
export function layOver(kustomization: Record<string, unknown>, settings: KustomizeSettings): void {
  for (const [field, value] of Object.entries(settings)) {
    const own = takeList<object>(kustomization, field);
    if (typeof value === 'string') kustomization[field] = value;
    else if (!Array.isArray(value)) kustomization[field] = { ...own[0], ...value };
    else {
      const merged: unknown[] = [...own];
      for (const item of value) {
        const name = fieldOf(item, 'name');
        const index = name === undefined ? -1 : merged.findIndex((other) => fieldOf(other, 'name') === name);
        merged[index < 0 ? merged.length : index] = item;
      }
      kustomization[field] = merged;
    }
  }
}
