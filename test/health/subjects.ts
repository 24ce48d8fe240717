import { APP_LABEL } from '../../shared/core/names.ts';
import { describeProblem } from '../../shared/core/problem.ts';
import { refOf } from '../../shared/core/ref.ts';
import { waitForHealth } from '../../shared/health/wait.ts';
import { testCluster } from '../support/cluster.ts';
import { newNamespace, put } from './support.ts';

/** An app in a namespace of the same name, whose objects are written without the engine. */
export async function newApp() {
  const app = await newNamespace('health');
  return {
    app,
    async write(object) {
      const body = {
        ...object,
        metadata: { namespace: app, labels: { [APP_LABEL]: app }, ...object.metadata },
      };
      const live = await put(body);
      return { ref: refOf(live), body, writtenAt: live.metadata.resourceVersion, live };
    },
    wait: (subjects, { cluster = testCluster(), ms = 90_000, ...options } = {}) =>
      waitForHealth(cluster, subjects, { app, rules: [], deadline: Date.now() + ms, ...options }),
  };
}

export const podSpec = (image, more) => ({ containers: [{ name: 'main', image }], ...more });

export function workload(kind, image, spec = {}, annotations = {}) {
  const labels = { run: 'web' };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name: 'web' },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels, annotations }, spec: podSpec(image) },
      ...spec,
    },
  };
}

export function job(image, spec = {}) {
  const template = { spec: podSpec(image, { restartPolicy: 'Never' }) };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'task' },
    spec: { backoffLimit: 0, template, ...spec },
  };
}

/** All that a result says of its problems. */
export const report = ({ problems = [] }) =>
  problems.flatMap((problem) => [describeProblem(problem), ...(problem.details ?? [])]).join('\n');
