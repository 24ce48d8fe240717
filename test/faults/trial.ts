import assert from 'node:assert/strict';
import type { KubeObject } from '../../shared/core/types.ts';
import { Cluster } from '../../shared/kube/cluster.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { CONFIG_MAPS, LEASES, SECRETS } from '../../shared/kube/resources.ts';
import { readRecord } from '../../shared/store/record-file.ts';
import { unfinishedOf } from '../../shared/store/transitions.ts';
import { kubectl, testCluster, testKubeconfig } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { object } from '../support/objects.ts';
import { startProxy, type Exchange, type Proxy } from '../support/proxy.ts';
import { Stage } from '../support/stage.ts';
import { keyOf, Witness } from './witness.ts';

const SYSTEM = 'pilotboat-system';
const REFUSE = 'faults.test.pilotboat.dev/refuse';

/** Deals with a request, or gives false to have it passed on. `kill` ends the run that sent it. */
export type Fault = (
  exchange: Exchange,
  run: { proxy: Proxy; admin: Cluster; kill(): void },
) => Promise<boolean | void> | boolean | void;

/** What `Trial.run` gives for a run that was killed. */
export const KILLED = Symbol('killed');

/** One test's apps, deployed through a proxy whose witness sees every write. */
export class Trial {
  readonly stage: Stage;
  readonly name: string;
  readonly admin: Cluster;
  readonly witness: Witness;
  /** The apps whose records count. */
  apps: string[];
  readonly #kubeconfig: string;
  readonly #target: string | undefined;

  /** With `pushing` it deploys as a target's function does, and otherwise as the CLI does. */
  constructor({ pushing = false, kubeconfig = testKubeconfig() } = {}) {
    this.stage = new Stage({}, kubeconfig);
    this.name = this.stage.name;
    this.admin = testCluster(kubeconfig);
    this.witness = new Witness(this.admin, this.name);
    this.apps = [this.name];
    this.#kubeconfig = kubeconfig;
    this.#target = pushing ? this.name : undefined;
  }

