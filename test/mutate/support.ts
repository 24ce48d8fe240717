import { FULL_SCOPE } from '../../shared/config/scope.ts';
import { describeProblem } from '../../shared/core/problem.ts';
import { mutate } from '../../shared/mutate/mutate.ts';
import { testCluster } from '../support/cluster.ts';

/** Runs the mutate stage alone. `body` and `mutations` are the first object's. */
export async function mutated(bodies, options = {}) {
  const given = [bodies]
    .flat()
    .map((body, index) => ({ body, origin: { file: 'app.yaml', line: index + 1 } }));
  const { manifests, problems } = await mutate(given, {
    cluster: testCluster(),
    scope: FULL_SCOPE,
    ...options,
  });
  return { ...manifests[0], manifests, problems: problems.map(describeProblem) };
}
