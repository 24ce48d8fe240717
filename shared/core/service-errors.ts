// How a call to an outside service, such as a git host, can go wrong. Jobs know no other kinds.

/** The service is down, slow or rate-limited, so the same call may succeed later. */
export class TryAgainLater extends Error {
  /** How long the service asked us to wait, if it said. */
  readonly retryAfterMs: number | undefined;

  constructor(message: string, retryAfterMs?: number) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** The service refused the call, and would refuse it again. */
export class Refused extends Error {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

export function answered(error: unknown, ...statuses: number[]): error is Refused {
  return error instanceof Refused && statuses.includes(error.status);
}
