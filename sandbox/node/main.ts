// The simulated node, with the scheduler, storage driver and load balancer that a real cluster would have.
// Usage: node main.ts KUBECONFIG
import type { KubeObject } from '../../shared/core/types.ts';
import { Cluster } from '../../shared/kube/cluster.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { PODS, PVCS, STORAGE_CLASSES } from '../../shared/kube/resources.ts';
import { Component, NODES, SERVICES, VOLUMES } from './api.ts';
import { Controller } from './controller.ts';
import { runPod } from './kubelet.ts';
import { register, stayReady, type Node } from './machine.ts';
import { NODE_NAME, NODE_READY } from './names.ts';
import type { Pod } from './pod-status.ts';
import { schedule } from './scheduler.ts';
import { DEFAULT_CLASS, reclaimVolume, serveClaim, type Claim, type Volume } from './storage.ts';

interface Service extends KubeObject {
  spec: { type: string; loadBalancerClass?: string };
  status: { loadBalancer?: { ingress?: unknown[] } };
}

const cluster = Cluster.connect(endpointFromFiles({ kubeconfig: process.argv[2] }));
const kubelet = new Component(cluster, 'kubelet');
const scheduler = new Component(cluster, 'kube-scheduler');
const driver = new Component(cluster, 'csi-provisioner');
const cloud = new Component(cluster, 'cloud-controller-manager');

const pods = new Controller<Pod>(cluster, PODS, async (pod, ageMs) => {
  const { namespace } = pod.metadata;
  if (!pod.spec.nodeName) return schedule(scheduler, pod, (name) => claims.get({ namespace, name }));
  if (pod.spec.nodeName === NODE_NAME) return runPod(kubelet, pod, ageMs);
});

const claims: Controller<Claim> = new Controller<Claim>(cluster, PVCS, (claim) => {
  pods.revisit((pod) => !pod.spec.nodeName && pod.metadata.namespace === claim.metadata.namespace);
  return serveClaim(cluster, driver, claim);
});

// As in a cloud, a Service that names a class of load balancer is left to another controller.
const services = new Controller<Service>(cluster, SERVICES, async ({ metadata, spec, status }) => {
  if (spec.type !== 'LoadBalancer' || spec.loadBalancerClass || status.loadBalancer?.ingress?.length) return;
  const ingress = [{ hostname: `${metadata.name}.${metadata.namespace}.sandbox.invalid` }];
  await cloud.patch(SERVICES, metadata, { status: { loadBalancer: { ingress } } });
});

const volumes = new Controller<Volume>(cluster, VOLUMES, (volume) => reclaimVolume(driver, volume));
const nodes = new Controller<Node>(cluster, NODES, (node) => stayReady(kubelet, node));

await Promise.all([register(kubelet), driver.create(STORAGE_CLASSES, DEFAULT_CLASS)]);
console.log(NODE_READY);
await Promise.all([pods, claims, services, volumes, nodes].map((controller) => controller.run()));
