import { isMap } from './json.ts';

/** A value on one line. A string is bare unless it could be taken for something else. */
export function showValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(showValue).join(', ')}]`;
  if (isMap(value)) {
    const entries = Object.entries(value).map(([key, item]) => `${oneLine(key)}: ${showValue(item)}`);
    return `{${entries.join(', ')}}`;
  }
  const bare = typeof value === 'string' && /^(?!true$|false$|null$|[\d.]+$)[\w/][\w./:@=+-]*$/.test(value);
  return bare ? value : JSON.stringify(value);
}

export function oneLine(text: string): string {
  return text.replace(/[\r\n]/g, ' ');
}
