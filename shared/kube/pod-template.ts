import { valueAt } from '../core/json.ts';
import type { KubeObject } from '../core/types.ts';

export interface PodTemplate {
  metadata?: { labels?: Record<string, string> };
  spec?: unknown;
}

/** What a workload makes its pods from. A Pod is its own template. */
export function podTemplateOf(object: KubeObject): PodTemplate | undefined {
  if (object.kind === 'Pod') return object;
  const holder =
    object.kind === 'ControllerRevision' ? object.data : (valueAt(object, 'spec', 'jobTemplate') ?? object);
  return valueAt(holder, 'spec', 'template');
}
