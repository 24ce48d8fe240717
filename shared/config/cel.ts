import { Environment } from '@marcbachmann/cel-js';
import { messageOf } from '../core/problem.ts';

export const celEnvironment = new Environment({
  unlistedVariablesAreDyn: true,
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
  limits: { maxAstNodes: 2000 },
});

/** Why an expression cannot serve in a health rule, or undefined if it can. */
export function expressionProblem(expression: string, gives: 'bool' | 'string' = 'bool'): string | undefined {
  const { valid, type, error } = celEnvironment.check(expression);
  if (!valid) return firstLine(error);
  return type === gives || type === 'dyn' ? undefined : `it gives a ${type}, not a ${gives}`;
}

export function firstLine(error: unknown): string {
  return messageOf(error).split('\n', 1)[0]!;
}
