import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { valueAt } from '../../core/json.ts';
import { readLastWins } from '../../core/yaml/read.ts';
import type { Login } from '../types.ts';

const HELPER_TIMEOUT_MS = 30_000;
const DOCKER_HUB = { 'registry-1.docker.io': 'https://index.docker.io/v1/' } as Record<string, string>;

const answers = new Map<string, Promise<string>>();

/** For the CLI: the login that the user's own git, Helm or Docker would give to a place. */
export async function localLogin(url: URL): Promise<Login | undefined> {
  if (/\/(info\/refs|git-upload-pack)$/.test(url.pathname)) return gitLogin(url);
  return repositoryLogin(url) ?? (url.pathname.startsWith('/v2/') ? registryLogin(url.host) : undefined);
}

async function gitLogin({ origin, pathname }: URL): Promise<Login | undefined> {
  const repository = origin + pathname.replace(/\/(info\/refs|git-upload-pack)$/, '');
  const answer = await ask('git', ['credential', 'fill'], `url=${repository}\n\n`);
  const [username, password] = ['username', 'password'].map(
    (key) => new RegExp(`^${key}=(.*)`, 'm').exec(answer)?.[1],
  );
  return username && password ? { username, password } : undefined;
}

/** From `helm repo add`. Of several repositories on one host, the one that holds the URL comes first. */
function repositoryLogin(url: URL): Login | undefined {
  const file = process.env.HELM_REPOSITORY_CONFIG ?? join(helmHome(), 'repositories.yaml');
  const onHost = (valueAt<(Login & { url: string })[]>(settingsIn(file), 'repositories') ?? []).filter(
    (entry) => URL.parse(entry.url)?.origin === url.origin,
  );
  const entry = onHost.find((each) => url.href.startsWith(each.url.replace(/\/*$/, '/'))) ?? onHost[0];
  return entry?.username ? { username: entry.username, password: entry.password } : undefined;
}

/** From `helm registry login`, or else `docker login`. */
async function registryLogin(host: string): Promise<Login | undefined> {
  const server = DOCKER_HUB[host] ?? host;
  const files = [
    process.env.HELM_REGISTRY_CONFIG ?? join(helmHome(), 'registry', 'config.json'),
    join(process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'), 'config.json'),
  ];
  for (const settings of files.map(settingsIn)) {
    const auth = valueAt<string>(settings, 'auths', server, 'auth');
    const [, username, password] = /^([^:]*):(.*)$/s.exec(atob(auth ?? '')) ?? [];
    if (username && password) return { username, password };
    const helper =
      valueAt<string>(settings, 'credHelpers', server) ?? valueAt<string>(settings, 'credsStore');
    const answer = helper && (await ask(`docker-credential-${helper}`, ['get'], server));
    const { Username, Secret } = JSON.parse(answer || '{}') as { Username?: string; Secret?: string };
    if (Username && Secret) return { username: Username, password: Secret };
  }
  return undefined;
}

function helmHome(): string {
  const { HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA } = process.env;
  const usual = process.platform === 'darwin' ? 'Library/Preferences' : '.config';
  return HELM_CONFIG_HOME || join(XDG_CONFIG_HOME || APPDATA || join(homedir(), usual), 'helm');
}

function settingsIn(file: string): unknown {
  return existsSync(file) ? readLastWins(readFileSync(file, 'utf8'), file).documents[0]?.value : undefined;
}

/** What a credential helper says, asked once and without a prompt. One that fails has nothing for this host. */
function ask(program: string, args: string[], input: string): Promise<string> {
  const key = `${program} ${input}`;
  const env = { ...process.env, GIT_TERMINAL_PROMPT: '0', GIT_ASKPASS: '', GCM_INTERACTIVE: 'never' };
  const answer =
    answers.get(key) ??
    new Promise<string>((resolve) => {
      const { stdin } = execFile(program, args, { env, timeout: HELPER_TIMEOUT_MS }, (error, stdout) =>
        resolve(error ? '' : stdout),
      );
      stdin?.on('error', () => undefined).end(input);
    });
  answers.set(key, answer);
  return answer;
}
