import { posix } from 'node:path';
import { isMap } from '../../core/json.ts';
import { LIMITS } from '../../core/limits.ts';
import { formatBytes } from '../../core/numbers.ts';
import { Failure, messageOf } from '../../core/problem.ts';
import type { Origin } from '../../core/types.ts';
import { readLastWins, type YamlDocument } from '../../core/yaml/read.ts';
import { fileProblem, textOf } from '../../source/files.ts';
import { CHART_FILE } from '../../source/layout.ts';
import type { File } from '../tools/tree.ts';

/** Of charts within charts. */
export const MAX_DEPTH = 10;

export interface Dependency {
  name: string;
  version: string;
  repository: string;
  alias?: string;
  /** The whole entry. */
  written: unknown;
  origin: () => Origin;
}

/** What we need to know of a chart to fetch its dependencies, and to trace Helm's output to its files. */
export interface Chart {
  name: string;
  version: string;
  /** Its Chart.yaml. */
  manifest: File;
  /** By their paths within the chart. */
  files: Map<string, File>;
  dependencies: Dependency[];
  subcharts: Chart[];
}

/** Reads the charts of one render, within one limit on what their archives unpack to. */
export class ChartReader {
  #unpacked = 0;

  async fromFiles(name: string, files: Map<string, File>, depth = 0): Promise<Chart> {
    const manifest = files.get(CHART_FILE);
    if (!manifest)
      throw new Failure({ step: 'render', cause: `${name} is not a chart: it has no ${CHART_FILE}` });
    if (depth > MAX_DEPTH)
      throw new Failure(fileProblem(name, `charts are nested more than ${MAX_DEPTH} deep`));
    const metadata = documentOf(manifest).value;

    const subcharts: Chart[] = [];
    const folders = new Map<string, Map<string, File>>();
    for (const [path, file] of files) {
      const [, entry, rest] = /^charts\/([^/_.][^/]*)(?:\/(.*))?$/s.exec(path) ?? [];
      if (!entry) continue;
      if (rest) folders.set(entry, (folders.get(entry) ?? new Map<string, File>()).set(rest, file));
      else if (entry.endsWith('.tgz')) subcharts.push(await this.fromArchive(file, depth + 1));
    }
    for (const [entry, inner] of folders) {
      if (inner.has(CHART_FILE)) subcharts.push(await this.fromFiles(entry, inner, depth + 1));
    }
    const dependencies = dependenciesIn(files.get('requirements.yaml') ?? manifest);
    return {
      name: text(metadata, 'name'),
      version: text(metadata, 'version'),
      manifest,
      files,
      dependencies,
      subcharts,
    };
  }

  async fromArchive({ name, bytes }: File, depth = 0): Promise<Chart> {
    const { readTarGz } = await import('../../source/formats.ts');
    const items = await readTarGz(bytes).catch((error: unknown) => {
      throw new Failure(fileProblem(name, `this cannot be read as a chart's archive: ${messageOf(error)}`));
    });
    const files = new Map<string, File>();
    for (const item of items) {
      // As Helm does, drop the first step of each path, whatever it is.
      const path = posix.join(...item.name.split(item.name.includes('\\') ? '\\' : '/').slice(1));
      if (item.type === 'file') files.set(path, { name: `${name}/${path}`, bytes: item.bytes });
      this.#unpacked += item.bytes.length;
    }
    if (this.#unpacked > LIMITS.unpackedBytes) {
      const cause = `the app's charts unpack to more than ${formatBytes(LIMITS.unpackedBytes)}, which is the limit`;
      throw new Failure(fileProblem(name, cause));
    }
    return this.fromFiles(name, files, depth);
  }
}

/** The list of a Chart.yaml, a Chart.lock, or their forerunners. */
export function dependenciesIn(file: File): Dependency[] {
  const { value, lineOf } = documentOf(file);
  const list = isMap(value) && Array.isArray(value.dependencies) ? (value.dependencies as unknown[]) : [];
  return list.map((entry, index) => ({
    name: text(entry, 'name'),
    version: text(entry, 'version'),
    repository: text(entry, 'repository'),
    alias: text(entry, 'alias') || undefined,
    written: entry,
    origin: () => ({ file: file.name, line: lineOf(['dependencies', index]) }),
  }));
}

/** A chart and all the charts within it. */
export function familyOf(chart: Chart): Chart[] {
  return [chart, ...chart.subcharts.flatMap(familyOf)];
}

/** The file that Helm calls by a path such as `shop/charts/db/templates/service.yaml`. */
export function fileCalled(chart: Chart, path: string): File | undefined {
  const within = path.slice(path.indexOf('/') + 1);
  const [, rest, called] = /^charts\/(([^/]+)\/.*)$/s.exec(within) ?? [];
  if (!rest) return chart.files.get(within);
  const name = chart.dependencies.find(({ alias }) => alias === called)?.name ?? called;
  return chart.subcharts
    .filter((subchart) => subchart.name === name)
    .map((subchart) => fileCalled(subchart, rest))
    .find(Boolean);
}

export function documentOf({ name, bytes }: File): Pick<YamlDocument, 'value' | 'lineOf'> {
  return readLastWins(textOf(bytes, name), name).documents[0] ?? { value: {}, lineOf: () => 1 };
}

function text(map: unknown, key: string): string {
  return isMap(map) ? String(map[key] ?? '') : '';
}
