import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../core/problem.ts';
import { nameOf } from '../../core/ref.ts';
import { apiVersionOf } from '../../kube/discovery.ts';
import { groupList, resourceList, type Capabilities } from './capabilities.ts';
import type { Lookup } from './lookups.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
const API_PATH = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/(.+))?$/;

export interface Proxy {
  /** Its path is a random key: Helm sends no token to a server without TLS. Keep it off command lines. */
  url: string;
  /** The first lookup that failed or was refused. */
  failure?: { lookup: string; error: unknown };
  close(): void;
}

interface Reply {
  status: number;
  body: object;
  type?: string;
}

/** Stands in for the API server, for one run of Helm. It serves discovery and lookups, and passes on nothing else. */
export async function startProxy(
  capabilities: Capabilities,
  answer: (lookup: Lookup) => Promise<object | undefined>,
  onDiscovery?: () => void,
): Promise<Proxy> {
  const key = Buffer.from(`/${randomBytes(24).toString('hex')}/`);
  const served = Map.groupBy(capabilities.resources, apiVersionOf);

  async function reply({ method, url = '' }: IncomingMessage): Promise<Reply> {
    const shown = Buffer.from(url).subarray(0, key.length);
    if (shown.length !== key.length || !timingSafeEqual(shown, key)) return status(401, 'Unauthorized');
    if (method !== 'GET') return status(405, 'MethodNotAllowed');
    const path = url.slice(key.length - 1).split('?')[0]!;
    if (path === '/version') return { status: 200, body: capabilities.version };
    if (path === '/api' || path === '/apis') {
      onDiscovery?.();
      return { status: 200, body: groupList(capabilities, path === '/api'), type: AGGREGATED };
    }

    const [, core, grouped, rest] = API_PATH.exec(path) ?? [];
    const apiVersion = core ?? grouped ?? '';
    const resources = served.get(apiVersion);
    let asked = apiVersion;
    try {
      if (capabilities.unavailable.includes(apiVersion)) throw new Error('its API server does not answer');
      if (!resources) return status(404, 'NotFound');
      if (!rest) return { status: 200, body: resourceList(apiVersion, resources) };
      const steps = rest.split('/').map(decodeURIComponent);
      const namespace = steps[0] === 'namespaces' && steps.length > 2 ? steps.splice(0, 2)[1] : undefined;
      const [plural, name, subresource] = steps;
      const resource = resources.find((candidate) => candidate.plural === plural);
      const isAddress =
        name === undefined ? !namespace || resource?.namespaced : resource?.namespaced === !!namespace;
      if (!resource || subresource !== undefined || !isAddress) return status(404, 'NotFound');
      asked = nameOf({ ...resource, namespace, name: name ?? '*' });
      const body = await answer({ resource, namespace, name });
      return body ? { status: 200, body } : status(404, 'NotFound');
    } catch (error) {
      proxy.failure ??= { lookup: asked, error };
      // A failed read must never be a 404, because a chart would then generate a new password.
      return status(403, 'Forbidden', messageOf(error));
    }
  }

  const server = createServer((request, response) => {
    void reply(request).then(({ status: code, body, type = 'application/json' }) =>
      response.writeHead(code, { 'content-type': type }).end(JSON.stringify(body)),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy: Proxy = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${key.toString().slice(0, -1)}`,
    close: () => server.close().closeAllConnections(),
  };
  return proxy;
}

function status(code: number, reason: string, message = reason): Reply {
  return {
    status: code,
    body: { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message },
  };
}
