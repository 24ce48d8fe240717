import { isMap, valueAt } from '../core/json.ts';
import { messageOf, problemAt, type Problem, type Step } from '../core/problem.ts';
import { HIDDEN, Scrubber } from '../core/scrub.ts';
import { isSensitive } from '../core/secret.ts';
import type { FieldPath, Manifest } from '../core/types.ts';
import { ApiError } from './errors.ts';

/** Go's dump of a value, which for an immutable field can be a whole pod template. */
const DUMPED_VALUE = /Invalid value: (?:&?[\w.[\]*]*[{[(].*[}\])]|null): /s;
const LONGEST_CAUSE = 1000;
export const NEEDS_RBAC = 'Grant that with RBAC.';

/** Whether the manifest itself is invalid, so that no earlier write could make the server accept it. */
export function isInvalid(error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  const unreadable = error.status === 400 && !isDenial(error);
  return (
    error.isSchemaError ||
    unreadable ||
    error.status === 413 ||
    (error.status === 422 && error.causes.some((c) => c.field))
  );
}

export function isDenial(error: unknown): error is ApiError {
  return error instanceof ApiError && /denied (the )?request/.test(error.message);
}

export function lacksPermission(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status === 403 && / cannot \w+ resource /.test(error.message);
}

/** The server's refusal of an object, as one problem for each field, at that field's line. */
export function rejectionOf(manifest: Manifest, error: unknown, step: Step): Problem[] {
  const remedy = lacksPermission(error) ? NEEDS_RBAC : undefined;
  // A denial that the dry run did not show would only be written and undone again.
  const mendable =
    (error instanceof ApiError && !isInvalid(error) && (step === 'plan' || !isDenial(error))) || undefined;
  return causesOf(error).map(({ field, message }) => {
    const text = isSensitive(manifest) ? withoutValues(manifest, message) : message;
    const cause = [field, text.replace(DUMPED_VALUE, '').slice(0, LONGEST_CAUSE)].filter(Boolean).join(': ');
    return problemAt(
      manifest,
      { step, cause, remedy, mendable },
      field ? pathIn(manifest.body, field).path : undefined,
    );
  });
}

/**
 * Follows a field, as the server writes it, into an object: `spec.ports[0].name`, `.env[name="A"].value` or
 * `metadata.labels.app.kubernetes.io/name`. `whole` says that the object has all of it.
 */
export function pathIn(object: unknown, field: string): { path: FieldPath; whole: boolean } {
  const path: (string | number)[] = [];
  let rest = field;
  for (let value = object; rest !== ''; value = valueAt(value, path.at(-1)!)) {
    rest = rest.replace(/^\./, '');
    const bracket = /^\[(.*?)\](?=[.[]|$)/.exec(rest);
    let key: string | number | undefined;
    if (Array.isArray(value) && bracket) key = itemIn(value, bracket[1]!);
    else if (isMap(value) && bracket) key = bracket[1];
    else if (isMap(value)) {
      const starts = (candidate: string): boolean =>
        rest.startsWith(candidate) && /^([.[]|$)/.test(rest.slice(candidate.length));
      key = Object.keys(value).filter(starts).sort().at(-1);
    }
    if (key === undefined || !Object.hasOwn(value as object, key)) return { path, whole: false };
    path.push(key);
    rest = rest.slice(bracket ? bracket[0].length : String(key).length);
  }
  return { path, whole: true };
}

function itemIn(list: unknown[], selector: string): number {
  if (/^\d+$/.test(selector)) return Number(selector);
  const keys = [...selector.matchAll(/(\w+)=(?:"([^"]*)"|([^,]*))/g)];
  // A key that the item leaves to its default, such as a port's protocol, matches.
  return list.findLastIndex((item) =>
    keys.every(([, key, quoted, bare]) => String(valueAt(item, key!) ?? quoted ?? bare) === (quoted ?? bare)),
  );
}

function causesOf(error: unknown): { field?: string; message: string }[] {
  if (!(error instanceof ApiError)) return [{ message: messageOf(error) }];
  if (error.isSchemaError) {
    const lines = error.message
      .replace(/^.*?Kind=\w+\): (errors:)?/s, '')
      .trim()
      .split(/\n\s*(?=\.)/);
    return lines.map((line) => {
      const [, field, message = line] = /^\.(\S.*?): (.*)$/s.exec(line) ?? [];
      const duplicate = /^duplicate entries for key (\[.*\])/.exec(message)?.[1] ?? '';
      const plainly = message
        .replace(/, got &?(?:value\.valueUnstructured)?\{(?:Value:)?(.*)\}$/s, ', got $1')
        .replace('field not declared in schema', 'unknown field');
      return { field: field && field + duplicate, message: plainly };
    });
  }
  const causes = error.causes.filter((cause) => cause.field && cause.field !== '<nil>');
  if (error.status === 422 && causes.length > 0)
    return causes.map(({ field, message = '' }) => ({ field, message }));
  const unknown = [...error.message.matchAll(/unknown field "([^"]+)"/g)];
  if (unknown.length > 0) return unknown.map(([, field]) => ({ field, message: 'unknown field' }));
  return [{ message: error.message }];
}

// The server quotes what it refuses. For a secret object every quotation goes, however short.
function withoutValues({ body }: Manifest, message: string): string {
  const scrubber = new Scrubber();
  scrubber.learn([body]);
  return scrubber
    .text(message)
    .replace(/, got .*$/s, '')
    .replace(/((?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*"|[^:]*)/g, `$1${HIDDEN}`);
}
