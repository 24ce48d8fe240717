import { valueAt } from '../../core/json.ts';
import type { Problem } from '../../core/problem.ts';
import type { Origin } from '../../core/types.ts';
import { readLastWins } from '../../core/yaml/read.ts';
import { toolProblem, type ToolError } from '../tools/run.ts';
import type { File } from '../tools/tree.ts';
import type { Workspace } from '../tools/workspace.ts';
import { familyOf, fileCalled, type Chart } from './chart.ts';
import { INLINE } from './values.ts';

const TEMPLATE = /([^\s("]+\/templates\/[^:"\n]+)(?::(\d+)(?::\d+)?)?/;
const LOCATION_ONLY =
  /^(?:(?:parse|execution) error (?:at|in) \([^)]*\): |(?:template: )?\S+:\d+(?::\d+)?:?\s+(?:executing "[^"]*" )?)/;
/** What Helm quotes of a value, which may be a password. */
const QUOTED_VALUES = [
  /(?<=at '[^']*': )'.*'(?= does not match pattern| is not valid)/g,
  /(?<=cannot (?:unmarshal|decode) !!\w+ )`.*`/g,
  /(?<=invalid map key: |unsupported map key of type: |unknown anchor ).*/g,
];

/** The name of the nth values file in the workspace. */
export function valuesFileName(index: number): string {
  return `pilotboat-values-${index}.yaml`;
}

/** Helm's error, placed in the source. `values` are the values files that it was given, in order. */
export function problemOf(error: ToolError, chart: Chart, values: File[], workspace: Workspace): Problem {
  const message = error.message
    .slice(Math.max(0, error.message.search(/^Error: /m)))
    .replace(/^Error: |\s*Use --debug flag.*/g, '');
  const origin = originOf(message, chart, values);
  const text = QUOTED_VALUES.reduce((rest, quoted) => rest.replace(quoted, '(a value)'), message)
    .replace(LOCATION_ONLY, '')
    .replace(
      /^YAML parse error on .*?: (?:error converting YAML to JSON: )?(?:yaml: )?/,
      'what this renders is not YAML: ',
    )
    .replace(/\S*pilotboat-values-(\d+)\.yaml/g, (_, index: string) => values[Number(index)]!.name)
    .replace(new RegExp(`${RegExp.escape(workspace.root)}/\\d+`, 'g'), chart.name);
  return toolProblem('helm', text, origin);
}

function originOf(message: string, chart: Chart, values: File[]): Origin {
  const yamlLine = Number(/yaml: line (\d+)/.exec(message)?.[1] ?? 1);
  const at = (file: File, line: number): Origin => ({
    file: file.name,
    line: Math.min(line, file.bytes.toString().trimEnd().split('\n').length),
  });

  const [, path, line] = TEMPLATE.exec(message) ?? [];
  const template = path && fileCalled(chart, path);
  if (template) return at(template, line ? Number(line) : yamlLine);

  const given = values[Number(/pilotboat-values-(\d+)/.exec(message)?.[1])];
  if (given) return at(given, yamlLine);

  const subchart = [...message.matchAll(/error unpacking subchart (\S+) in/g)].at(-1)?.[1];
  const owner = familyOf(chart).find(({ name }) => name === subchart) ?? chart;
  const own = owner.files.get(/cannot load (\S+):/.exec(message)?.[1] ?? '');
  if (own) return at(own, yamlLine);

  const pointer = /^- at '(\/[^']*)'/m.exec(message)?.[1];
  const defaults = chart.files.get('values.yaml');
  const setter =
    pointer && whereSet(pointer.split('/').slice(1), [...(defaults ? [defaults] : []), ...values]);
  return setter || { file: owner.manifest.name, line: 1 };
}

/** The last of the files that sets a value. */
function whereSet(path: string[], files: File[]): Origin | undefined {
  for (const { name, bytes } of files.toReversed()) {
    const document = readLastWins(bytes.toString(), name).documents[0];
    if (valueAt(document?.value, ...path) === undefined) continue;
    return name === INLINE ? undefined : { file: name, line: document!.lineOf(path) };
  }
  return undefined;
}
