import * as fc from 'fast-check';
import { refOf } from '../../shared/core/ref.ts';
import { troubleOf } from '../../shared/health/pods.ts';
import { hasHealth, healthOf } from '../../shared/health/readiness.ts';
import { podSelectorOf } from '../../shared/kube/selectors.ts';
import { yaml } from './support.ts';

const TYPES = {
  Deployment: 'apps/v1',
  StatefulSet: 'apps/v1',
  DaemonSet: 'apps/v1',
  ReplicaSet: 'apps/v1',
  Job: 'batch/v1',
  CronJob: 'batch/v1',
  Ingress: 'networking.k8s.io/v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
  VolumeSnapshot: 'snapshot.storage.k8s.io/v1',
  APIService: 'apiregistration.k8s.io/v1',
  HorizontalPodAutoscaler: 'autoscaling/v2',
  PodDisruptionBudget: 'policy/v1',
  CertificateSigningRequest: 'certificates.k8s.io/v1',
  ValidatingAdmissionPolicy: 'admissionregistration.k8s.io/v1',
  FlowSchema: 'flowcontrol.apiserver.k8s.io/v1',
  VolumeAttachment: 'storage.k8s.io/v1',
  ResourceClaim: 'resource.k8s.io/v1',
  StorageVersionMigration: 'storagemigration.k8s.io/v1beta1',
  ServiceMonitor: 'monitoring.coreos.com/v1',
  Widget: 'example.com/v1',
};

function object(kind, fields) {
  const { metadata, ...rest } = yaml(`{${fields}}`);
  return {
    apiVersion: TYPES[kind] ?? 'v1',
    kind,
    metadata: { name: 'x', generation: 2, ...metadata },
    ...rest,
  };
}

function verdict(kind, fields, options) {
  const { state, message, note } = healthOf(object(kind, fields), options);
  return [state, message ?? note].filter(Boolean).join(': ');
}

const three = 'spec: {replicas: 3}';
const counts = (seen, all, updated, available, more = '') =>
  `status: {observedGeneration: ${seen}, replicas: ${all}, updatedReplicas: ${updated}, availableReplicas: ${available}, ${more}}`;
const written = (time, field = 'f:template') =>
  `metadata: {managedFields: [{manager: pilotboat, time: "${time}", fieldsV1: {"f:spec": {"${field}": {}}}},
    {manager: hpa, subresource: scale, time: "2030-01-01T00:00:00Z", fieldsV1: {"f:spec": {}}}]}`;
const exceeded = `conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, lastUpdateTime: "2026-01-01T10:10:00Z"}]`;
const condition = (type, status, more = '') =>
  `status: {conditions: [{type: ${type}, status: "${status}", ${more}}]}`;
const conditions = (...states) =>
  `status: {conditions: [${states.map((state) => state.replace(/(.*)=(.*)/, '{type: $1, status: "$2"}'))}]}`;
const deleted = 'metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}';

