import { annotated, asHook, claim, configMap, deployment, job, object } from '../support/objects.ts';
import { Stage } from '../support/stage.ts';

const helmHook = (manifest, hook, more = {}) => annotated(manifest, { 'helm.sh/hook': hook, ...more });

function needingCerts() {
  const web = deployment('web');
  web.spec.template.spec.volumes = [{ name: 'certs', persistentVolumeClaim: { claimName: 'certs' } }];
  return web;
}

test("Helm's post hooks start before the pods are ready, and others wait for them", async () => {
  const [helm, ours] = [new Stage(), new Stage()];
  const [early, late] = await Promise.all([
    helm.deploy([needingCerts(), helmHook(claim('certs'), 'post-install')]),
    ours.deploy([needingCerts(), asHook(claim('certs'), 'post')], { timeoutMs: 2000 }),
  ]);
  expect([early.outcome, late.outcome]).toEqual(['healthy', 'unhealthy']);
  expect(await ours.get('PersistentVolumeClaim', 'certs')).toBeUndefined();
});

test('a hook that does no work keeps its UID until it changes', async () => {
  const stage = new Stage();
  const hooks = (version) =>
    [object('v1', 'ServiceAccount', 'same'), configMap('edited', { version }), job('work')].map((one) =>
      helmHook(one, 'pre-install,pre-upgrade'),
    );
  const brief = helmHook(configMap('brief'), 'pre-install,pre-upgrade', {
    'helm.sh/hook-delete-policy': 'hook-succeeded',
  });
  const uids = async (version) => {
    await stage.deployed([configMap('app', { version }), brief, ...hooks(version)]);
    return Promise.all([
      stage.uid('ServiceAccount', 'same'),
      stage.uid('ConfigMap', 'edited'),
      stage.uid('Job', 'work'),
    ]);
  };
  const [before, after] = [await uids('1'), await uids('2')];
  expect(after.map((uid, index) => uid === before[index])).toEqual([true, false, false]);
  expect(await stage.get('ConfigMap', 'brief')).toBeUndefined();
});
