import type { YamlDocument } from '../../core/yaml/read.ts';

const PREFIX = 'sops_';

/** Reads an encrypted dotenv file, in which `sops_age__list_0__map_enc` stands for `sops.age[0].enc`. */
export function readDotenv(text: string): YamlDocument {
  const value = new Map<string, unknown>();
  const lines = new Map<string, number>();
  const sops = Object.create(null) as Record<string, unknown>;
  text.split(/\r?\n/).forEach((line, index) => {
    const [, key, written] = /^([^#=][^=]*)=(.*)$/s.exec(line) ?? [];
    if (key === undefined) return;
    lines.set(key, index + 1);
    const item = written!.replaceAll('\\n', '\n');
    if (key.startsWith(PREFIX)) place(sops, key.slice(PREFIX.length).split(/__(?:list|map)_/), item);
    else value.set(key, item);
  });
  return {
    value: { ...Object.fromEntries(value), sops: withLists(sops) },
    line: 1,
    lineOf: (path) => lines.get(path.join('_')) ?? 1,
    keysAt: () => [...value.keys()],
  };
}

function place(root: Record<string, unknown>, steps: string[], item: string): void {
  let parent = root;
  for (const step of steps.slice(0, -1).slice(0, 10)) {
    if (typeof parent[step] !== 'object') parent[step] = Object.create(null);
    parent = parent[step] as Record<string, unknown>;
  }
  parent[steps.at(-1)!] = item;
}

function withLists(value: unknown): unknown {
  if (typeof value !== 'object') return value;
  const entries = Object.entries(value!).map(([key, item]) => [key, withLists(item)] as const);
  return '0' in value! ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

export function writeDotenv(values: Record<string, string>): string {
  return Object.entries(values)
    .map(([key, value]) => `${key}=${value.replaceAll('\n', '\\n')}\n`)
    .join('');
}
