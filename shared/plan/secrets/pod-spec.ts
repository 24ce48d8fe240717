import { isMap, valueAt } from '../../core/json.ts';
import { idOf } from '../../core/ref.ts';
import type { KubeObject } from '../../core/types.ts';
import { podTemplateOf } from '../../kube/pod-template.ts';

/** The fields of a pod's spec, at any depth, that hold a reference with a `name`, and the kind that it names. */
const REFERENCES = new Map([
  ...['configMap', 'configMapRef', 'configMapKeyRef'].map((field) => [field, 'ConfigMap'] as const),
  ...['secret', 'secretRef', 'secretKeyRef', 'nodePublishSecretRef', 'imagePullSecrets'].map(
    (field) => [field, 'Secret'] as const,
  ),
]);

/** Stands for a StatefulSet pod's ordinal in the name of a PVC. */
const ORDINAL = '#';

/** What the pods of an object need. */
export interface Needs {
  /** ConfigMaps and Secrets, by `idOf`. */
  configs: Set<string>;
  /** Names of PVCs, for `matchesPvc`. */
  pvcs: string[];
}

/** What a pod needs, or the pods of a workload or of a ControllerRevision. Nothing, for any other object. */
export function needsOf(object: KubeObject): Needs {
  const { name, namespace } = object.metadata;
  const spec = podTemplateOf(object)?.spec;
  const configs = new Set<string>();
  const add = (kind: string | undefined, named: unknown): void => {
    if (kind && typeof named === 'string') configs.add(idOf({ group: '', kind, namespace, name: named }));
  };
  const walk = (value: unknown, field: string): void => {
    if (Array.isArray(value)) value.forEach((item) => walk(item, field));
    if (!isMap(value)) return;
    add(REFERENCES.get(field), value.name);
    add('Secret', value.secretName);
    for (const [key, inner] of Object.entries(value)) walk(inner, key);
  };
  walk(spec, '');

  const each = (list: unknown, ...path: string[]): string[] =>
    Array.isArray(list) ? list.flatMap((item) => valueAt<string>(item, ...path) ?? []) : [];
  const templates = each(valueAt(object, 'spec', 'volumeClaimTemplates'), 'metadata', 'name');
  const named = each(valueAt(spec, 'volumes'), 'persistentVolumeClaim', 'claimName');
  return { configs, pvcs: [...named, ...templates.map((template) => `${template}-${name}-${ORDINAL}`)] };
}

export function matchesPvc(pvcs: string[], name: string): boolean {
  return pvcs.includes(name) || pvcs.includes(name.replace(/\d+$/, ORDINAL));
}
