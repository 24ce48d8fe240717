import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { localLogin } from '../../../shared/render/remote/logins.ts';
import { folder } from '../../support/files.ts';

const home = folder({
  'helm/repositories.yaml': `repositories:
- { name: a, url: "https://charts.example/a", username: first, password: one }
- { name: b, url: "https://charts.example/b", username: second, password: two }
`,
  'helm/registry/config.json': JSON.stringify({
    auths: { 'registry.example': { auth: btoa('helm:pa:ss') } },
  }),
  'docker/config.json': JSON.stringify({ credHelpers: { 'helped.example': 'test' } }),
  'bin/docker-credential-test': '#!/bin/sh\necho "{\\"Username\\":\\"docker\\",\\"Secret\\":\\"$(cat)\\"}"\n',
  'git-logins': 'https://git:three@git.example\n',
});

// Jest gives each test file an environment of its own.
beforeAll(() => {
  chmodSync(join(home, 'bin/docker-credential-test'), 0o755);
  Object.assign(process.env, {
    HELM_REPOSITORY_CONFIG: join(home, 'helm/repositories.yaml'),
    HELM_REGISTRY_CONFIG: join(home, 'helm/registry/config.json'),
    DOCKER_CONFIG: join(home, 'docker'),
    GIT_CONFIG_GLOBAL: join(home, 'gitconfig'),
    GIT_CONFIG_NOSYSTEM: '1',
    PATH: `${home}/bin:${process.env.PATH}`,
  });
  const helper = `store --file ${home}/git-logins`;
  execFileSync('git', ['config', '--file', join(home, 'gitconfig'), 'credential.helper', helper]);
});

test.each([
  ['https://charts.example/b/index.yaml', { username: 'second', password: 'two' }],
  ['https://charts.example/files/db.tgz', { username: 'first', password: 'one' }],
  ['https://registry.example/v2/db/tags/list', { username: 'helm', password: 'pa:ss' }],
  ['https://helped.example/v2/db/tags/list', { username: 'docker', password: 'helped.example' }],
  ['https://git.example/acme/deploy/info/refs', { username: 'git', password: 'three' }],
  ['https://other.example/acme/deploy/info/refs', undefined],
  ['https://other.example/v2/db/tags/list', undefined],
  ['https://charts.example:8443/a/index.yaml', undefined],
])("the user's login for %s is %j", async (url, login) => {
  expect(await localLogin(new URL(url))).toEqual(login);
});