  /** A proxy for one run. Once that is killed nothing more of it is passed on. */
  async open(fault?: Fault, { http1 = false, onKill = () => {} } = {}) {
    const proxy = await startProxy(this.#kubeconfig, { http1 });
    const underWay: Promise<unknown>[] = [];
    let killed = false;
    const kill = () => {
      killed = true;
      onKill();
      proxy.dropConnections();
    };
    proxy.intercept = async (raw) => {
      const forward = () => {
        if (killed) throw new Error('its sender is dead');
        if (!raw.writes) return raw.forward();
        const answer = this.witness.forward(raw);
        underWay.push(answer);
        return answer;
      };
      if (!fault || (await fault({ ...raw, forward }, { proxy, admin: this.admin, kill })) === false)
        raw.relay(await forward());
    };
    const close = async () => {
      killed = true;
      await Promise.allSettled(underWay);
      proxy.close();
    };
    return { proxy, close };
  }

  /** Calls the engine on a connection of its own. A killed run's Leases are removed, in place of a wait. */
  async run<T>(act: (stage: Stage) => Promise<T>, fault?: Fault, { http1 = false } = {}) {
    let killed = false;
    const { proxy, close } = await this.open(fault, { http1, onKill: () => void (killed = true) });
    const { server, credentials } = endpointFromFiles(proxy);
    // A dead process does not spend its retries either.
    const cluster = Cluster.connect({
      server,
      credentials: (expired) => (killed ? Promise.reject(new Error('killed')) : credentials(expired)),
    });
    this.stage.session = { target: this.#target, cluster, system: cluster };
    try {
      const result = await act(this.stage);
      return killed ? KILLED : result;
    } catch (error) {
      if (!killed) throw error;
      return KILLED;
    } finally {
      await close();
      cluster.close();
      if (killed) await this.unlock();
    }
  }

  async unlock() {
    for (const app of this.apps)
      await this.remove(`/apis/coordination.k8s.io/v1/namespaces/${SYSTEM}/leases/${app}`);
  }

  async remove(path: string) {
    await this.admin.request({ method: 'DELETE', path }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }

  deployed(content?, options?) {
    return this.run((stage) => stage.deployed(content, options));
  }

  /** Creates an object as another tool would. */
  createAs(fieldManager: string, path: string, body) {
    return this.admin.request({ method: 'POST', path, query: { fieldManager }, body });
  }

  /** The invariants. It gives the live objects by key. */
  check() {
    return this.witness.check(this.apps);
  }

  /** Throws unless the cluster holds just these manifests of each app, and no app owes or holds anything. */
  async converged(wanted: Record<string, KubeObject[]>) {
    const live = await this.check();
    for (const [app, manifests] of Object.entries(wanted)) assertDeployed(live, app, manifests);
    this.witness.assertOnly(live, Object.values(wanted).flat().map(keyOf));
    await Promise.all(this.apps.map((app) => this.#assertAtRest(app)));
    return live;
  }

  async #assertAtRest(app: string) {
    const record = await readRecord(this.admin, app);
    assert.equal(unfinishedOf(record), undefined, `${app} has an unfinished rollout`);
    assert.notEqual(record.attempt?.outcome, 'pending', `${app} has an unfinished attempt`);
    const labelSelector = `pilotboat.dev/release-of=${app}`;
    const { items } = await this.admin.list(SECRETS, {
      namespace: SYSTEM,
      labelSelector,
      metadataOnly: true,
    });
    assert.deepEqual(
      items.map(({ metadata }) => metadata.name).sort(),
      record.releases.map(({ number }) => `release.${app}.${number}.0`).sort(),
      'the releases that are stored are not those in the history',
    );
    await eventually(
      async () =>
        assert(!(await this.admin.get(LEASES, { namespace: SYSTEM, name: app })), `${app} is locked`),
      5000,
    );
  }
}

const isHook = ({ metadata }) => Object.keys(metadata.annotations ?? {}).some((key) => key.endsWith('/hook'));

/** Throws unless each manifest but the hooks is live, as written, and is the app's. */
export function assertDeployed(live, app: string, manifests): void {
  for (const manifest of manifests.filter((one) => !isHook(one))) {
    const key = keyOf(manifest);
    const found = live.get(key);
    assert(found && !found.metadata.deletionTimestamp, `${key} is missing`);
    assert.equal(
      found.metadata.annotations?.['pilotboat.dev/owner']?.split(':')[0],
      app,
      `${key} is not of ${app}`,
    );
    const { data, spec = {} } = JSON.parse(JSON.stringify(manifest));
    assert.deepEqual(
      found.data,
      data,
      `${key} holds ${JSON.stringify(found.data)}, not ${JSON.stringify(data)}`,
    );
    assert.partialDeepStrictEqual(found.spec ?? {}, spec);
  }
}

/** The real server rejects a write of this manifest, though not its dry run. It needs `installRefusal`. */
export const refused = (manifest) => ({
  ...manifest,
  metadata: { ...manifest.metadata, labels: { [REFUSE]: 'yes' } },
});

export async function installRefusal() {
  const name = 'faults-refuse';
  const admission = (kind, spec) => object('admissionregistration.k8s.io/v1', kind, name, { spec });
  const resourceRules = [
    { apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: ['*'] },
  ];
  const items = [
    admission('ValidatingAdmissionPolicy', {
      matchConstraints: { objectSelector: { matchLabels: { [REFUSE]: 'yes' } }, resourceRules },
      validations: [{ expression: 'request.dryRun', message: 'not today' }],
    }),
    admission('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }),
  ];
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await kubectl(['apply', '--server-side', '-f', '-'], { input });
  const probe = refused({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { generateName: name, namespace: 'default' },
  });
  await eventually(() => assert.rejects(testCluster().create(CONFIG_MAPS, probe), /not today/));
}
