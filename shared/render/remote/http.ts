import pRetry, { AbortError } from 'p-retry';
import { MIB } from '../../core/limits.ts';
import { formatBytes } from '../../core/numbers.ts';
import { Failure, messageOf } from '../../core/problem.ts';
import { TryAgainLater } from '../../core/service-errors.ts';
import { VERSION } from '../../core/version.ts';
import type { RenderAccess } from '../types.ts';

export const DOWNLOAD_LIMITS = { bytes: 128 * MIB, timeMs: 120_000, redirects: 10 };
const BACKOFF = { retries: 2, minTimeout: 200, factor: 5 };
const REDIRECTS = [301, 302, 303, 307, 308];

export interface Ask {
  method?: string;
  /** An `authorization` here replaces the host's credentials, and follows no redirect to another origin. */
  headers?: Record<string, string>;
  body?: Buffer;
}

export interface Answer {
  /** Where the last redirect led. */
  url: URL;
  status: number;
  headers: Headers;
  body: Buffer;
}

/** The requests of one download. Each of them, and each redirect, must go to an allowed host. */
export class Http {
  readonly #access: RenderAccess;
  /** Every place that was asked, without its query. */
  readonly visited = new Set<string>();

  constructor(access: RenderAccess) {
    this.#access = access;
  }

  allows(url: URL): boolean {
    const { hosts } = this.#access;
    return /^https?:$/.test(url.protocol) && (hosts === 'any' || hosts.includes(url.host));
  }

  /** The header that carries a place's credentials. They never cross a network in the clear. */
  async authorization(url: URL): Promise<string | undefined> {
    if (!isPrivate(url)) return undefined;
    const login = url.username
      ? { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) }
      : await this.#access.credentials?.(url);
    return login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
  }

  /** A successful answer's body. */
  async get(url: URL, ask?: Ask): Promise<Buffer> {
    return bodyOf(await this.ask(url, ask));
  }

  async ask(first: URL, ask: Ask = {}): Promise<Answer> {
    const signal = AbortSignal.timeout(DOWNLOAD_LIMITS.timeMs);
    const { authorization: given, ...others } = ask.headers ?? {};
    let url = first;
    for (let redirects = 0; redirects <= DOWNLOAD_LIMITS.redirects; redirects++) {
      if (!this.allows(url)) throw notAllowed(url, first);
      this.visited.add(placeOf(url));
      const authorization = (url.origin === first.origin && given) || (await this.authorization(url));
      const headers = {
        ...others,
        'user-agent': `pilotboat/${VERSION}`,
        ...(authorization && { authorization }),
      };
      const answer = await send(url, { ...ask, headers }, signal);
      const location = REDIRECTS.includes(answer.status) && answer.headers.get('location');
      if (!location) return answer;
      const next = URL.parse(location, url.href);
      if (!next || (isPrivate(url) && !isPrivate(next)) || (isLoopback(next) && !isLoopback(url))) {
        throw fetchFailure(`${placeOf(url)} redirects to an address that is not safe to follow`);
      }
      url = next;
    }
    throw fetchFailure(`${placeOf(first)} redirects more than ${DOWNLOAD_LIMITS.redirects} times`);
  }
}

/** No answer came, or only part of one. */
export class Unreachable extends Failure {}

export function bodyOf({ url, status, body }: Answer): Buffer {
  if (status >= 200 && status < 300) return body;
  const remedy = [401, 403, 404].includes(status)
    ? `Check the address and, if it is private, the credentials for ${url.host}.`
    : undefined;
  throw fetchFailure(`${placeOf(url)} answered ${status}`, remedy);
}

/** A URL without its user and its query, either of which can hold a secret. */
export function placeOf(url: URL): string {
  return `${url.protocol}//${url.host}${url.pathname}`;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

export function fetchFailure(cause: string, remedy?: string): Failure {
  return new Failure({ step: 'fetch', cause, remedy });
}

function isPrivate(url: URL): boolean {
  return url.protocol === 'https:' || isLoopback(url);
}

function notAllowed(url: URL, first: URL): Failure {
  if (!/^https?:$/.test(url.protocol)) return fetchFailure(`${placeOf(url)} is not an HTTP address`);
  const how = url === first ? '' : `, to which ${first.host} redirects,`;
  return fetchFailure(
    `the host ${url.host}${how} is not one that the target allows`,
    `An operator can add it to the target's hosts.`,
  );
}

function send(url: URL, ask: Ask, signal: AbortSignal): Promise<Answer> {
  return pRetry(async (attempt) => {
    let answer: Answer;
    try {
      const response = await fetch(placeOf(url) + url.search, { ...ask, signal, redirect: 'manual' });
      const { status, headers } = response;
      answer = { url, status, headers, body: await readWithinLimit(url, response) };
    } catch (error) {
      if (error instanceof Failure) throw new AbortError(error);
      const reason = (error as { cause?: { code?: string; reason?: string } }).cause ?? error;
      const { code = '', reason: brief } = reason as { code?: string; reason?: string };
      const cause = `cannot fetch ${placeOf(url)}: ${brief ?? (messageOf(reason) || code)}`;
      const unreachable = new Unreachable({ step: 'fetch', cause });
      throw signal.aborted || /SSL|TLS|CERT/.test(code) ? new AbortError(unreachable) : unreachable;
    }
    const isBusy = answer.status >= 500 || answer.status === 429;
    if (isBusy && attempt <= BACKOFF.retries)
      throw new TryAgainLater(`${placeOf(url)} answered ${answer.status}`);
    return answer;
  }, BACKOFF);
}

async function readWithinLimit(url: URL, response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > DOWNLOAD_LIMITS.bytes) {
      throw fetchFailure(`${placeOf(url)} is larger than the limit of ${formatBytes(DOWNLOAD_LIMITS.bytes)}`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
