import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { folder, writeFiles } from '../../support/files.ts';
import { toolEnvironment } from './support.ts';

const servers = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

/** A server on loopback. `answer` gives a body, `{ status, headers, body }`, or nothing for 404. */
export async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, `http://${request.headers.host}`);
    const seen = { url, path: url.pathname, headers: request.headers, body: await buffer(request) };
    requests.push(seen);
    const given = (await answer(seen)) ?? { status: 404 };
    const { status = 200, headers = {}, body } = given.length === undefined ? given : { body: given };
    response.writeHead(status, headers).end(body);
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, requests };
}

const basic = ({ username, password }) => `Basic ${btoa(`${username}:${password}`)}`;

export const behind = (login, answer) => (request) =>
  request.headers.authorization === basic(login) ? answer(request) : { status: 401 };

/** A chart repository with these versions of one chart, between two others. */
export function chartRepository(name, archives, urlOf = (file) => file) {
  const entries = Object.keys(archives).map(
    (version) => `  - name: ${name}\n    urls:\n    - ${urlOf(`${version}.tgz`)}\n    version: ${version}\n`,
  );
  const other = (called) => `  ${called}:\n  - urls:\n    - none.tgz\n    version: 9.0.0\n`;
  const index = `apiVersion: v1\nentries:\n${other('aaa')}  ${name}:\n${entries.join('')}${other('zzz')}generated: 2020-01-01T00:00:00Z\n`;
  return ({ path }) => (path.endsWith('/index.yaml') ? index : archives[/([^/]*)\.tgz$/.exec(path)?.[1]]);
}

/** An OCI registry that trades a login for a token, and lists one tag a page. */
export function registry(repository, archives, login, blobAnswer = (archive, _digest) => archive) {
  const digestOf = (bytes) => `sha256:${hash('sha256', bytes)}`;
  return ({ url, path, headers }) => {
    if (path === '/token') {
      const isRight = url.searchParams.get('scope') === `repository:${repository}:pull`;
      return isRight && headers.authorization === basic(login) ? '{"token":"t0ken"}' : { status: 401 };
    }
    if (headers.authorization !== 'Bearer t0ken') {
      return {
        status: 401,
        headers: { 'www-authenticate': `Bearer realm="${url.origin}/token",service="test"` },
      };
    }
    const [type, reference] = path.slice(`/v2/${repository}/`.length).split('/');
    const tags = Object.keys(archives);
    if (type === 'tags') {
      const index = tags.indexOf(url.searchParams.get('last')) + 1;
      const link = index + 1 < tags.length ? { link: `<${path}?last=${tags[index]}>; rel="next"` } : {};
      return { headers: link, body: JSON.stringify({ tags: [tags[index]] }) };
    }
    if (type === 'blobs') {
      return blobAnswer(
        Object.values(archives).find((archive) => digestOf(archive) === reference),
        reference,
      );
    }
    const mediaType = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
    const manifestOf = (tag) => JSON.stringify({ layers: [{ mediaType, digest: digestOf(archives[tag]) }] });
    const tag = tags.find((one) => one === reference || digestOf(manifestOf(one)) === reference);
    return tag && manifestOf(tag);
  };
}

/** A git repository, served at any path by the real `git upload-pack`. */
export function gitRepository() {
  const cwd = folder();
  const env = toolEnvironment();
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const git = (...args) => execFileSync('git', [...identity, ...args], { cwd, env, encoding: 'utf8' }).trim();
  git('init', '-q', '-b', 'main');
  git('config', 'uploadpack.allowReachableSHA1InWant', 'true');
  return {
    dir: cwd,
    git,
    commit(files) {
      writeFiles(cwd, files);
      git('add', '-A');
      git('commit', '-qm', 'A change');
      return git('rev-parse', 'HEAD');
    },
    answer({ path, headers, body }) {
      const advertises = path.endsWith('/info/refs');
      if (!advertises && !path.endsWith('/git-upload-pack')) return undefined;
      const protocol = headers['git-protocol'] ?? '';
      const args = ['upload-pack', '--stateless-rpc', ...(advertises ? ['--advertise-refs'] : []), '.'];
      const output = execFileSync('git', args, { cwd, input: body, env: { ...env, GIT_PROTOCOL: protocol } });
      const preface = advertises && !protocol ? '001e# service=git-upload-pack\n0000' : '';
      return {
        headers: {
          'content-type': `application/x-git-upload-pack-${advertises ? 'advertisement' : 'result'}`,
        },
        body: Buffer.concat([Buffer.from(preface), output]),
      };
    },
  };
}
