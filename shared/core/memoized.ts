/** A function that is worked out once for each key. */
export function memoized<A extends unknown[], R>(
  keyOf: (...args: A) => string,
  work: (...args: A) => R,
): (...args: A) => R {
  const known = new Map<string, R>();
  return (...args) => {
    const key = keyOf(...args);
    if (!known.has(key)) known.set(key, work(...args));
    return known.get(key)!;
  };
}
