import type { HealthRule } from '../config/app.ts';
import { groupKind } from '../core/ref.ts';
import type { ObjectRef } from '../core/types.ts';
import { KNOWN_RULES } from './known-rules.ts';
import type { HealthCheck } from './readiness.ts';

/** The rules that apply to these objects, by `groupKind`. CEL is loaded only if there is one. */
export async function rulesFor(refs: ObjectRef[], own: HealthRule[]): Promise<Map<string, HealthCheck>> {
  const kinds = new Set(refs.map(groupKind));
  // A rule's message could quote a Secret's value.
  kinds.delete('/Secret');
  const rules = [...KNOWN_RULES, ...own].filter((rule) => kinds.has(groupKind(rule)));
  if (rules.length === 0) return new Map();
  const { compileRule } = await import('./cel.ts');
  return new Map(rules.map((rule) => [groupKind(rule), compileRule(rule)]));
}
