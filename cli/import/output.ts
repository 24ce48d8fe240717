import type { AppEntry } from '../../shared/config/schema.ts';
import { isMap } from '../../shared/core/json.ts';
import type { Problem } from '../../shared/core/problem.ts';
import { nameOf } from '../../shared/core/ref.ts';
import { writeFlowYaml, writeYaml } from '../../shared/core/yaml/write.ts';

const LONGEST_LINE = 120;
const MOST_NAMED = 10;

/** The text of pilotboat.yaml. */
export function configText(apps: AppEntry[]): string {
  return `${['apps:', ...indented(apps.flatMap((app) => asItem(linesOf(app))))].join('\n')}\n`;
}

/** Block style, with each value on one line where it fits. */
function linesOf(value: unknown): string[] {
  const oneLine = (item: unknown): string | undefined => {
    const flow = typeof item === 'object' ? writeFlowYaml(item) : undefined;
    const isNames = Array.isArray(item) && item.every((name) => typeof name === 'string');
    return flow && (flow.length <= LONGEST_LINE || isNames) && !/\\n|\n/.test(flow) ? flow : undefined;
  };
  if (Array.isArray(value))
    return value.flatMap((item) => asItem(oneLine(item)?.split('\n') ?? linesOf(item)));
  if (!isMap(value)) return writeYaml(value).slice(0, -1).split('\n');
  return Object.entries(value).flatMap(([key, item]) => {
    if (typeof item !== 'object' || writeYaml(key) !== `${key}\n` || item === null || JSON.isRawJSON(item))
      return writeYaml({ [key]: item })
        .slice(0, -1)
        .split('\n');
    const flow = oneLine(item);
    return flow ? `${key}: ${flow}` : [`${key}:`, ...indented(linesOf(item))];
  });
}

function asItem([first, ...rest]: string[]): string[] {
  return [`- ${first}`, ...indented(rest)];
}

function indented(lines: string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}

/** Problems that say the same of several objects become one, which names the others. */
export function grouped<T extends Problem>(problems: T[]): T[] {
  const groups = Map.groupBy(problems, ({ cause, remedy }) => `${cause.replace(/\.\d+\b/g, '')} ${remedy}`);
  return [...groups.values()].map(([first, ...others]) => {
    const names = [
      ...new Set(others.flatMap(({ object, origin }) => (object ? nameOf(object) : (origin?.file ?? [])))),
    ];
    const more = names.length > MOST_NAMED ? `, and ${names.length - MOST_NAMED} more` : '';
    const details = [`The same for ${names.slice(0, MOST_NAMED).join(', ')}${more}.`];
    return names.length > 0 ? { ...first!, details } : first!;
  });
}
