import { isMap, valueAt } from '../../core/json.ts';
import type { KubeObject } from '../../core/types.ts';
import { selects, type Selector } from '../../kube/selectors.ts';

/** Points what names a container's port at another name: its own probes, and the objects that select its pods. */
export function renamePort(
  from: unknown,
  to: unknown,
  container: Record<string, unknown>,
  podLabels: Record<string, string> | undefined,
  objects: KubeObject[],
): void {
  const rename = (value: unknown, field: string): void => {
    if (Array.isArray(value)) value.forEach((item) => rename(item, field));
    if (!isMap(value)) return;
    if (value[field] === from) value[field] = to;
    Object.values(value).forEach((item) => rename(item, field));
  };
  rename(container, 'port');
  for (const { kind, spec } of objects) {
    const selector = valueAt<Selector>(spec, kind === 'NetworkPolicy' ? 'podSelector' : 'selector');
    if (!selector) continue;
    if (kind === 'Service') {
      if (selects({ matchLabels: selector as Record<string, string> }, podLabels)) rename(spec, 'targetPort');
    } else if (kind === 'NetworkPolicy' || kind === 'PodMonitor') {
      const rules = valueAt(spec, kind === 'PodMonitor' ? 'podMetricsEndpoints' : 'ingress');
      if (selects(selector, podLabels)) rename(rules, 'port');
    }
  }
}
