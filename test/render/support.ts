import { localRequest } from '../../cli/source.ts';
import { loadApps } from '../../shared/config/load.ts';
import { FULL_SCOPE } from '../../shared/config/scope.ts';
import { describeProblem, Failure } from '../../shared/core/problem.ts';
import { renderApp } from '../../shared/render/render.ts';
import { memorySource } from '../../shared/source/memory.ts';

export const SEED = 20270102;

export const configMap = (name, rest = '') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;

/** A source from contents by path. `{ link }` is a link, and `{ submodule: true }` a submodule. */
export function sourceOf(files) {
  return memorySource(
    Object.entries(files).map(([path, content]) => ({
      path,
      type: content.submodule ? 'submodule' : typeof content.link === 'string' ? 'link' : 'file',
      bytes: Buffer.from(content.submodule ? '' : typeof content.link === 'string' ? content.link : content),
    })),
  );
}

/** Renders the first app of a source, or of files. */
export async function render(from, { path = '', access = {}, ...rest } = {}) {
  const source = from.list ? from : sourceOf(from);
  const { apps } = await loadApps({ source, path, defaultApp: 'shop' });
  const request = { source, app: apps[0], scope: FULL_SCOPE, ...rest };
  return { ...request, ...(await renderApp({ ...request, access: { hosts: [], cacheDir: '', ...access } })) };
}

export async function renderLocal(path) {
  const request = await localRequest(path, {});
  return render(request.source, { path: request.path });
}

export const namesIn = ({ manifests }) => manifests.map(({ body }) => body.metadata.name);

/** The problems that work fails with, as they are shown. */
export async function refusal(work) {
  try {
    await (typeof work === 'function' ? work() : work);
  } catch (error) {
    if (error instanceof Failure) return error.problems.map(describeProblem);
    throw error;
  }
  throw new Error('it was not refused');
}
