import { valueAt } from '../../core/json.ts';
import type { RenderJob } from '../tools/job.ts';
import { runTool } from '../tools/run.ts';

const CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: convert\nversion: 1.0.0\n',
  'templates/json.yaml': 'json: {{ .Files.Get "document" | fromYaml | toJson | b64enc }}\n',
};
const IDENTITY_KEY = /^(?:apiVersion|kind|metadata):/gm;

/**
 * One document of a chart's output as JSON, by Helm's own parser, or undefined if that refuses it too. Helm
 * takes a few forms that both our parsers refuse, such as a `|` right under its key, which `toYaml | indent`
 * writes, and the user of a published chart cannot correct them.
 */
export async function jsonByHelm({ workspace }: RenderJob, document: string): Promise<string | undefined> {
  // Helm would keep only the last of two objects that ran together.
  const keys = document.match(IDENTITY_KEY) ?? [];
  if (new Set(keys).size < keys.length) return undefined;
  const chart = workspace.folder();
  for (const [path, text] of Object.entries({ ...CHART, document })) workspace.write(chart, path, text);
  const { stdout } = await runTool('helm', ['template', chart], { home: workspace.folder() });
  const json = Buffer.from(/^json: (.*)/m.exec(stdout)![1]!, 'base64').toString();
  return valueAt(JSON.parse(json), 'Error') === undefined ? json : undefined;
}
