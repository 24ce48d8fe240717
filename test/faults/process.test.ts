import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CLI, pilotboat } from '../support/cli.ts';
import { startOwnCluster } from '../support/cluster.ts';
import { asHook, claim, inWave, job } from '../support/objects.ts';
import { killOn } from './faults.ts';
import { settings, web } from './scenarios.ts';
import { Trial } from './trial.ts';

const wanted = [asHook(job('migrate'), 'pre'), claim('data'), web(1), inWave(settings('late', 1), 1)];

test.concurrent(
  "after SIGKILL the next apply waits for the dead one's lock to expire, and finishes its work",
  async () => {
    const trial = new Trial();
    trial.stage.write(wanted);
    const args = ({ kubeconfig }) => [
      'apply',
      trial.stage.dir,
      '--app',
      trial.name,
      '--kubeconfig',
      kubeconfig,
    ];
    const doomed = await trial.open(
      killOn(({ path }) => path.includes('/jobs/'), 'after'),
      { onKill: () => child.kill('SIGKILL') },
    );
    const child = spawn(process.execPath, [CLI, ...args(doomed.proxy)], { stdio: 'ignore' });
    expect(await once(child, 'exit').finally(doomed.close)).toEqual([null, 'SIGKILL']);
    const diedAt = Date.now();
    await trial.check();

    let lockedAt: number;
    const next = await trial.open(({ method, path }) => {
      if (method === 'POST' && path.includes('/leases')) lockedAt = Date.now();
      return false;
    });
    expect(await pilotboat(args(next.proxy)).finally(next.close)).toMatchObject({ status: 0 });
    expect(lockedAt - diedAt).toBeGreaterThan(10_000);
    expect(lockedAt - diedAt).toBeLessThan(30_000);
    await trial.converged({ [trial.name]: wanted });
    expect(trial.witness.jobs).toEqual(['migrate']);
  },
);

test.concurrent('a rollout outlasts a restart of the API server', async () => {
  const cluster = await startOwnCluster();
  const trial = new Trial({ kubeconfig: cluster.kubeconfig });
  let restarted: Promise<void> | undefined;
  const restart = async (exchange) => {
    if (restarted || !exchange.writes || !exchange.path.includes('/deployments/')) return false;
    await exchange.forward();
    restarted = cluster.restartApiServer();
    exchange.response.destroy();
  };
  await trial
    .run((stage) => stage.deployed(wanted), restart)
    .catch(async (error) => {
      // On a busy machine the server can be away for longer than a lock lasts. The run must then stop.
      expect(error.message).toMatch(/lost the lock/);
      await restarted;
      await trial.check();
      await trial.deployed();
    });
  expect(restarted).toBeDefined();
  await restarted;
  await trial.converged({ [trial.name]: wanted });
  expect(trial.witness.jobs).toEqual(['migrate']);
});
