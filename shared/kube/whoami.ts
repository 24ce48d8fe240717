import { valueAt } from '../core/json.ts';
import type { Cluster } from './cluster.ts';
import { hasStatus } from './errors.ts';

/** The cluster's name for the user, as `kubectl auth whoami` gives it. Undefined if the cluster will not say. */
export async function whoAmI(cluster: Cluster): Promise<string | undefined> {
  const apiVersion = 'authentication.k8s.io/v1';
  const body = { apiVersion, kind: 'SelfSubjectReview' };
  const review = await cluster
    .request({ method: 'POST', path: `/apis/${apiVersion}/selfsubjectreviews`, body })
    .catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
    });
  return valueAt<string>(review, 'status', 'userInfo', 'username');
}
