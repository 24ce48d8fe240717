import { Environment } from '@marcbachmann/cel-js';
import type { HealthRule } from '../config/app.ts';
import { isMap, valueAt } from '../object/json.ts';
import { messageOf } from '../object/problem.ts';
import type { KubeObject } from '../object/types.ts';
import { conditionsOf, describeCondition, HEALTHY, lagging, progressing } from './health.ts';
import type { Check } from './readiness.ts';

const environment = new Environment({
  unlistedVariablesAreDyn: true,
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
  limits: { maxAstNodes: 2000 },
});

/** Why an expression cannot serve in a health rule, or undefined if it can. */
export function expressionProblem(expression: string, gives: 'bool' | 'string' = 'bool'): string | undefined {
  const { valid, type, error } = environment.check(expression);
  if (!valid) return firstLine(error);
  return type === gives || type === 'dyn' ? undefined : `it gives a ${type}, not a ${gives}`;
}

export function compileRule(rule: HealthRule): Check {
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

/** An error is an answer too: most often it is a field that the controller has yet to write. */
function evaluator(expression: string): (fields: object) => { value?: unknown; error?: string } {
  const evaluate = environment.parse(expression);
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

function firstLine(error: unknown): string {
  return messageOf(error).split('\n', 1)[0]!;
}
