import type { PostBuild } from '../../config/app.ts';
import { outsideScope } from '../../config/scope.ts';
import { MASK } from '../../core/mask.ts';
import { Failure, messageOf, type Problem } from '../../core/problem.ts';
import { isTransient } from '../../kube/errors.ts';
import { CONFIG_MAPS, SECRETS } from '../../kube/resources.ts';
import type { RenderRequest } from '../types.ts';

export type Variables = Map<string, { value: string; secret: boolean }>;
interface Values {
  data: Record<string, string>;
  secret: boolean;
}
type Reference = NonNullable<PostBuild['substituteFrom']>[number];

const NONE: Values = { data: {}, secret: false };

/** The variables of an app. As in Flux, a later one wins, those written out win over all, and line breaks go. */
export async function variablesOf(request: RenderRequest, warnings: Problem[]): Promise<Variables> {
  const { substitute = {}, substituteFrom = [] } = request.app.postBuild!;
  const problems: Problem[] = [];
  const read = await Promise.all(
    substituteFrom.map((reference) => dataOf(reference, request, problems, warnings)),
  );
  if (problems.length > 0) throw new Failure(problems);
  return new Map(
    [...read, { data: substitute, secret: false }].flatMap(({ data, secret }) =>
      Object.entries(data).map(([name, written]) => {
        const value = secret && request.review ? MASK : written;
        return [name, { value: value.replaceAll('\n', ''), secret }] as const;
      }),
    ),
  );
}

async function dataOf(
  { kind, name, namespace: written, optional }: Reference,
  { app, cluster, scope, isSensitive }: RenderRequest,
  problems: Problem[],
  warnings: Problem[],
): Promise<Values> {
  const object = { group: '', kind, namespace: written ?? app.namespace, name };
  const without = (list: Problem[], cause: string, remedy?: string): Values => {
    list.push({
      step: 'render',
      object,
      cause: `postBuild.substituteFrom ${cause}`,
      ...(remedy && { remedy }),
    });
    return NONE;
  };
  const outside = outsideScope(scope, object);
  if (outside) return without(problems, `may not read it: ${outside}`);
  if (!cluster) return without(warnings, 'has no cluster to read it from, so its variables are not set');
  try {
    const found = await cluster.get(kind === 'Secret' ? SECRETS : CONFIG_MAPS, object);
    const data = (found?.data ?? {}) as Values['data'];
    if (found && kind === 'Secret') return { data: decoded(data), secret: true };
    if (found) return { data, secret: (await isSensitive?.(found)) ?? false };
    if (optional) return NONE;
    return without(
      problems,
      'names it, and it does not exist',
      'Deploy it first, in an app of dependsOn, or mark it optional.',
    );
  } catch (error) {
    if (isTransient(error)) throw error;
    return without(problems, `cannot read it: ${messageOf(error)}`);
  }
}

function decoded(data: Values['data']): Values['data'] {
  return Object.fromEntries(
    Object.entries(data).map(([name, value]) => [name, Buffer.from(value, 'base64').toString()]),
  );
}
