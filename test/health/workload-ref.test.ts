import { newApp, report, workload } from './subjects.ts';
import { kubectl } from '../support/cluster.ts';
import { defineKind } from './support.ts';

const apiVersion = 'argoproj.io/v1alpha1';
beforeAll(() => defineKind(apiVersion, 'Rollout', { status: true }));

async function newRollout(spec) {
  const app = await newApp();
  const rollout = await app.write({ apiVersion, kind: 'Rollout', metadata: { name: 'web' }, spec });
  const setStatus = (status) => {
    const patch = JSON.stringify({ status });
    return kubectl([
      '-n',
      app.app,
      'patch',
      'rollouts.argoproj.io/web',
      '--subresource=status',
      '--type=merge',
      '-p',
      patch,
    ]);
  };
  return { ...app, rollout, setStatus };
}

test.concurrent('a Rollout is not healthy until it has seen the workload that it refers to', async () => {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const { write, wait, rollout, setStatus } = await newRollout({ workloadRef });
  await write(workload('Deployment', 'web:1', { replicas: 0 }));
  await setStatus({ phase: 'Healthy', observedGeneration: '1', workloadObservedGeneration: '1' });
  const subjects = [rollout, await write(workload('Deployment', 'web:2', { replicas: 0 }))];
  expect(report(await wait(subjects, { ms: 1000 }))).toMatch(/not yet seen generation 2 of Deployment/);

  await setStatus({ workloadObservedGeneration: '2' });
  expect(report(await wait(subjects))).toBe('');
});

test.concurrent.each([
  [{ conditions: [{ type: 'Progressing', status: 'True' }] }, /has not yet seen this generation/],
  [{ observedGeneration: '1', phase: 'Paused' }, /rollouts promote web/],
  [{ observedGeneration: '1', phase: 'Degraded' }, /Deploy a fix/],
])('the report on a Rollout with the status %j', async (status, expected) => {
  const { wait, rollout, setStatus } = await newRollout({});
  await setStatus(status);
  expect(report(await wait([rollout], { ms: 1000 }))).toMatch(expected);
});
