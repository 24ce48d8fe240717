import { setTimeout as sleep } from 'node:timers/promises';
import { readStatus } from '../../shared/ops/status/status.ts';
import { deployReport } from '../../shared/report/check/deploy.ts';
import { appLines, overviewLines } from '../../shared/report/status.ts';
import { resultLines } from '../../shared/report/text.ts';
import { testCluster } from '../support/cluster.ts';
import { configMap, object } from '../support/objects.ts';
import { errorsOf, Stage } from '../support/stage.ts';
import { defineKind } from './support.ts';

const quickly = { timeoutMs: 1500 };

async function newStage(session = {}) {
  const stage = new Stage(session);
  const apiVersion = `${stage.group}/v1`;
  await defineKind(apiVersion, 'Gadget', { status: true });
  const gadget = (size = 1, annotations = {}) => ({
    apiVersion,
    kind: 'Gadget',
    metadata: { name: 'a', annotations },
    spec: { size },
  });
  const report = (status) =>
    stage.kubectl([
      'patch',
      `gadgets.${stage.group}`,
      'a',
      '--subresource=status',
      '--type=merge',
      '-p',
      JSON.stringify({ status }),
    ]);
  return { stage, gadget, report };
}

const reasonsOf = ({ unverified = [] }) => unverified.map(({ reason }) => reason);

test.concurrent('a silent controller passes as not verified, everywhere, until it reports', async () => {
  const { stage, gadget, report } = await newStage({ target: 'unverified' });
  const titleOf = (result) => deployReport(result, { cluster: 'c', durationMs: 1 }).title;
  const first = await stage.deployAll([gadget()], quickly);
  expect(first.verdict).toBe('succeeded');
  expect(titleOf(first)).toBe('Deployed: 2 created; 1 object not verified');
  expect(resultLines(first.apps[0]).join('\n')).toMatch(
    /Gadget \S+ is not verified: no controller has reported on it\.\n.*1 object not verified/,
  );

  const skipped = await stage.deployAll();
  expect(skipped.apps[0]).toMatchObject({ outcome: 'healthy', timings: {} });
  expect(titleOf(skipped)).toBe('Nothing to change; 1 object not verified');

  const { apps } = await readStatus(testCluster(), stage.name);
  expect(appLines(apps[0]).join('\n')).toContain('is not verified');
  expect(overviewLines(apps).join('\n')).toContain('1 not verified');

  await report({ conditions: [{ type: 'Ready', status: 'True' }] });
  expect(titleOf(await stage.deployAll())).toBe('Healthy: nothing to change');
  await stage.deployed([gadget(), configMap('b')]);
  expect((await readStatus(testCluster(), stage.name)).apps[0].unverified).toEqual([]);
});

test.concurrent('a rule or an annotation says that there is no status to wait for', async () => {
  const { stage, gadget } = await newStage();
  expect(reasonsOf(await stage.deployed([gadget(1, { 'pilotboat.dev/healthy': 'true' })]))).toEqual([]);
  const health = [{ group: stage.group, kind: 'Gadget', healthy: 'true' }];
  expect(reasonsOf(await stage.deployed(stage.configured({ health }, [gadget()])))).toEqual([]);
});

test.concurrent('a status from before a change is evidence of neither success nor failure', async () => {
  const { stage, gadget, report } = await newStage();
  await stage.deployed([gadget(1)], { noWait: true });
  await report({ phase: 'Running' });
  expect(reasonsOf(await stage.deployed([gadget(2)], quickly))).toEqual([
    'its controller has not reported since it was changed',
  ]);

  await report({ phase: 'Failed' });
  expect(errorsOf(await stage.deploy())).toContain('wait: its phase is Failed');

  const waiting = Promise.withResolvers<void>();
  const onProgress = ({ step }) => step === 'wait' && waiting.resolve();
  const fixed = stage.deploy([gadget(3)], { session: { onProgress } });
  await Promise.race([waiting.promise, fixed]);
  await sleep(100);
  await report({ phase: 'Running' });
  expect((await fixed).outcome).toBe('healthy');
  expect(reasonsOf(await fixed)).toEqual([]);
});

test.concurrent('an autoscaler with no target is unhealthy, even at autoscaling/v1', async () => {
  const stage = new Stage();
  const spec = {
    maxReplicas: 2,
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'typo' },
  };
  await stage.deployed([object('autoscaling/v1', 'HorizontalPodAutoscaler', 'a', { spec })], {
    noWait: true,
  });
  const conditions = [{ type: 'AbleToScale', status: 'False', reason: 'FailedGetScale' }];
  await stage.kubectl([
    'patch',
    'hpa',
    'a',
    '--subresource=status',
    '--type=merge',
    '-p',
    JSON.stringify({ status: { conditions } }),
  ]);
  expect(errorsOf(await stage.deploy(undefined, quickly))).toContain('FailedGetScale');
});
