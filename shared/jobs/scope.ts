import type { Logger } from '@aws-lambda-powertools/logger';
import { renderAccess } from '../aws/access.ts';
import { sessionFor } from '../aws/cluster.ts';
import { githubApiUrl, reposOf } from '../aws/contract.ts';
import { environment } from '../aws/environment.ts';
import { readGitHubCredentials } from '../aws/secrets.ts';
import type { Settings, Target } from '../config/settings.ts';
import type { Session } from '../deploy/types.ts';
import { GitHub, type Repo } from '../github/client.ts';
import { isPublic } from '../github/repository.ts';
import type { RenderAccess } from '../render/types.ts';
import { logFor } from './log.ts';

/** What a function knows of its own run. */
export interface Invocation {
  settings: Settings;
  /** Fires shortly before Lambda's time is up. Work left running would wake in the next invocation. */
  signal: AbortSignal;
  timeLeftMs(): number;
}

/** The actor in records when no person is behind the work. */
export const NOBODY = 'pilotboat';

let known: { credentials: string; github: GitHub } | undefined;

/** One piece of work on one target, and the clients that it may use. */
export class Scope {
  readonly invocation: Invocation;
  readonly target: Target;
  readonly delivery: string;
  readonly log: Logger;
  readonly #actor: string;
  #session: Promise<Session> | undefined;

  constructor(invocation: Invocation, target: Target, work: { delivery: string; kind: string; by?: string }) {
    this.invocation = invocation;
    this.target = target;
    this.delivery = work.delivery;
    this.log = logFor({ target: target.name, delivery: work.delivery, job: work.kind, actor: work.by });
    this.#actor = work.by ?? NOBODY;
  }

  session(): Promise<Session> {
    const { settings, signal } = this.invocation;
    return (this.#session ??= sessionFor(settings, this.target, this.#actor).then((session) => ({
      ...session,
      cluster: session.cluster.until(signal),
      system: session.system.until(signal),
    })));
  }

  /** A warm function keeps its tokens until the stored credentials change. */
  async repo(name: string): Promise<Repo> {
    const credentials = await readGitHubCredentials(environment('githubSecret'));
    const text = JSON.stringify(credentials);
    if (known?.credentials !== text) {
      const apiUrl = githubApiUrl(this.invocation.settings.github);
      known = { credentials: text, github: new GitHub(credentials, apiUrl) };
    }
    return known.github.repo(name);
  }

  access(): RenderAccess {
    const access = renderAccess(this.invocation.settings, this.target, async (name) => {
      const { github, at } = await this.repo(name);
      return (await github.mint(at, { contents: 'read' })).token;
    });
    const publicity = (): Promise<boolean[]> =>
      Promise.all(reposOf(this.target).map((name) => this.repo(name).then(isPublic, () => true)));
    return { ...access, isPublic: async () => (await publicity()).includes(true) };
  }
}
