import * as z from 'zod/mini';
import { described, optional } from './described.ts';
import { label, text, textMap } from './fields.ts';
import { kustomizeSchema } from './kustomize.ts';

/** One of an app's `omit` rules. An object matches if it meets all that the rule gives. */
export const omitRuleSchema = z
  .strictObject({
    group: optional('The API group. Any, if left out.', z.string()),
    kind: z.optional(text),
    names: optional(
      'The object has one of these names.',
      z.array(text).check(z.minLength(1, 'must not be empty')),
    ),
    labels: optional('The object has all of these labels.', textMap),
  })
  .check(
    z.refine(
      ({ group, kind, labels = {} }) => group || kind || Object.keys(labels).length > 0,
      'must have a group, a kind or labels',
    ),
  );

/** An app's `helm.valuesIn`. */
export const valuesInSchema = z.strictObject({
  kind: z.enum(['HelmRelease', 'Application']),
  name: text,
  namespace: optional("The object's namespace, where its valuesFrom is read. Default: the app's.", label),
  path: optional("The folder or file that holds the object, relative to the app's path. Default: .", text),
  kustomize: z.optional(described('Applied to that path before the object is read.', kustomizeSchema)),
});

export type OmitRule = z.infer<typeof omitRuleSchema>;
export type ValuesIn = z.infer<typeof valuesInSchema>;
