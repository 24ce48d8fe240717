import type { KustomizeSettings } from '../../config/kustomize.ts';
import { locatorOf } from '../../config/origins.ts';
import type { Overlay } from '../kustomize/overlay.ts';
import { fileAt, settle, type RenderJob } from '../tools/job.ts';
import { INLINE, type Values } from './values.ts';
import type { Substituted, Written } from './variables.ts';

/** What an app's settings give its chart, with the variables substituted. */
export interface ChartSettings {
  values: Values;
  postRenderers: Overlay[];
  /** The app's `kustomize`, which comes after the post-renderers. */
  overlay?: Overlay;
}

export async function chartSettings(job: RenderJob): Promise<ChartSettings> {
  const { app } = job.request;
  const { valuesFiles = [], values, valuesFrom, postRenderers = [] } = app.helm ?? {};
  const inHelm = locatorOf(job.request, 'helm');
  const written = (value: unknown, ...within: (string | number)[]): Written => ({
    value,
    locate: (field) => inHelm([...within, ...field]),
  });
  const files = await settle(valuesFiles.map((file) => fileAt(job, job.tree, app.path, file)));
  const inline = written(values, 'values');
  const renderers = postRenderers.map(({ kustomize }, at) =>
    written(kustomize, 'postRenderers', at, 'kustomize'),
  );
  const kustomize = { value: app.kustomize, locate: locatorOf(job.request, 'kustomize') };

  const variables = app.postBuild && (await import('./variables.ts'));
  const documents = files.map((file) => variables?.writtenIn(file) ?? []);
  const substituted = await variables?.substituteIn(job, [
    ...documents.flat(),
    inline,
    ...renderers,
    kustomize,
  ]);
  const final = (item: Written): Substituted =>
    substituted?.get(item) ?? { value: item.value, changed: false };
  const overlay = (item: Written): Overlay => {
    const { value, masked } = final(item);
    return { settings: value as KustomizeSettings, locate: item.locate, secret: masked !== undefined };
  };

  // A file in which nothing changed is passed on as it is, so that Helm's errors keep their lines.
  const fromFiles = files.flatMap((file, index): Values => {
    const finals = documents[index]!.map(final);
    return finals.some(({ changed }) => changed)
      ? finals.map((one) => ({ ...one, name: file.name }))
      : [file];
  });
  const own: Values = values ? [{ ...final(inline), name: INLINE }] : [];
  const rest = valuesFrom?.length
    ? await (await import('./values-from.ts')).withValuesFrom(job, app.helm!, own)
    : own;
  return {
    values: [...fromFiles, ...rest],
    postRenderers: renderers.map(overlay),
    overlay: app.kustomize && overlay(kustomize),
  };
}
