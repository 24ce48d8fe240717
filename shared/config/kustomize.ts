import * as z from 'zod/mini';
import { optional } from './described.ts';
import { label, text, textMap } from './fields.ts';

const images = optional(
  "Changes to images' names, tags and digests.",
  z.array(
    z.strictObject({
      name: text,
      newName: z.optional(text),
      newTag: z.optional(text),
      tagSuffix: z.optional(text),
      digest: z.optional(text),
    }),
  ),
);

const patchTarget = z.strictObject({
  group: z.optional(z.string()),
  version: z.optional(z.string()),
  kind: z.optional(z.string()),
  name: z.optional(z.string()),
  namespace: z.optional(z.string()),
  labelSelector: z.optional(z.string()),
  annotationSelector: z.optional(z.string()),
});

const patches = optional(
  'Strategic merge patches and JSON patches.',
  z.array(
    z
      .strictObject({
        patch: optional('The patch, as text.', text),
        path: optional("A file that holds the patch, relative to the app's path.", text),
        target: optional('The objects to patch. Default: the one that the patch names.', patchTarget),
        options: z.optional(
          z.strictObject({
            allowNameChange: z.optional(z.boolean()),
            allowKindChange: z.optional(z.boolean()),
          }),
        ),
      })
      .check(z.refine(({ patch, path }) => !patch !== !path, 'must have either patch or path')),
  ),
);

const labels = z.strictObject({
  pairs: textMap,
  includeSelectors: z.optional(z.boolean()),
  includeTemplates: z.optional(z.boolean()),
  fields: z.optional(
    z.array(
      z.strictObject({
        group: z.optional(z.string()),
        version: z.optional(z.string()),
        kind: z.optional(z.string()),
        path: text,
        create: z.optional(z.boolean()),
      }),
    ),
  ),
});

const COUNT_RULE = 'must be a whole number, 0 or more';

/** An app's `kustomize`. The names and shapes are Kustomize's own. */
export const kustomizeSchema = z.strictObject({
  images,
  patches,
  components: optional("Folders of Kustomize components, relative to the app's path.", z.array(text)),
  namePrefix: z.optional(z.string()),
  nameSuffix: z.optional(z.string()),
  namespace: optional('Puts every object in this namespace, even one that names another.', label),
  replicas: z.optional(
    z.array(z.strictObject({ name: text, count: z.int(COUNT_RULE).check(z.minimum(0, COUNT_RULE)) })),
  ),
  labels: z.optional(z.array(labels)),
  commonAnnotations: z.optional(textMap),
});

/** One of a chart's `postRenderers`, as in a Flux HelmRelease. */
export const postRendererSchema = z.strictObject({ kustomize: z.strictObject({ patches, images }) });

export type KustomizeSettings = z.infer<typeof kustomizeSchema>;
export type PostRenderer = z.infer<typeof postRendererSchema>;
