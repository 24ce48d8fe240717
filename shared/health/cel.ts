import type { HealthRule } from '../config/app.ts';
import { celEnvironment, firstLine } from '../config/cel.ts';
import { isMap, valueAt } from '../core/json.ts';
import type { KubeObject } from '../core/types.ts';
import { conditionsOf, describeCondition, HEALTHY, lagging, progressing } from './health.ts';
import type { HealthCheck } from './readiness.ts';

export function compileRule(rule: HealthRule): HealthCheck {
  const healthy = evaluator(rule.healthy);
  const failed = evaluator(rule.failed ?? 'false');
  const message = evaluator(rule.message ?? "''");
  if (rule.healthy.trim() === 'true' && rule.failed === undefined) return () => HEALTHY;
  return (object) => {
    const behind = lagging(object, valueAt(object, 'status', 'observedGeneration'));
    if (behind) return behind;
    const fields = { spec: {}, status: {}, ...(withIntegers(withLastConditions(object)) as object) };
    const explain = (otherwise: string): string => {
      const { value } = message(fields);
      return (typeof value === 'string' && value) || troubleIn(object) || otherwise;
    };
    if (failed(fields).value === true) {
      return { state: 'failed', message: explain('its health rule says that it has failed') };
    }
    const { value, error } = healthy(fields);
    if (value === true) return HEALTHY;
    if (!object.status) return progressing(explain('no controller has reported on it'));
    return progressing(explain(`its health rule does not hold${error ? ` (${error})` : ''}`));
  };
}

/** An expression often fails on a field that the controller has not written yet, so its error is returned, not thrown. */
function evaluator(expression: string): (fields: object) => { value?: unknown; error?: string } {
  const evaluate = celEnvironment.parse(expression);
  return (fields) => {
    try {
      return { value: evaluate(fields) };
    } catch (error) {
      return { error: firstLine(error) };
    }
  };
}

function withLastConditions(object: KubeObject): KubeObject {
  const conditions = conditionsOf(object.status);
  const isTyped = conditions.length > 0 && conditions.every(({ type }) => typeof type === 'string');
  return isTyped ? { ...object, status: { ...(object.status as object), conditions } } : object;
}

function troubleIn({ status }: KubeObject): string {
  const parents = valueAt(status, 'parents');
  return [status, ...(Array.isArray(parents) ? parents : [])]
    .flatMap(conditionsOf)
    .filter((condition) => condition.status !== 'True')
    .map(describeCondition)
    .join('; ');
}

/** The library takes a JavaScript number for a CEL double, and Kubernetes' expressions expect ints. */
function withIntegers(value: unknown): unknown {
  if (Number.isInteger(value)) return BigInt(value as number);
  if (JSON.isRawJSON(value)) return BigInt(value.rawJSON);
  if (Array.isArray(value)) return value.map(withIntegers);
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withIntegers(item)]));
}
