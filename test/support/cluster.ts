import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { startCluster, type ClusterOptions, type LocalCluster } from '../../sandbox/cluster/start.ts';
import { tool } from '../../sandbox/paths.ts';
import { Cluster } from '../../shared/kube/cluster.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import { afterFile } from './cleanup.ts';
import { folder } from './files.ts';
import { output } from './run.ts';

const connections = new Map<string, Cluster>();

afterFile(() => connections.forEach((cluster) => cluster.close()));

/** The path of the kubeconfig of the cluster that all test files share. */
export function testKubeconfig(): string {
  return process.env.TEST_KUBECONFIG;
}

/** An administrator's connection, which has not yet discovered the cluster's kinds. */
export function testCluster(kubeconfig = testKubeconfig()): Cluster {
  if (!connections.has(kubeconfig))
    connections.set(kubeconfig, Cluster.connect(endpointFromFiles({ kubeconfig })));
  return connections.get(kubeconfig).anew();
}

/** A name that no other test uses, valid for a namespace, an app or a part of an API group. */
export function uniqueName(prefix: string): string {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

export function kubectl(
  args: string[],
  { input, kubeconfig = testKubeconfig() }: { input?: string; kubeconfig?: string } = {},
): Promise<string> {
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: join(process.env.TEST_TMPDIR ?? folder(), 'kubectl') };
  return output(tool('kubectl'), args, { input, env });
}

/** A cluster for a test that would harm the shared one. It stops with the test file, if not before. */
export async function startOwnCluster(options?: ClusterOptions): Promise<LocalCluster> {
  const cluster = await startCluster(folder(), options);
  afterFile(cluster.stop);
  return cluster;
}
