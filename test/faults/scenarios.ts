import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import {
  annotated,
  asHook,
  claim,
  configMap,
  deployment,
  inWave,
  job,
  namespace,
  object,
  replaceable,
  statefulSet,
  template,
} from '../support/objects.ts';
import { errorsOf, type Stage } from '../support/stage.ts';
import { assertDeployed, refused, type Trial } from './trial.ts';
import { keyOf } from './witness.ts';

/** A piece of work to interrupt. `act` must be safe to repeat, and `verify` says what must then hold. */
export interface Play {
  /** Gives false if it paused. */
  act(stage: Stage): Promise<boolean>;
  verify(): Promise<unknown>;
}

export const settings = (name, n) => configMap(name, { n: `${n}` });
export const password = (n) => object('v1', 'Secret', 'password', { data: { n: btoa(`${n}`) } });
export const web = (n) => deployment('web', { image: `example/app:${n}` });
export const frozen = (n) => replaceable(configMap('frozen', { n: `${n}` }, { immutable: true }));
const helmHook = (name, hook, more = {}) => annotated(job(name), { 'helm.sh/hook': hook, ...more });

/** A repeat is of the same revision, as when the queue delivers a job again. */
function deploying(content, options?, outcomes = ['healthy']) {
  let written = false;
  return async (stage: Stage) => {
    if (!written) stage.write(content);
    written = true;
    const { apps, problems } = await stage.deployAll(undefined, options);
    assert.deepEqual(problems, []);
    return ending(outcomes, apps);
  };
}

/** Whether the work has ended. If it has, it must have ended in one of these ways. */
function ending(outcomes: string[], results): boolean {
  if (results.some(({ outcome }) => outcome === 'pending')) return false;
  for (const result of results)
    assert(outcomes.includes(result.outcome), `it ended ${result.outcome}: ${errorsOf(result)}`);
  return true;
}

function assertSameObjects(before, after, keys: string[]) {
  for (const key of keys)
    assert.equal(after.get(key).metadata.uid, before.get(key).metadata.uid, `${key} was made anew`);
}

/** Throws if the next change to a workload that was made anew takes its two replicas away. */
async function assertStaysScaled(trial: Trial, manifests, key: string) {
  const changed = manifests.map((one) => (keyOf(one) === key ? annotated(one, { note: 'changed' }) : one));
  await trial.deployed(changed, { noWait: true });
  assert.equal((await trial.check()).get(key).spec.replicas, 2, 'the next deploy reset its replicas');
}

