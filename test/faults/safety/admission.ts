// A mutating webhook on loopback that pins a Deployment's image, in the namespaces where it is switched on.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { testCluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { deployment, object } from '../../support/objects.ts';
import { selfSigned } from '../../support/proxy.ts';

const NAME = uniqueName('faults');
const LABELS = { 'faults.test.pilotboat.dev/mutate': NAME };
const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
const PATCH = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'example/pinned' }];

/** The namespaces in which it mutates. A change takes effect at once, which one to its configuration would not. */
export const mutating = new Set<string>();

export const mutable = (manifest) => ({ ...manifest, metadata: { ...manifest.metadata, labels: LABELS } });

/** Gives a function that removes it. */
export async function installWebhook(): Promise<() => Promise<void>> {
  const { key, cert } = await selfSigned();
  let called = false;
  const server = createServer({ key, cert }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    called = true;
    // The Deployment controller's own updates are left alone, so that only a step of the sequence changes an image.
    const mutates = mutating.has(request.namespace) && !request.userInfo.username.startsWith('system:');
    const patch = mutates && { patchType: 'JSONPatch', patch: btoa(JSON.stringify(PATCH)) };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(
      JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: true, ...patch } }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const admin = testCluster();
  const webhook = {
    name: 'pin.faults.test.pilotboat.dev',
    sideEffects: 'None',
    timeoutSeconds: 30,
    admissionReviewVersions: ['v1'],
    objectSelector: { matchLabels: LABELS },
    clientConfig: { url: `https://127.0.0.1:${server.address().port}/`, caBundle: cert.toString('base64') },
    rules: [
      {
        apiGroups: ['apps'],
        apiVersions: ['v1'],
        resources: ['deployments'],
        operations: ['CREATE', 'UPDATE'],
      },
    ],
  };
  const body = object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', NAME, {
    webhooks: [webhook],
  });
  await admin.request({ method: 'POST', path: WEBHOOKS, body });
  await eventually(async () => {
    const path = '/apis/apps/v1/namespaces/default/deployments';
    await admin.request({ method: 'POST', path, query: { dryRun: 'All' }, body: mutable(deployment(NAME)) });
    assert(called, 'the webhook is not in force yet');
  });
  return async () => {
    await admin.request({ method: 'DELETE', path: `${WEBHOOKS}/${NAME}` });
    server.close().closeAllConnections();
  };
}
