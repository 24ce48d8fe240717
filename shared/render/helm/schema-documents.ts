import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isMap, parseJson, valueAt } from '../../core/json.ts';
import { Failure } from '../../core/problem.ts';
import { fileProblem, textOf } from '../../source/files.ts';
import { fileAt, settle, type RenderJob } from '../tools/job.ts';
import type { File } from '../tools/tree.ts';
import type { Chart } from './chart.ts';
import { pointsOutside, SCHEMA_FILE } from './schema.ts';

const MAX_DOCUMENTS = 200;

/**
 * Copies a chart's values schema, and the documents that it leads to, into the workspace. Every address in them is
 * replaced by that of its copy, so that Helm reads nothing else.
 */
export class SchemaDocuments {
  readonly #job: RenderJob;
  readonly #chart: Chart;
  readonly #folder: string;
  /** The name of each address's copy. */
  readonly #names = new Map<string, string>();
  readonly #asked = new Set<string>();
  readonly #failures = new Map<string, Failure>();

  constructor(job: RenderJob, chart: Chart) {
    this.#job = job;
    this.#chart = chart;
    this.#folder = job.workspace.folder();
  }

  /** The text to give Helm in place of the chart's schema. */
  localize(schema: File): Promise<string> {
    return this.#rewritten(schema, `file:///${SCHEMA_FILE}`);
  }

  /** Why a document that Helm's message names has no copy. One that Helm never needs is no error. */
  failureNamedIn(message: string): Failure | undefined {
    return [...this.#failures].find(([name]) => message.includes(name))?.[1];
  }

  async #rewritten(file: File, address: string): Promise<string> {
    const root = jsonOf(file);
    const idKey = `${valueAt(root, '$schema')}`.includes('draft-04') ? 'id' : '$id';
    const [defined, referred] = [new Set<string>(), new Set<string>()];
    const visit = (value: unknown, outer: string): void => {
      if (Array.isArray(value)) value.forEach((item) => visit(item, outer));
      if (!isMap(value)) return;
      let base = outer;
      const relocate = (key: string, addresses: Set<string>): string => {
        const written = value[key] as string;
        const [document, fragment] = (URL.parse(written, base)?.href ?? written).split('#');
        addresses.add(document!);
        const copy = pathToFileURL(join(this.#folder, this.#nameOf(document!))).href;
        value[key] = fragment ? `${copy}#${fragment}` : copy;
        return document!;
      };
      const id = value[idKey];
      if (typeof id === 'string' && !id.startsWith('#')) base = relocate(idKey, defined);
      for (const [key, item] of Object.entries(value)) {
        if (pointsOutside(key, item)) relocate(key, referred);
        else visit(item, base);
      }
    };
    visit(root, address);
    await settle([...referred.difference(defined)].map((other) => this.#copy(other)));
    return JSON.stringify(root);
  }

  async #copy(address: string): Promise<void> {
    if (this.#asked.has(address)) return;
    this.#asked.add(address);
    const name = this.#nameOf(address);
    try {
      // Helm takes a URN to allow anything.
      const text = /^urn:/.test(address) ? '{}' : await this.#rewritten(await this.#read(address), address);
      this.#job.workspace.write(this.#folder, name, text);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const origin = { file: this.#chart.files.get(SCHEMA_FILE)!.name, line: 1 };
      this.#failures.set(name, new Failure(error.problems.map((problem) => ({ origin, ...problem }))));
    }
  }

  /** A path is one within the chart, never on this machine. */
  async #read(address: string): Promise<File> {
    const refuse = (why: string): Failure =>
      new Failure({ step: 'render', cause: `this schema refers to ${why}` });
    if (this.#asked.size > MAX_DOCUMENTS) throw refuse(`more than ${MAX_DOCUMENTS} documents`);
    if (/^https?:/.test(address)) return fileAt(this.#job, this.#job.tree, '', address);
    const path = address.replace(/^file:\/\/\//, '');
    const file = this.#chart.files.get(path);
    if (!file) throw refuse(`${path}, which is not in the chart`);
    return file;
  }

  #nameOf(address: string): string {
    if (!this.#names.has(address)) this.#names.set(address, `${randomUUID()}.json`);
    return this.#names.get(address)!;
  }
}

function jsonOf({ name, bytes }: File): unknown {
  try {
    return parseJson(textOf(bytes, name));
  } catch {
    throw new Failure({ ...fileProblem(name, 'this schema is not JSON'), step: 'render' });
  }
}
