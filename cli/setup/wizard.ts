import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Octokit } from 'octokit';
import { messageOf } from '../../shared/core/problem.ts';
import { githubApiUrl } from '../../shared/providers/aws/contract.ts';
import {
  APP_PERMISSIONS,
  manifestForm,
  type AppRequest,
} from '../../shared/providers/github/app-manifest.ts';

export interface NewApp {
  appId: number;
  privateKey: string;
  webhookSecret: string;
  installUrl: string;
}

export interface WizardOptions {
  /** 0 picks a free one. */
  port: number;
  store: (app: NewApp) => Promise<void>;
  onListening: (url: string) => void;
  onError: (message: string) => void;
}

/** Creates the App by GitHub's manifest flow, through a page on this machine. It ends once the App is stored. */
export async function runWizard(request: AppRequest, options: WizardOptions): Promise<NewApp> {
  // Known only to the person at the terminal, so that no other page or user can plant an App of their own.
  const state = randomBytes(24).toString('hex');
  const server = createServer().listen(options.port, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { promise: finished, resolve: finish } = Promise.withResolvers<NewApp>();
  // GitHub gives the key only once. It is kept here, so that a failure to store it can be tried again.
  let app: NewApp | undefined;

  async function complete(code: string, response: ServerResponse): Promise<void> {
    try {
      const made = (app ??= await exchange(request.githubUrl, code));
      await options.store(made);
      response.writeHead(303, { location: made.installUrl }).end(() => finish(made));
    } catch (error) {
      const step = app ? 'The App was created, but could not be stored' : "GitHub did not give the App's key";
      const message = `${step}: ${messageOf(error)}. Put that right, then reload the page.`;
      options.onError(message);
      page(response, 502, `<p>${escapeHtml(message)}</p>`);
    }
  }

  server.on('request', ({ url }, response) => {
    const query = URL.parse(url!, origin)?.searchParams;
    const code = query?.get('code');
    if (query?.get('state') !== state)
      page(response, 403, '<p>Open the address that the command printed.</p>');
    else if (code) void complete(code, response);
    else page(response, 200, startForm(manifestForm(request, `${origin}/created`, state)));
  });
  options.onListening(`${origin}/?state=${state}`);
  try {
    return await finished;
  } finally {
    server.close().closeAllConnections();
  }
}

async function exchange(url: string, code: string): Promise<NewApp> {
  const octokit = new Octokit({ baseUrl: githubApiUrl({ url }), retry: { enabled: false } });
  const { data } = await octokit.rest.apps.createFromManifest({ code });
  if (!data.webhook_secret) throw new Error('the App has no webhook');
  return {
    appId: data.id,
    privateKey: data.pem,
    webhookSecret: data.webhook_secret,
    installUrl: `${data.html_url}/installations/new`,
  };
}

function startForm({ action, manifest }: ReturnType<typeof manifestForm>): string {
  const rights = Object.entries(APP_PERMISSIONS).map(
    ([name, level]) => `<li>${level} ${name.replace('_', ' ')}`,
  );
  return `<p>GitHub will ask you to confirm a new App, and then where to install it. There, it may:</p>
<ul>${rights.join('')}</ul>
<p>Its key goes straight to Secrets Manager, and is never shown.</p>
<form method="post" action="${escapeHtml(action)}">
<input type="hidden" name="manifest" value="${escapeHtml(manifest)}">
<button>Continue to GitHub</button>
</form>`;
}

function page(response: ServerResponse, status: number, body: string): void {
  response.writeHead(status, { 'content-type': 'text/html; charset=utf-8', 'cache-control': 'no-store' });
  response.end(`<!doctype html><html lang="en"><title>Set up Pilotboat</title>
<style>body { font: 16px/1.5 system-ui; max-width: 36em; margin: 4em auto } button { font: inherit }</style>
<h1>Set up Pilotboat</h1>${body}</html>`);
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
