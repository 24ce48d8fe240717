import { Metrics } from '@aws-lambda-powertools/metrics';
import { METRIC_DIMENSION, METRIC_NAMESPACE, METRIC_UNITS, type MetricName } from './contract.ts';
import { environment } from './environment.ts';

/** Writes metrics to the log, in CloudWatch's embedded format. The subject is no dimension, as each is billed. */
export function emit(subject: Record<string, string>, values: Partial<Record<MetricName, number>>): void {
  const counted = (Object.entries(values) as [MetricName, number][]).filter(([, value]) => value > 0);
  if (counted.length === 0) return;
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE });
  metrics.clearDefaultDimensions();
  metrics.addDimension(METRIC_DIMENSION, environment('installation'));
  for (const [key, value] of Object.entries(subject)) metrics.addMetadata(key, value);
  for (const [name, value] of counted) metrics.addMetric(name, METRIC_UNITS[name], value);
  metrics.publishStoredMetrics();
}
