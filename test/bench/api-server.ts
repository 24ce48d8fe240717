import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startCluster } from '../../sandbox/cluster/start.ts';
import { Daemon } from '../../sandbox/daemon.ts';
import { freePort, LOOPBACK } from '../../sandbox/ports.ts';
import { Cluster } from '../../shared/kube/cluster.ts';
import { endpointFromFiles } from '../../shared/kube/kubeconfig.ts';
import type { RunOptions, Sample, Workspace } from './workspace.ts';

export interface ApiServer {
  /** With no added delay. */
  cluster: Cluster;
  /** Runs a process against it, and counts the requests. */
  measure(command: string[], options?: RunOptions): Promise<Sample>;
  /** The same, for set-up. */
  run(command: string[]): Promise<unknown>;
}

/** Runs `work` on a new API server without controllers, which processes reach with this round trip added. */
export function withApiServer<T>(
  workspace: Workspace,
  roundTripMs: number,
  work: (server: ApiServer) => Promise<T>,
): Promise<T> {
  const start = () => startCluster(workspace.folder(), { controllers: false });
  return workspace.using(start, async ({ kubeconfig: direct }) => {
    const cluster = Cluster.connect(endpointFromFiles({ kubeconfig: direct }));
    const through = (kubeconfig: string): Promise<T> =>
      work({
        cluster,
        run: (command) => workspace.run(command, { kubeconfig }),
        async measure(command, options) {
          const before = await requestsSoFar(cluster);
          const sample = await workspace.run(command, { ...options, kubeconfig });
          // A request is counted when it ends, so the first reading is among them.
          return { ...sample, requests: (await requestsSoFar(cluster)) - before - 1 };
        },
      });
    try {
      return await (roundTripMs > 0 ? withDelay(workspace, direct, roundTripMs, through) : through(direct));
    } finally {
      cluster.close();
    }
  });
}

/** By user, since `apiserver_request_total` also counts what the server asks of itself, as for each Service. */
async function requestsSoFar(cluster: Cluster): Promise<number> {
  const request = {
    path: '/metrics',
    headers: { accept: 'text/plain' },
    signal: AbortSignal.timeout(60_000),
  };
  const metrics = await text((await cluster.stream(request)).body);
  const [, value] = /^authenticated_user_requests\{username="admin"\} (\S+)$/m.exec(metrics) ?? [];
  if (!value) throw new Error("the API server's metrics have no authenticated_user_requests for admin");
  return Number(value);
}

async function withDelay<T>(
  workspace: Workspace,
  kubeconfig: string,
  roundTripMs: number,
  work: (kubeconfig: string) => Promise<T>,
): Promise<T> {
  const direct = readFileSync(kubeconfig, 'utf8');
  const upstream = new URL(/server: (\S+)/.exec(direct)![1]!);
  const port = await freePort();
  const dir = workspace.folder({ kubeconfig: direct.replace(upstream.host, `${LOOPBACK}:${port}`) });
  const script = join(import.meta.dirname, 'delay-proxy.ts');
  const log = join(dir, 'proxy.log');
  return workspace.using(
    async () => new Daemon([process.execPath, script, `${port}`, upstream.port, `${roundTripMs}`], log),
    async (proxy) => {
      await proxy.until(() => readFileSync(log, 'utf8').includes('listening'));
      return work(join(dir, 'kubeconfig'));
    },
  );
}
