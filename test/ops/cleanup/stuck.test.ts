import { createServer } from 'node:net';
import { withinScope } from '../../../shared/ops/cleanup/view.ts';
import { uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  account,
  crd,
  held,
  keptIn,
  namespace,
  object,
  ownedBy,
  ownWorld,
  podSpec,
  stuckIn,
  textOf,
  widget,
} from './world.ts';

const world = ownWorld();
const gone = (body) => eventually(async () => expect(await world.get(body)).toBeUndefined());

describe('what holds a deletion', () => {
  let ns;
  beforeEach(() => world.make(namespace((ns = uniqueName('app'))), account(ns, 'default')));

  /** Sweeps with the widest settings until the chains say this. */
  const explained = (...patterns) =>
    eventually(async () => {
      const result = await world.sweep({ all: true, finalizers: ['example.com/release-me'] });
      for (const pattern of patterns) expect(textOf(result)).toMatch(new RegExp(pattern));
      return result;
    });
  const seenBy = (result) =>
    JSON.stringify(withinScope(result, { name: 't', scope: { namespaces: [ns], clusterScoped: false } }));

  test("a deleted CRD loses its instance's finalizer, and never its own", async () => {
    const definition = await world.make(crd('doomed.example.com'));
    const instance = await world.make(widget('doomed.example.com', ns, 'a'));
    await world.record(ns, [definition, instance]);
    await world.remove(definition);
    await eventually(async () =>
      expect((await world.get(instance)).metadata.deletionTimestamp).toBeDefined(),
    );
    expect(textOf(await world.sweep())).toMatch(
      /^CustomResourceDefinition widgets.doomed.*\n {2}held by Widget .*\/a, an instance.*\n {4}held by the finalizer example.com\/tidy, whose controller is gone/m,
    );
    const result = await world.sweep();
    expect(result.released).toMatchObject([{ object: { kind: 'Widget' } }]);
    expect(stuckIn(result, definition)).toBeUndefined();
    await gone(definition);
  });

  test("a finished Job's pod is named as what holds a PVC, whose protection stays", async () => {
    const claim = await world.make(
      object('v1', 'PersistentVolumeClaim', ns, 'data', {
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      }),
    );
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const template = { spec: podSpec(undefined, { restartPolicy: 'Never', volumes }) };
    const job = await world.make(object('batch/v1', 'Job', ns, 'once', { spec: { template } }));
    await eventually(async () => expect((await world.get(job)).status.succeeded).toBe(1));
    const volume = object('v1', 'PersistentVolume', undefined, (await world.get(claim)).spec.volumeName);
    await world.remove(claim);
    await world.remove(volume);
    await explained(
      `PersistentVolume .*\n  held by PersistentVolumeClaim ${ns}/data.*\n    held by Pod ${ns}/once-\\w+, which has finished.*\n.*kubectl delete pod/once-`,
    );
    await world.sweep({ all: true, finalizers: ['*'] });
    expect((await world.get(claim)).metadata.finalizers).toEqual(['kubernetes.io/pvc-protection']);
  });

  test('a Namespace leads to a foreground deletion, its dependent, and that finalizer', async () => {
    const owner = await world.make(held(ns, 'owner', []));
    await world.make(held(ns, 'dependent', ['longhorn.io/volume'], ownedBy(owner)));
    await world.remove(owner, 'Foreground');
    await explained(
      `ConfigMap ${ns}/owner.*\n  held by ConfigMap ${ns}/dependent, a dependent.*\n    held by the finalizer longhorn.io/volume`,
    );
    await world.remove(namespace(ns));
    await explained(
      `Namespace ${ns}.*\n  held by ConfigMap ${ns}/dependent, still in it\n    held by the finalizer`,
    );
  });

  test('a pod on a dead node names the node, and is not forced', async () => {
    await world.make(object('v1', 'Node', undefined, 'unplugged'));
    const spec = podSpec(undefined, { nodeName: 'unplugged', terminationGracePeriodSeconds: 1 });
    const pod = await world.stick(object('v1', 'Pod', ns, 'a', { spec }));
    await explained(`Pod ${ns}/a.*\n  held by Node unplugged, which is not ready`);
    expect(seenBy(await explained('--force'))).not.toContain('unplugged');
    expect(await world.get(pod)).toBeDefined();
  });

  describe('an admission webhook with no backend', () => {
    const configuration = (operations, clientConfig) =>
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', undefined, `guard-${ns}`, {
        webhooks: [
          {
            name: 'guard.example.com',
            clientConfig,
            admissionReviewVersions: ['v1'],
            sideEffects: 'None',
            namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns } },
            objectSelector: { matchExpressions: [{ key: 'exempt', operator: 'DoesNotExist' }] },
            rules: [{ operations, apiGroups: [''], apiVersions: ['*'], resources: ['configmaps'] }],
          },
        ],
      });
    const service = { service: { namespace: 'default', name: 'guard' } };

    test('keeps the finalizers that it intercepts, and is hidden from a target', async () => {
      const live = await world.stick(held(ns, 'a'));
      const exempt = await world.stick(held(ns, 'b', undefined, { labels: { exempt: 'yes' } }));
      await world.make(configuration(['UPDATE'], service));
      const result = await explained('guard.example.com .*Service default/guard does not exist');
      expect(keptIn(result, live)).toEqual(['webhook-down']);
      expect(keptIn(result, exempt)).toEqual(['first-sighting']);
      expect(seenBy(result)).toContain('an admission webhook with no backend');
      expect(seenBy(result)).not.toContain('guard');
    });

    test('at a URL is found when it stops a deletion', async () => {
      const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
      await new Promise((resolve) => server.once('listening', resolve));
      try {
        const owner = await world.make(held(ns, 'owner', [], { labels: { exempt: 'yes' } }));
        const dependent = await world.make(held(ns, 'dependent', [], ownedBy(owner)));
        const url = `https://127.0.0.1:${server.address().port}/`;
        const webhook = await world.make(configuration(['DELETE', 'UPDATE'], { url }));
        await eventually(() => expect(world.patch(dependent, {})).rejects.toThrow('failed calling'));
        await world.remove(owner, 'Foreground');
        await explained(`${ns}/owner.*\n  held by the webhook guard.example.com .* must admit the delete`);
        await world.remove(webhook);
      } finally {
        server.close();
      }
    });
  });

  test('a Namespace names an APIService that is down, and is not finalized by force', async () => {
    const service = object('v1', 'Service', 'default', 'metrics', { spec: { ports: [{ port: 443 }] } });
    const apiService = await world.make(
      service,
      object('apiregistration.k8s.io/v1', 'APIService', undefined, 'v1.dead.example.com', {
        spec: {
          group: 'dead.example.com',
          version: 'v1',
          groupPriorityMinimum: 100,
          versionPriority: 100,
          insecureSkipTLSVerify: true,
          service: { namespace: 'default', name: 'metrics' },
        },
      }),
    );
    await eventually(async () => expect((await world.cluster.discover(true)).failed).toHaveLength(1));
    await world.remove(namespace(ns));
    const cause = `Namespace ${ns}.*\n  held by APIService v1.dead.example.com.*\n.*kubectl delete apiservice`;
    await explained(cause);
    const result = await explained(cause);
    expect(result.gaps).toMatchObject([{ what: 'dead.example.com/v1', cause: { kind: 'api-service' } }]);
    expect(seenBy(result)).not.toContain('metrics');
    expect((await world.get(namespace(ns))).spec.finalizers).toEqual(['kubernetes']);
    await world.remove(apiService);
  });

  test('a kind whose conversion webhook has no backend is reported, and named by its Namespace', async () => {
    const definition = await world.make(crd('convert.example.com', 'Widget', ['v1', 'v2']));
    await world.make(widget('convert.example.com', ns, 'a', []));
    const clientConfig = { service: { namespace: 'default', name: 'converter' } };
    const conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
    await world.patch(definition, { spec: { conversion } });
    await eventually(async () =>
      expect((await world.sweep({}, { dryRun: true })).gaps).toMatchObject([
        { what: 'widgets.convert.example.com', cause: { kind: 'conversion-webhook' } },
      ]),
    );
    await world.remove(namespace(ns));
    await explained(`Namespace ${ns}.*\n  held by the conversion webhook .*default/converter does not exist`);
  });
});