// prettier-ignore
test.each([
  ['Deployment', 'that is rolled out', `${three}, ${counts(2, 3, 3, 3)}`, /^healthy$/],
  ['Deployment', 'with no status', three, /^progressing: .*not yet seen generation 2/],
  ['Deployment', 'whose status is of the old generation', `${three}, ${counts(1, 3, 3, 3)}`, /^progressing: .*not yet seen/],
  ['Deployment', 'whose available pods are the old ones', `${three}, ${counts(2, 4, 1, 3)}`, /^progressing: 1 of 3 replicas are updated/],
  ['Deployment', 'with one old pod left', `${three}, ${counts(2, 4, 3, 3)}`, /^progressing: 1 old replica is/],
  ['Deployment', 'that is short of a pod', `${three}, ${counts(2, 3, 3, 2)}`, /^progressing: 2 of 3 replicas are available/],
  ['Deployment', 'scaled to zero', 'spec: {replicas: 0}, status: {observedGeneration: 2}', /^healthy$/],
  ['Deployment', 'past its deadline', `${written('2026-01-01T10:00:00Z')}, ${three}, ${counts(2, 3, 3, 0, exceeded)}`, /^failed: .*deadline/],
  ['Deployment', 'fixed after its deadline', `${written('2026-01-01T10:20:00Z')}, ${three}, ${counts(2, 3, 3, 0, exceeded)}`, /^progressing/],
  ['Deployment', 'fixed just before its deadline', `${written('2026-01-01T10:09:59Z')}, ${three}, ${counts(2, 3, 3, 0, exceeded)}`, /^progressing/],
  ['Deployment', 'paused by someone', `spec: {replicas: 3, paused: true}, ${counts(2, 3, 0, 3)}`, /^progressing: someone paused/],
  ['Deployment', 'paused by its manifest', `${written('2026-01-01T10:00:00Z', 'f:paused')}, spec: {replicas: 3, paused: true}, ${counts(2, 3, 0, 3)}`, /^healthy: its manifest pauses it/],
  ['Deployment', 'being deleted', `${deleted}, ${three}, ${counts(2, 3, 3, 3)}`, /^progressing: it is terminating/],
  ['StatefulSet', 'in mid-rollout', `${three}, ${counts(2, 3, 2, 3)}`, /^progressing: 2 of 3/],
  ['StatefulSet', 'on OnDelete', `spec: {replicas: 3, updateStrategy: {type: OnDelete}}, ${counts(2, 3, 0, 3)}`, /^healthy: 3 of 3 pods stay on the old revision/],
  ['StatefulSet', 'on OnDelete with a pod down', `spec: {replicas: 3, updateStrategy: {type: OnDelete}}, ${counts(2, 3, 0, 2)}`, /^progressing/],
  ['StatefulSet', 'at its partition', `spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, ${counts(2, 3, 1, 3)}`, /^healthy: 2 of 3 .*partition 2/],
  ['StatefulSet', 'short of its partition', `spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, ${counts(2, 3, 1, 3)}`, /^progressing/],
  ['DaemonSet', 'on every node', 'status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}', /^healthy$/],
  ['DaemonSet', 'old on one node', 'status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}', /^progressing/],
  ['DaemonSet', 'that is new', 'status: {desiredNumberScheduled: 0}', /^progressing/],
  ['DaemonSet', 'that matches no node', 'status: {observedGeneration: 2}', /^healthy: no node/],
  ['ReplicaSet', 'that is short of a pod', `${three}, ${counts(2, 3, 0, 2)}`, /^progressing/],
  ['ReplicationController', 'that has its pods', `${three}, ${counts(2, 3, 0, 3)}`, /^healthy$/],
  ['Job', 'that runs', 'status: {active: 1}', /^progressing/],
  ['Job', 'that is complete and deleting itself', `${deleted}, ${condition('Complete', 'True')}`, /^healthy$/],
  ['Job', 'that is bound to fail', condition('FailureTarget', 'True', 'reason: DeadlineExceeded'), /^failed: .*DeadlineExceeded/],
  ['Job', 'that is suspended', 'spec: {suspend: true}', /^healthy: it is suspended/],
  ['Pod', 'that is ready', condition('Ready', 'True'), /^healthy$/],
  ['Pod', 'that was ready before its image changed', 'status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}', /^progressing/],
  ['Pod', 'that failed', 'status: {phase: Failed}', /^failed/],
  ['PersistentVolumeClaim', 'that is pending', 'status: {phase: Pending}', /^progressing/],
  ['PersistentVolumeClaim', 'that is bound', 'status: {phase: Bound}', /^healthy$/],
  ['PersistentVolumeClaim', 'that is lost', 'status: {phase: Lost}', /^failed/],
  ['Service', 'with no address yet', 'spec: {type: LoadBalancer}, status: {loadBalancer: {}}', /^progressing/],
  ['Service', 'with a host name', 'spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{hostname: a}]}}', /^healthy$/],
  ['CustomResourceDefinition', 'that is established', condition('Established', 'True'), /^healthy$/],
  ['CustomResourceDefinition', 'whose names are taken', condition('NamesAccepted', 'False'), /^failed/],
  ['Widget', 'with no status', 'status: {}', /^unreported$/],
  ['Widget', 'with a status of its own design', 'status: {phase: Odd}', /^unreported$/],
  ['Widget', 'that is ready', condition('Ready', 'True'), /^healthy$/],
  ['Widget', 'that is not ready', condition('Ready', 'False', 'reason: NoDisk, message: full'), /^progressing: Ready is False \(NoDisk: full\)/],
  ['Widget', 'that is not available', condition('Available', 'Unknown'), /^progressing/],
  ['Widget', 'that was ready a generation ago', condition('Ready', 'True', 'observedGeneration: 1'), /^progressing/],
  ['Widget', 'whose controller lags', 'status: {observedGeneration: 1}', /^progressing/],
  ['Widget', 'that is reconciling', condition('Reconciling', 'True'), /^progressing/],
  ['Widget', 'that is stalled', condition('Stalled', 'True'), /^failed/],
  ['Widget', 'that did not succeed', condition('Succeeded', 'False'), /^failed/],
  ['Widget', 'that ACK gave up on', conditions('ACK.Terminal=True', 'ACK.ResourceSynced=False'), /^failed: ACK.Terminal/],
  ['Widget', 'that ACK is creating', conditions('ACK.ResourceSynced=False'), /^progressing/],
  ['Widget', 'that ACK will try again', conditions('ACK.ResourceSynced=True', 'ACK.Recoverable=True'), /^progressing/],
  ['Widget', 'that ACK has synced', conditions('ACK.Terminal=False', 'ACK.ResourceSynced=True'), /^healthy$/],
  ['Widget', 'that Crossplane cannot update', conditions('Ready=True', 'Synced=True', 'LastAsyncOperation=False'), /^progressing: LastAsync/],
  ['Widget', 'that Crossplane has only synced', `metadata: {finalizers: [finalizer.managedresource.crossplane.io]}, ${conditions('Synced=True')}`, /^progressing/],
  ['Widget', 'that only ever says Synced', conditions('Synced=True'), /^healthy$/],
  ['Widget', 'that was ready, and then not', conditions('Ready=True', 'Ready=False'), /^progressing/],
  ['Widget', 'that was stalled, and then ready', conditions('Stalled=True', 'Ready=False', 'Stalled=False', 'Ready=True'), /^healthy$/],
  ['Widget', 'whose phase is a failure', 'status: {phase: PartiallyFailed, message: no disk}', /^failed: its phase is PartiallyFailed \(no disk\)/],
  ['Widget', 'whose state is an error', 'status: {state: ERROR}', /^failed/],
  ['Widget', 'that is failing over', 'status: {phase: Failing over}', /^unreported$/],
  ['Widget', 'that runs', 'status: {phase: Running}', /^healthy$/],
  ['Widget', 'that was seen and is pending', 'status: {observedGeneration: 2, phase: Pending}', /^unreported$/],
  ['VolumeSnapshot', 'with an error', 'status: {readyToUse: false, error: {message: no class}}', /^progressing: .*no class/],
  ['VolumeSnapshot', 'that can be used', 'status: {readyToUse: true}', /^healthy$/],
  ['APIService', 'that is down', condition('Available', 'False', 'reason: ServiceNotFound'), /^progressing: .*ServiceNotFound/],
  ['APIService', 'that is up', condition('Available', 'True'), /^healthy$/],
  ['HorizontalPodAutoscaler', 'with no target', condition('AbleToScale', 'False', 'reason: FailedGetScale'), /^progressing/],
  ['HorizontalPodAutoscaler', 'with a rival', condition('ScalingActive', 'False', 'reason: AmbiguousSelector'), /^progressing/],
  ['HorizontalPodAutoscaler', 'with no metrics', condition('ScalingActive', 'False', 'reason: FailedGetResourceMetric'), /^healthy: ScalingActive/],
  ['PodDisruptionBudget', 'that cannot be worked out', condition('DisruptionAllowed', 'False', 'reason: SyncFailed'), /^progressing/],
  ['PodDisruptionBudget', 'with no pod to spare', condition('DisruptionAllowed', 'False', 'reason: InsufficientPods'), /^healthy: it allows no/],
  ['Ingress', 'with no controller', 'status: {loadBalancer: {}}', /^healthy: no ingress controller/],
  ['Ingress', 'with a broken port', 'status: {loadBalancer: {ingress: [{ports: [{port: 443, error: NoCertificate}]}]}}', /^progressing: .*NoCertificate/],
  ['CronJob', 'whose last run failed', 'status: {lastScheduleTime: "2026-01-02T00:00:00Z", lastSuccessfulTime: "2026-01-01T00:00:00Z"}', /^healthy: its last run/],
  ['PersistentVolume', 'that failed', 'status: {phase: Failed, message: no deleter}', /^failed: .*no deleter/],
  ['PersistentVolumeClaim', 'that cannot grow', 'status: {phase: Bound, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}', /^failed/],
  ['PersistentVolumeClaim', 'that is growing', 'status: {phase: Bound, conditions: [{type: Resizing, status: "True"}]}', /^healthy: Resizing/],
  ['Pod', 'that cannot be resized', condition('PodResizePending', 'True', 'reason: Infeasible'), /^failed/],
  ['CertificateSigningRequest', 'that was denied', condition('Denied', 'True'), /^failed/],
  ['ValidatingAdmissionPolicy', 'with a type error', 'status: {typeChecking: {expressionWarnings: [{fieldRef: spec.x}]}}', /^healthy: spec.x/],
  ['FlowSchema', 'with no priority level', condition('Dangling', 'True'), /^progressing/],
  ['VolumeAttachment', 'with an error', 'status: {attachError: {message: busy}}', /^progressing: .*busy/],
  ['ResourceClaim', 'with a broken device', 'status: {devices: [{conditions: [{type: Ready, status: "False"}]}]}', /^progressing/],
  ['StorageVersionMigration', 'that failed', condition('Failed', 'True'), /^failed/],
  ['Node', 'that is down', condition('Ready', 'Unknown'), /^progressing/],
])('a %s %s', (kind, _, fields, expected) => {
  expect(verdict(kind, fields)).toMatch(expected);
});

