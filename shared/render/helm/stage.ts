import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../../core/problem.ts';
import { fileProblem } from '../../source/files.ts';
import type { RemoteChart } from '../remote/chart.ts';
import { placing, settle, type RenderJob } from '../tools/job.ts';
import { runTool, ToolError } from '../tools/run.ts';
import type { File, Tree } from '../tools/tree.ts';
import { ChartReader, dependenciesIn, MAX_DEPTH, type Chart, type Dependency } from './chart.ts';
import { problemOf } from './errors.ts';

const NEVER_IN_A_CHART = /(^|\/)(\.git|node_modules)(\/|$)/;

export type ChartPlace = { tree: Tree; path: string } | RemoteChart;

/** A chart in the workspace, with all its dependencies: a folder, or an archive. */
export interface Staged {
  chart: Chart;
  path: string;
}

interface Packed {
  chart: Chart;
  archive: Buffer;
}

/** Does the work of `helm dependency build`, so that Helm needs no network and no other folder. */
export class Stager {
  readonly #job: RenderJob;
  readonly #reader = new ChartReader();
  readonly #packed = new Map<string, Promise<Packed>>();

  constructor(job: RenderJob) {
    this.#job = job;
  }

  async stage(place: ChartPlace): Promise<Staged> {
    if ('tree' in place) return this.#copy(place.tree, place.path, 0);
    const { chart, archive } = await this.#fetch(place);
    const { workspace } = this.#job;
    return { chart, path: workspace.write(workspace.folder(), 'chart.tgz', archive) };
  }

  async #copy(tree: Tree, folder: string, depth: number): Promise<Staged> {
    const { workspace } = this.#job;
    const files = await tree.folder(folder, (path) => NEVER_IN_A_CHART.test(path));
    const chart = await this.#reader.fromFiles(tree.nameOf(folder) || '.', files);
    const path = workspace.folder();
    for (const [name, { bytes }] of files) workspace.write(path, name, bytes);

    // As for `helm template`, a chart of that name under charts/ settles a dependency.
    const missing = chart.dependencies.filter(
      ({ name }) => !chart.subcharts.some((has) => has.name === name),
    );
    const lock = missing.length > 0 && (files.get('Chart.lock') ?? files.get('requirements.lock'));
    const locked = lock ? dependenciesIn(lock) : [];
    const packed = await settle(
      missing.map((wanted) =>
        placing(wanted.origin, () => this.#dependency(wanted, locked, tree, folder, depth)),
      ),
    );
    [...new Set(packed)].forEach(({ chart: subchart, archive }, index) => {
      chart.subcharts.push(subchart);
      workspace.write(path, `charts/dependency-${index}.tgz`, archive);
    });
    return { chart, path };
  }

  async #dependency(
    { name, repository, version }: Dependency,
    locked: Dependency[],
    tree: Tree,
    folder: string,
    depth: number,
  ): Promise<Packed> {
    if (!repository) {
      throw new Failure({
        step: 'render',
        cause: `the chart ${name} has no repository, and is not under charts/`,
      });
    }
    if (repository.startsWith('file://')) {
      if (depth >= MAX_DEPTH) {
        throw new Failure({
          step: 'render',
          cause: `the chart ${name} depends on itself, or is nested too deep`,
        });
      }
      const path = tree.resolve(await tree.real(folder), repository.slice('file://'.length));
      return this.#once([tree.nameOf(path), depth], async () =>
        this.#pack(await this.#copy(tree, path, depth + 1)),
      );
    }
    const { meets } = await import('../remote/versions.ts');
    const pin = locked.find(
      (entry) => entry.name === name && entry.repository === repository && meets(entry.version, version),
    );
    const chart = { repository, name, version: pin?.version ?? version };
    return this.#once(chart, () => this.#fetch(chart));
  }

  #once(key: object, make: () => Promise<Packed>): Promise<Packed> {
    const id = JSON.stringify(key);
    if (!this.#packed.has(id)) this.#packed.set(id, make());
    return this.#packed.get(id)!;
  }

  async #fetch(remote: RemoteChart): Promise<Packed> {
    const { fetchChart } = await import('../remote/chart.ts');
    const { archive, address, pinned } = await fetchChart(this.#job.request.access, remote);
    this.#job.unpinned ||= !pinned;
    const file: File = { name: address, bytes: archive };
    return { chart: await this.#reader.fromArchive(file), archive };
  }

  /** A folder under charts/ would be read by its parent's .helmignore, not its own. */
  async #pack({ chart, path }: Staged): Promise<Packed> {
    const home = this.#job.workspace.folder();
    await runTool('helm', ['package', path], { home }).catch((error: unknown) => {
      throw error instanceof ToolError
        ? new Failure(problemOf(error, chart, [], this.#job.workspace))
        : error;
    });
    const name = readdirSync(home).find((file) => file.endsWith('.tgz'));
    if (!name) throw new Failure(fileProblem(chart.manifest.name, 'helm could not package this chart'));
    return { chart, archive: readFileSync(join(home, name)) };
  }
}
