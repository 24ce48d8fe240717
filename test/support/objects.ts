// Small manifests for tests. `more` is laid over the top level, and its `metadata` over the name.

export function object(apiVersion, kind, name, { metadata = {}, ...more } = {}) {
  return { apiVersion, kind, metadata: { name, ...metadata }, ...more };
}

export function annotated(manifest, annotations) {
  return {
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { ...manifest.metadata.annotations, ...annotations } },
  };
}

export const inWave = (manifest, wave) => annotated(manifest, { 'pilotboat.dev/wave': String(wave) });
export const asHook = (manifest, phase) => annotated(manifest, { 'pilotboat.dev/hook': phase });
export const replaceable = (manifest) => annotated(manifest, { 'pilotboat.dev/replace': 'true' });

export const namespace = (name) => object('v1', 'Namespace', name);
export const configMap = (name, data = { key: 'value' }, more = {}) =>
  object('v1', 'ConfigMap', name, { data, ...more });
export const secret = (name, stringData, more = {}) => object('v1', 'Secret', name, { stringData, ...more });
export const service = (name, spec = {}) =>
  object('v1', 'Service', name, { spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec } });

const claimSpec = (storage = '1Gi', spec = {}) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage } },
  ...spec,
});
export const claim = (name, storage = '1Gi', spec = {}) =>
  object('v1', 'PersistentVolumeClaim', name, { spec: claimSpec(storage, spec) });

export function template(name, container = {}, pod = {}, annotations = undefined) {
  return {
    metadata: { labels: { app: name }, annotations },
    spec: { containers: [{ name: 'main', image: 'example/app:1', ...container }], ...pod },
  };
}

export function deployment(name, container = {}, spec = {}) {
  return object('apps/v1', 'Deployment', name, {
    spec: { selector: { matchLabels: { app: name } }, template: template(name, container), ...spec },
  });
}

export function statefulSet(name, storage = '1Gi', spec = {}) {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec(storage) }];
  const base = deployment(
    name,
    { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
    { serviceName: name, podManagementPolicy: 'Parallel', volumeClaimTemplates, ...spec },
  );
  return { ...base, kind: 'StatefulSet' };
}

/** `delay` is how long its pod runs. */
export function job(name, { image = 'example/job:1', delay = undefined, ...spec } = {}) {
  const annotations = delay && { 'sandbox.pilotboat.dev/delay': delay };
  return object('batch/v1', 'Job', name, {
    spec: {
      backoffLimit: 0,
      template: template(name, { image }, { restartPolicy: 'Never' }, annotations),
      ...spec,
    },
  });
}

export function autoscaler(name, minReplicas) {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  return object('autoscaling/v2', 'HorizontalPodAutoscaler', name, {
    spec: { scaleTargetRef, minReplicas, maxReplicas: 9 },
  });
}

/** The CRD of `Widget`, whose objects may hold anything. */
export function widgetCrd(
  group,
  versions = ['v1'],
  openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
) {
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, {
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema: { openAPIV3Schema },
      })),
    },
  });
}

export const widget = (group, name, more = {}, version = 'v1') =>
  object(`${group}/${version}`, 'Widget', name, { spec: { size: 1 }, ...more });
