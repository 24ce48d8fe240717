import { APP_LABEL } from '../../core/names.ts';
import type { KubeObject } from '../../core/types.ts';

export interface OwnRelease {
  app: string;
  name: string;
  namespace: string;
}

/**
 * An object as a chart would find it had Helm installed the app. Charts read these marks to tell their own objects
 * from those of others, and leave the others' out, which would prune their own. Helm does not mark hooks.
 */
export function withHelmMarks(object: KubeObject, release: OwnRelease): KubeObject {
  const { labels, annotations } = object.metadata;
  if (labels?.[APP_LABEL] !== release.app || annotations?.['helm.sh/hook']) return object;
  const metadata = {
    ...object.metadata,
    labels: { ...labels, 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: {
      ...annotations,
      'meta.helm.sh/release-name': release.name,
      'meta.helm.sh/release-namespace': release.namespace,
    },
  };
  return { ...object, metadata };
}
