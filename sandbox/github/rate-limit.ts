import type { Reply } from '../http.ts';
import { Refusal, refuse } from './refusal.ts';
import type { Limits } from './types.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const SECONDARY = 'You have exceeded a secondary rate limit. Please wait a few minutes before you try again.';

/** GitHub's answer when the hourly allowance is spent, or, for a secondary limit, when asked too fast. */
export function rateLimited(seconds: number, kind: 'primary' | 'secondary' = 'primary'): Reply {
  if (kind === 'secondary') return new Refusal(403, SECONDARY, { 'retry-after': `${seconds}` }).reply;
  const headers = { 'x-ratelimit-remaining': 0, 'x-ratelimit-reset': Math.ceil(Date.now() / 1000 + seconds) };
  return new Refusal(403, 'API rate limit exceeded for installation.', headers).reply;
}

/** What one installation, or one user, has used of GitHub's rate limits. */
export class Allowance {
  readonly #limits: Limits;
  #used = 0;
  #resetAt = 0;
  #creations: number[] = [];

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  spend(creates: boolean): void {
    const now = Date.now();
    if (now > this.#resetAt) [this.#used, this.#resetAt] = [0, now + HOUR_MS];
    if (this.#used >= this.#limits.requestsPerHour) refuse(403, 'API rate limit exceeded for installation.');
    this.#used++;
    if (!creates) return;
    this.#creations = this.#creations.filter((at) => at > now - HOUR_MS);
    for (const [windowMs, limit] of [
      [HOUR_MS, this.#limits.creationsPerHour],
      [MINUTE_MS, this.#limits.creationsPerMinute],
    ] as const) {
      const waitMs = (this.#creations.at(-limit) ?? 0) + windowMs - now;
      if (waitMs > 0) refuse(403, SECONDARY, { 'retry-after': `${Math.ceil(waitMs / 1000)}` });
    }
    this.#creations.push(now);
  }

  /** An answer of 304 is free. */
  refund(): void {
    this.#used--;
  }

  headers(): Reply['headers'] {
    return {
      'x-ratelimit-limit': this.#limits.requestsPerHour,
      'x-ratelimit-remaining': Math.max(this.#limits.requestsPerHour - this.#used, 0),
      'x-ratelimit-used': this.#used,
      'x-ratelimit-reset': Math.ceil(this.#resetAt / 1000),
    };
  }
}