/** Each prepares a trial, and gives the work. */
export const SCENARIOS: Record<string, (trial: Trial) => Promise<Play>> = {
  async install(trial) {
    const wanted = [helmHook('seed', 'pre-install'), settings('a', 1), password(1), claim('data'), web(1)];
    return {
      act: deploying(wanted),
      async verify() {
        await trial.converged({ [trial.name]: wanted });
        assert.deepEqual(trial.witness.jobs, ['seed']);
      },
    };
  },

  async update(trial) {
    const version = (n) => [settings('a', n), inWave(web(n), 1), inWave(settings('b', n), 2)];
    await trial.deployed(version(1));
    const smoke = helmHook('smoke', 'post-upgrade', { 'helm.sh/hook-delete-policy': 'hook-succeeded' });
    const wanted = [...version(2), asHook(job('migrate', { ttlSecondsAfterFinished: 0 }), 'pre'), smoke];
    return {
      act: deploying(wanted),
      async verify() {
        await trial.converged({ [trial.name]: wanted });
        assert.deepEqual(trial.witness.jobs, ['migrate', 'smoke']);
      },
    };
  },

  async adoption(trial) {
    const { name } = trial;
    const create = (path, body) => trial.createAs('kubectl-client-side-apply', path, body);
    await create('/api/v1/namespaces', namespace(name));
    await create(`/api/v1/namespaces/${name}/configmaps`, configMap('a', { n: '1', dropped: 'yes' }));
    await create(`/apis/apps/v1/namespaces/${name}/deployments`, web(1));
    const before = await trial.check();
    const wanted = [settings('a', 2), web(1)];
    return {
      act: deploying(wanted, { adopt: {} }),
      async verify() {
        const after = await trial.converged({ [name]: wanted });
        assertSameObjects(before, after, ['ConfigMap/a', 'Deployment/web']);
        const { spec, metadata } = after.get('Deployment/web');
        assert.deepEqual(
          spec.template,
          before.get('Deployment/web').spec.template,
          'its pods were restarted',
        );
        assert(
          !metadata.managedFields.some(({ manager }) => manager.startsWith('kubectl')),
          'kubectl still owns fields',
        );
        const { objects } = await trial.stage.record();
        assert(
          objects.every(({ inherited }) => inherited),
          'a rollback could delete what was adopted',
        );
      },
    };
  },

  async handover(trial) {
    const [from, to] = (trial.apps = ['from', 'to'].map((end) => `${trial.name}-${end}`));
    const moving = [settings('moving', 1), claim('data')];
    const source = (apps) => ({
      'pilotboat.yaml': { apps: trial.apps.map((name) => ({ name, path: name, namespace: trial.name })) },
      ...Object.fromEntries(trial.apps.map((name) => [`${name}/app.yaml`, apps[name]])),
    });
    await trial.deployed(source({ [from]: [settings('a', 1), ...moving], [to]: [settings('b', 1)] }));
    const before = await trial.check();
    const wanted = { [from]: [settings('a', 1)], [to]: [settings('b', 1), ...moving] };
    return {
      act: deploying(source(wanted)),
      async verify() {
        assertSameObjects(before, await trial.converged(wanted), ['ConfigMap/moving']);
        const { objects } = await trial.stage.record(to);
        assert(
          objects.find(({ name }) => name === 'moving').inherited,
          'a rollback could delete what was handed over',
        );
      },
    };
  },

  async undo(trial) {
    const good = [settings('a', 1), frozen(1)];
    await trial.deployed(good);
    const bad = [settings('a', 2), frozen(2), settings('new', 2), claim('data'), refused(web(2))];
    return {
      act: deploying(bad, {}, ['failed']),
      async verify() {
        // What a dead run wrote cannot be undone by the next, but then the record must not say that it was.
        const { current } = await trial.stage.record();
        if (current === 1) assertDeployed(await trial.check(), trial.name, good);
        await trial.deployed(good);
        await trial.converged({ [trial.name]: good });
      },
    };
  },

  async prune(trial) {
    const wanted = [settings('a', 1)];
    await trial.deployed([...wanted, settings('b', 1), password(1), claim('data'), inWave(web(1), 1)]);
    return { act: deploying(wanted), verify: () => trial.converged({ [trial.name]: wanted }) };
  },

  async replace(trial) {
    const selecting = (app) =>
      replaceable(deployment('web', {}, { selector: { matchLabels: { app } }, template: template(app) }));
    const version = (n) => [
      frozen(n),
      selecting(`web-${n}`),
      replaceable(job('once', { image: `example/job:${n}` })),
    ];
    await trial.deployed(version(1));
    await trial.stage.patch('Deployment', 'web', { spec: { replicas: 2 } }, 'autoscaler', 'scale');
    return {
      act: deploying(version(2)),
      async verify() {
        const live = await trial.converged({ [trial.name]: version(2) });
        assert.equal(live.get('Deployment/web').spec.replicas, 2, 'it lost its autoscaled replicas');
        assert.deepEqual(trial.witness.jobs, ['once', 'once']);
        await assertStaysScaled(trial, version(2), 'Deployment/web');
      },
    };
  },

  async growth(trial) {
    const { stage, admin, name } = trial;
    const pods = async () => {
      const { items } = await admin.request({ path: `/api/v1/namespaces/${name}/pods` });
      return items.map(({ metadata }) => metadata.uid);
    };
    await trial.deployed([statefulSet('db', '1Gi')]);
    await stage.patch('StatefulSet', 'db', { spec: { replicas: 2 } }, 'autoscaler', 'scale');
    await eventually(async () =>
      assert.equal((await trial.check()).get('StatefulSet/db').status.readyReplicas, 2),
    );
    const before = await pods();
    const wanted = [statefulSet('db', '2Gi')];
    return {
      act: deploying(wanted),
      async verify() {
        const live = await trial.converged({ [name]: wanted });
        assert.equal(live.get('StatefulSet/db').spec.replicas, 2, 'it lost its autoscaled replicas');
        assert.deepEqual(await pods(), before, 'its pods were restarted');
        for (const n of [0, 1])
          assert.equal(live.get(`PersistentVolumeClaim/data-db-${n}`).spec.resources.requests.storage, '2Gi');
        await assertStaysScaled(trial, wanted, 'StatefulSet/db');
      },
    };
  },

  async rollback(trial) {
    const old = [settings('a', 1), settings('old', 1), frozen(1)];
    await trial.deployed([...old, claim('data', '1Gi')]);
    await trial.deployed([
      settings('a', 2),
      settings('new', 2),
      frozen(2),
      claim('data', '2Gi'),
      claim('more'),
    ]);
    return {
      act: async (stage) => ending(['healthy'], [await stage.rollback({ release: 1 })]),
      async verify() {
        await trial.converged({ [trial.name]: [...old, claim('data', '2Gi')] });
        assert.equal((await trial.stage.record()).hold?.kind, 'rollback');
      },
    };
  },

  async fallback(trial) {
    const configured = (manifests) => trial.stage.configured({ onUnhealthy: 'rollback' }, manifests);
    const good = [settings('a', 1)];
    await trial.deployed(configured(good));
    const bad = configured([settings('a', 2), job('broken', { image: 'example/crash' })]);
    return {
      act: deploying(bad, {}, ['rolled-back', 'held']),
      verify: () => trial.converged({ [trial.name]: good }),
    };
  },

  async delete(trial) {
    const farewell = helmHook('farewell', 'post-delete');
    await trial.deployed([
      settings('a', 1),
      claim('data'),
      web(1),
      helmHook('backup', 'pre-delete'),
      farewell,
    ]);
    return {
      act: async (stage) => ending(['deleted'], [await stage.delete()]),
      async verify() {
        await trial.converged({ [trial.name]: [farewell] });
        assert.deepEqual(trial.witness.jobs, ['backup', 'farewell']);
        assert.equal((await trial.stage.record()).hold?.kind, 'deleted');
      },
    };
  },
};
