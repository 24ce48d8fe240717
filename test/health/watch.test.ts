import { once } from 'node:events';
import net from 'node:net';
import { refOf } from '../../shared/core/ref.ts';
import { waitForHealth } from '../../shared/health/wait.ts';
import { Cluster } from '../../shared/kube/cluster.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { CONFIG_MAPS } from '../../shared/kube/resources.ts';
import { follow } from '../../shared/kube/watch.ts';
import { afterFile } from '../support/cleanup.ts';
import { startOwnCluster, testCluster, testKubeconfig } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { job } from './subjects.ts';
import { logging, newNamespace } from './support.ts';

/** A connection through a TCP relay on loopback, which can cut or mute the sockets that it has so far. */
async function throughRelay() {
  const endpoint = endpointFromFiles({ kubeconfig: testKubeconfig() });
  const { hostname, port } = new URL(endpoint.server);
  const sockets = [];
  const server = net.createServer((near) => {
    const far = net.connect(Number(port), hostname);
    for (const socket of [near, far]) sockets.push(socket.on('error', () => undefined));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  afterFile(() => (server.close(), cut()));
  const cluster = Cluster.connect({ ...endpoint, server: `https://127.0.0.1:${server.address().port}` });
  return { ...logging(cluster), cut, mute: () => sockets.forEach((socket) => socket.unpipe()) };
}

/** Keeps the names of a namespace's ConfigMaps that carry a label, as `follow` tells them. */
function mirror(cluster, namespace) {
  const stop = new AbortController();
  const seen = { names: new Set(), lists: 0 };
  const done = (async () => {
    for await (const event of follow(
      cluster,
      CONFIG_MAPS,
      { namespace, labelSelector: 'mine' },
      stop.signal,
    )) {
      if (event.type === 'listed') {
        seen.names = new Set(event.items.map(({ metadata }) => metadata.name));
        seen.lists++;
      } else seen.names[event.type === 'deleted' ? 'delete' : 'add'](event.object.metadata.name);
    }
  })();
  const has = (...names) => eventually(() => expect([...seen.names].sort()).toEqual(names));
  return { seen, has, stop: () => (stop.abort(), done) };
}

const add = (cluster, namespace, name) =>
  cluster.create(CONFIG_MAPS, {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name, labels: { mine: 'yes' } },
  });

test.concurrent.each(['cut', 'mute'])('no change is missed when the connection is %s', async (fault) => {
  const namespace = await newNamespace('watch');
  const relay = await throughRelay();
  const copy = mirror(relay.cluster, namespace);
  await eventually(() => expect(copy.seen.lists).toBe(1));
  const first = await add(testCluster(), namespace, 'a');
  await copy.has('a');

  relay[fault]();
  await testCluster().delete(CONFIG_MAPS, first.metadata, { uid: first.metadata.uid });
  await add(testCluster(), namespace, 'b');
  await copy.has('b');
  await copy.stop();
});

test.concurrent('a restart of the API server, which forgets history, is outlasted', async () => {
  const own = await startOwnCluster({ controllers: false });
  afterFile(() => own.stop());
  const cluster = testCluster(own.kubeconfig);
  const copy = mirror(cluster, 'default');
  await add(cluster, 'default', 'a');
  await copy.has('a');

  const jobs = (await cluster.discover()).find({ group: 'batch', kind: 'Job' });
  const body = {
    ...job('task:1', { ttlSecondsAfterFinished: 0 }),
    metadata: { namespace: 'default', name: 'task' },
  };
  const { metadata } = await cluster.create(jobs, body);
  await cluster.delete(jobs, metadata, { uid: metadata.uid });

  await own.restartApiServer();
  await add(cluster, 'default', 'b');
  await copy.has('a', 'b');
  expect(copy.seen.lists).toBeGreaterThan(1);
  await copy.stop();

  const subject = { ref: refOf(body), body, writtenAt: metadata.resourceVersion };
  expect(
    await waitForHealth(cluster, [subject], { app: 'any', rules: [], deadline: Date.now() + 60_000 }),
  ).toEqual({
    state: 'healthy',
    notes: [],
    unverified: [
      {
        object: subject.ref,
        reason: expect.stringMatching(/deleted itself .* before its result could be read/),
      },
    ],
  });
});
