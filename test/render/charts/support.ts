import { execFileSync } from 'node:child_process';
import { FULL_SCOPE } from '../../../shared/config/scope.ts';
import { Failure } from '../../../shared/core/problem.ts';
import { readDocuments } from '../../../shared/core/yaml/read.ts';
import { renderHelm } from '../../../shared/render/helm/index.ts';
import { renderKustomize } from '../../../shared/render/kustomize/index.ts';
import { openLocal } from '../../../shared/source/local.ts';
import { folder, writeFiles } from '../../support/files.ts';

/** A folder as a repository of its own. */
export function sourceAt(dir) {
  writeFiles(dir, { '.git/HEAD': '' });
  return openLocal(dir).source;
}

/** A request to render `app/` of a folder, or of these files. */
export function requestFor(files, { app = {}, access = {}, ...request } = {}) {
  return {
    source: sourceAt(typeof files === 'string' ? files : folder(files)),
    app: { name: 'shop', namespace: 'shop', path: 'app', ...app },
    otherPaths: [],
    access: { hosts: [], cacheDir: folder(), ...access },
    scope: FULL_SCOPE,
    ...request,
  };
}

export const helm = (files, options?) => renderHelm(requestFor(files, options));
export const kustomize = (files, options?) => renderKustomize(requestFor(files, options));

/** The problems of a render that must fail. */
export async function problemsOf(rendering) {
  const error = await rendering.then(
    () => new Error('it rendered'),
    (thrown) => thrown,
  );
  if (!(error instanceof Failure)) throw error;
  return error.problems;
}

export function named({ manifests }, name) {
  const found = manifests.find(({ body }) => body.metadata.name === name);
  if (!found) throw new Error(`no ${name} among ${manifests.map(({ body }) => body.metadata.name)}`);
  return found;
}

const sorted = (objects) =>
  objects.toSorted((a, b) => `${a.kind}/${a.metadata.name}`.localeCompare(`${b.kind}/${b.metadata.name}`));

export const bodiesOf = ({ manifests }) => sorted(manifests.map(({ body }) => body));

/** The objects that the tool itself prints. */
export function printedBy(tool, args, cwd) {
  const text = execFileSync(tool, args, { cwd, encoding: 'utf8', stdio: 'pipe', env: toolEnvironment() });
  return sorted(readDocuments(text, tool).documents.map(({ value }) => value));
}

export const toolEnvironment = (more = {}) => ({ PATH: process.env.PATH, HOME: folder(), ...more });

export function configMap(name, data = {}) {
  const lines = Object.entries(data).map(([key, value]) => `  ${key}: ${value}\n`);
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${lines.length ? 'data:\n' : ''}${lines.join('')}`;
}

/** The files of a chart at a path. `more` goes at the end of its Chart.yaml. */
export function chart(path, files, { name = path.split('/').at(-1), version = '1.0.0', more = '' } = {}) {
  const all = { 'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\n${more}`, ...files };
  return Object.fromEntries(Object.entries(all).map(([file, text]) => [`${path}/${file}`, text]));
}

/** A chart's archive. */
export function packaged(name, version, files) {
  return execFileSync('tar', ['czf', '-', name], { cwd: folder(chart(name, files, { version })) });
}
