import { isMap } from '../../core/json.ts';
import { Failure } from '../../core/problem.ts';
import { writeYaml } from '../../core/yaml/write.ts';
import { fileProblem } from '../../source/files.ts';
import { CHART_FILE } from '../../source/layout.ts';
import { settle, type RenderJob } from '../tools/job.ts';
import { runTool, ToolError } from '../tools/run.ts';
import type { File } from '../tools/tree.ts';
import { documentOf, type Chart } from './chart.ts';
import { problemOf, valuesFileName } from './errors.ts';
import { secretPointersIn } from './mask.ts';
import { SchemaDocuments } from './schema-documents.ts';
import { reachesOut, SCHEMA_FILE, schemasOf } from './schema.ts';
import { asWritten, type Values } from './values.ts';

/** One violation in Helm's message, with the indented lines that explain it. */
const VIOLATION = /^- at '.*(?:\n +.*)*\n?/gm;
const PLACE = /- at '(.*?)': .*/g;

/**
 * Checks the values in a run of its own where the render cannot, and gives the flags for the render. It cannot if a
 * schema refers to another document, which Helm would read from any URL or file, or if a value is secret, because
 * its mask would be checked in its place.
 */
export async function checkSchemas(
  job: RenderJob,
  chart: Chart,
  given: Values,
  values: { plain: File[]; masked: File[]; encrypted: boolean },
): Promise<string[]> {
  const schemas = schemasOf(chart);
  if (schemas.length === 0) return [];
  const written = [chart.files.get('values.yaml') ?? [], asWritten(given)].flat();
  const secret =
    values.encrypted || job.request.review ? secretPointersIn([...written, ...values.masked]) : [];
  if (secret.length === 0 && !schemas.some(reachesOut)) return [];
  await checkValues(job, chart, values.plain, secret);
  return ['--skip-schema-validation'];
}

/** Has Helm check values against a chart's schemas, on a copy without templates. `secret` are JSON pointers. */
async function checkValues(job: RenderJob, chart: Chart, values: File[], secret: string[]): Promise<void> {
  const { workspace } = job;
  const [home, copy] = [workspace.folder(), workspace.folder()];
  const documents = await writeSkeleton(job, chart, copy, '');
  const args = values.map(
    ({ bytes }, index) => `--values=${workspace.write(home, valuesFileName(index), bytes)}`,
  );
  try {
    await runTool('helm', ['template', ...args, copy], { home });
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    const unread = documents.map((one) => one.failureNamedIn(error.message)).find(Boolean);
    if (unread) throw unread;
    // A subchart's pointers start below its own key.
    const isSecret = (pointer: string): boolean => !!pointer && secret.some((one) => one.endsWith(pointer));
    let message = error.message.replace(PLACE, (line, pointer: string) =>
      isSecret(pointer) ? `- at '${pointer}': this secret value is not valid` : line,
    );
    if (job.request.review && message.match(VIOLATION)) {
      const isUnsure = branchesOn(chart, secret);
      message = message.replace(VIOLATION, (violation) =>
        isUnsure || [...violation.matchAll(PLACE)].some(([, pointer]) => isSecret(pointer!)) ? '' : violation,
      );
      if (!message.match(VIOLATION)) {
        const cause =
          "secret values are masked in a plan, so only the deploy checks them against the chart's schema";
        job.warnings.push({ ...fileProblem(chart.manifest.name, cause), step: 'render' });
        return;
      }
    }
    throw new Failure(problemOf(new ToolError(message), chart, values, workspace));
  }
}

async function writeSkeleton(
  job: RenderJob,
  chart: Chart,
  root: string,
  at: string,
): Promise<SchemaDocuments[]> {
  // With no cluster, Helm would hold `kubeVersion` against a version of its own choosing.
  const metadata = { ...(documentOf(chart.manifest).value as object), kubeVersion: undefined };
  job.workspace.write(root, at + CHART_FILE, writeYaml(metadata));
  for (const name of ['requirements.yaml', 'values.yaml']) {
    const file = chart.files.get(name);
    if (file) job.workspace.write(root, at + name, file.bytes);
  }
  const documents = new SchemaDocuments(job, chart);
  const schema = chart.files.get(SCHEMA_FILE);
  if (schema)
    job.workspace.write(
      root,
      at + SCHEMA_FILE,
      reachesOut(schema) ? await documents.localize(schema) : schema.bytes,
    );
  const inner = await settle(
    chart.subcharts.map((subchart, index) => writeSkeleton(job, subchart, root, `${at}charts/${index}/`)),
  );
  return [documents, ...inner.flat()];
}

/** Whether an `if` of a schema may read a secret value. Its mask could then cause a violation anywhere. */
function branchesOn(chart: Chart, secret: string[]): boolean {
  const keys = secret.map((pointer) => JSON.stringify(pointer.split('/').at(-1)));
  const reads = (value: unknown): boolean => {
    if (Array.isArray(value)) return value.some(reads);
    if (!isMap(value)) return false;
    const condition = JSON.stringify(value.if ?? '');
    return [...keys, '"$ref"'].some((key) => condition.includes(key)) || Object.values(value).some(reads);
  };
  return keys.length > 0 && schemasOf(chart).some((schema) => reads(documentOf(schema).value));
}
