import { valueAt } from '../core/json.ts';
import type { KubeObject } from '../core/types.ts';

export interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** A workload's selector, as a query. */
export function podSelectorOf(workload: KubeObject): string {
  const selector = valueAt<Selector>(workload, 'spec', 'selector') ?? {};
  const labels = workload.kind === 'ReplicationController' ? selector : selector.matchLabels;
  return [
    ...Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`),
    ...(selector.matchExpressions ?? []).map(({ key, operator, values = [] }) => {
      if (operator === 'Exists') return key;
      return operator === 'DoesNotExist' ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join()})`;
    }),
  ].join();
}

export function selects(selector: Selector = {}, labels: Record<string, string> = {}): boolean {
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const found = Object.hasOwn(labels, key) && (values?.length ? values.includes(labels[key]!) : true);
      return found === (operator === 'In' || operator === 'Exists');
    })
  );
}