test('a hook must run to its end', () => {
  expect(verdict('Pod', condition('Ready', 'True'), { hook: true })).toMatch(/^progressing/);
  expect(verdict('Pod', 'status: {phase: Succeeded}', { hook: true })).toBe('healthy');
  expect(verdict('Job', 'spec: {suspend: true}', { hook: true })).toMatch(/^progressing/);
});

test('only kinds that have a health need to be read', () => {
  const reads = (kind, fields = '') => hasHealth(refOf(object(kind, fields)), object(kind, fields));
  expect(
    ['ConfigMap', 'CronJob', 'Ingress', 'Service', 'ServiceMonitor'].filter((kind) => reads(kind)),
  ).toEqual(['CronJob', 'Ingress']);
  expect([reads('Service', 'spec: {type: LoadBalancer}'), reads('Widget'), reads('VolumeSnapshot')]).toEqual([
    true,
    true,
    true,
  ]);
});

test('no status that a custom resource can have makes the check throw', () => {
  const lists = fc.array(
    fc.oneof(
      fc.jsonValue(),
      fc.record({ type: fc.constantFrom('Ready', 'Stalled'), status: fc.string(), reason: fc.string() }),
    ),
  );
  fc.assert(
    fc.property(
      fc.oneof(fc.jsonValue(), fc.record({ conditions: fc.oneof(lists, fc.jsonValue()) })),
      (status) => {
        expect(healthOf({ ...object('Widget', ''), status }).state).toMatch(
          /^(healthy|progressing|failed|unreported)$/,
        );
      },
    ),
    { seed: 2 },
  );
});

