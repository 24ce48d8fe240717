import type { Selector } from '../health/pods.ts';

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
