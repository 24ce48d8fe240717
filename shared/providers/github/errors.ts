import { messageOf } from '../../core/problem.ts';
import { Refused, TryAgainLater } from '../../core/service-errors.ts';

interface Refusal {
  response?: { status: number; headers: Record<string, string | number | undefined> };
}

/** GitHub asks for at least a minute's rest after a secondary rate limit that names no time. */
const SECONDARY_LIMIT_MS = 60_000;

/** What a request that was refused, or that got no whole answer, means to its caller. */
export function githubError(doing: string, cause: unknown): TryAgainLater | Refused {
  const { response } = cause as Refusal;
  if (!response) return new TryAgainLater(`cannot reach GitHub for ${doing}: ${messageOf(cause)}`);
  const message = `GitHub answered ${response.status} to ${doing}: ${messageOf(cause).slice(0, 300)}`;
  const retryAfterMs = rateLimitOf(response, messageOf(cause));
  return response.status >= 500 || retryAfterMs !== undefined
    ? new TryAgainLater(message, retryAfterMs)
    : new Refused(message, response.status);
}

// A rate limit and a missing permission are both 403. A secondary limit may differ only in its message.
function rateLimitOf(
  { status, headers }: Required<Refusal>['response'],
  message: string,
): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  if (headers['retry-after']) return Number(headers['retry-after']) * 1000;
  if (headers['x-ratelimit-remaining'] === '0') {
    return Math.max(0, Number(headers['x-ratelimit-reset']) * 1000 - Date.now());
  }
  return status === 429 || /rate limit/i.test(message) ? SECONDARY_LIMIT_MS : undefined;
}