// prettier-ignore
test.each([
  ['cannot be placed', condition('PodScheduled', 'False', 'reason: Unschedulable, message: no room'), { reason: 'Unschedulable', detail: 'no room' }],
  ['was evicted', 'status: {phase: Failed, reason: Evicted, message: low disk}', { reason: 'Evicted', detail: 'low disk' }],
  ['waits for its init container',
    'status: {initContainerStatuses: [{name: a, state: {terminated: {exitCode: 0}}}, {name: b, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}], containerStatuses: [{name: c, state: {waiting: {reason: PodInitializing}}}]}',
    { container: 'b', reason: 'CrashLoopBackOff', detail: 'last ended with OOMKilled: exit code 137' }],
  ['printed a secret as it died', 'status: {containerStatuses: [{name: a, state: {terminated: {reason: Error, exitCode: 2, message: hunter2}}}]}', { container: 'a', reason: 'Error', detail: 'exit code 2' }],
  ['is ready', condition('Ready', 'True'), undefined],
])('the trouble with a pod that %s', (_, fields, expected) => {
  expect(troubleOf(object('Pod', fields))).toEqual(expected);
});

test("a workload's selector becomes a query, expressions included", () => {
  const expressions =
    '[{key: b, operator: In, values: [p, q]}, {key: c, operator: NotIn, values: [r]}, {key: d, operator: Exists}, {key: e, operator: DoesNotExist}]';
  const deployment = object(
    'Deployment',
    `spec: {selector: {matchLabels: {a: x}, matchExpressions: ${expressions}}}`,
  );
  expect(podSelectorOf(deployment)).toBe('a=x,b in (p,q),c notin (r),d,!e');
  expect(podSelectorOf(object('ReplicationController', 'spec: {selector: {a: x}}'))).toBe('a=x');
});
