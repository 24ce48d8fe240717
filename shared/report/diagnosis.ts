import { problemsOf } from '../core/problem.ts';

/** One thing that `pilotboat doctor` looked at. */
export type Finding = { subject: string; detail: string } & (
  { status: 'ok' } | { status: 'warning' | 'failed'; fix: string }
);

export const ok = (subject: string, detail: string): Finding => ({ subject, status: 'ok', detail });

export const warning = (subject: string, detail: string, fix: string): Finding => ({
  subject,
  status: 'warning',
  detail,
  fix,
});

export const failed = (subject: string, detail: string, fix: string): Finding => ({
  subject,
  status: 'failed',
  detail,
  fix,
});

/** Runs a check. If it throws, that is its finding, and the other checks go on. */
export async function attempt(
  subject: string,
  fix: string | ((error: unknown) => string),
  check: () => Promise<Finding | Finding[]>,
): Promise<Finding[]> {
  try {
    return [await check()].flat();
  } catch (error) {
    const usual = typeof fix === 'string' ? fix : fix(error);
    return problemsOf(error, 'fetch').map(({ cause, remedy }) => failed(subject, cause, remedy ?? usual));
  }
}
