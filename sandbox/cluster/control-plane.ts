import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tool } from '../paths.ts';
import { freePort, LOOPBACK } from '../ports.ts';

/** The command lines of a control plane whose files are in one folder. */
export interface ControlPlane {
  etcd: string[];
  apiServer: string[];
  controllerManager: string[];
  /** Works once the API server has made its certificate. */
  writeKubeconfigs(): void;
  kubeconfig: string;
  etcdUrl: string;
}

const command = (program: string, flags: Record<string, string | number | boolean>): string[] => [
  tool(program),
  ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
];

export async function prepareControlPlane(dir: string): Promise<ControlPlane> {
  const [etcdPort, peerPort, apiPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const etcd = `http://${LOOPBACK}:${etcdPort}`;
  const peer = `http://${LOOPBACK}:${peerPort}`;
  const write = (name: string, text: string | Buffer): string => {
    writeFileSync(join(dir, name), text, { mode: 0o600 });
    return join(dir, name);
  };

  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = write('service-accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const users = [
    { file: 'kubeconfig', name: 'admin', token: randomUUID() },
    { file: 'controllers.kubeconfig', name: 'system:kube-controller-manager', token: randomUUID() },
  ];
  const tokens = users.map(({ name, token }) => `${token},${name},${name},system:masters\n`).join('');
  const certificate = join(dir, 'apiserver.crt');

  return {
    kubeconfig: join(dir, 'kubeconfig'),
    etcdUrl: etcd,
    writeKubeconfigs() {
      const authority = readFileSync(certificate, 'base64');
      for (const { file, token } of users) write(file, kubeconfigText(apiPort, authority, token));
    },
    etcd: command('etcd', {
      'data-dir': join(dir, 'etcd'),
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'unsafe-no-fsync': true,
      'quota-backend-bytes': 8 * 2 ** 30,
      'snapshot-count': 10_000,
      logger: 'zap',
      'log-level': 'error',
    }),
    apiServer: command('kube-apiserver', {
      'etcd-servers': etcd,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      'secure-port': apiPort,
      'cert-dir': dir,
      'token-auth-file': write('tokens.csv', tokens),
      'authorization-mode': 'RBAC',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': signingKey,
      'service-account-signing-key-file': signingKey,
      'service-cluster-ip-range': '10.96.0.0/16',
      'allow-privileged': true,
      // Webhooks and APIServices are reached through their endpoints, of which pods with no address
      // give none. Without this the server dials each Service's address, which is not on loopback.
      'enable-aggregator-routing': true,
      // An endpoint may not be a loopback address.
      'endpoint-reconciler-type': 'none',
      profiling: false,
    }),
    controllerManager: command('kube-controller-manager', {
      kubeconfig: join(dir, 'controllers.kubeconfig'),
      'root-ca-file': certificate,
      'service-account-private-key-file': signingKey,
      'secure-port': 0,
      'leader-elect': false,
      'flex-volume-plugin-dir': join(dir, 'volume-plugins'),
      'kube-api-qps': 1000,
      'kube-api-burst': 2000,
      'concurrent-namespace-syncs': 20,
      'pvclaimbinder-sync-period': '5s',
      // It loops ten times a second, and the simulated node attaches nothing.
      controllers: '*,-persistentvolume-attach-detach-controller',
    }),
  };
}

function kubeconfigText(port: number, authority: string, token: string): string {
  return `apiVersion: v1
kind: Config
current-context: sandbox
clusters:
  - name: sandbox
    cluster:
      server: https://${LOOPBACK}:${port}
      certificate-authority-data: ${authority}
contexts:
  - name: sandbox
    context:
      cluster: sandbox
      user: sandbox
users:
  - name: sandbox
    user:
      token: ${token}
`;
}
