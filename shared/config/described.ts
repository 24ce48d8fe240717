import * as z from 'zod/mini';

/** Gives a schema the words that editors show for it. */
export function described<T extends z.ZodMiniType>(description: string, schema: T): T {
  // The registry goes by identity, and a schema such as `text` is used for many keys.
  const own = z.clone(schema);
  z.globalRegistry.add(own, { description });
  return own;
}

/** A key that may be left out. */
export function optional<T extends z.ZodMiniType>(description: string, schema: T): z.ZodMiniOptional<T> {
  return described(description, z.optional(schema));
}
