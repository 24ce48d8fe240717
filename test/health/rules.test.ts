import { expressionProblem } from '../../shared/config/cel.ts';
import { groupKind, refOf } from '../../shared/core/ref.ts';
import { KNOWN_RULES } from '../../shared/health/known-rules.ts';
import { healthOf } from '../../shared/health/readiness.ts';
import { rulesFor } from '../../shared/health/rules.ts';
import { yaml } from './support.ts';

async function verdict(type, fields, own = []) {
  const [group, kind] = type.split('/');
  const object = {
    apiVersion: `${group}/v1`,
    kind,
    metadata: { name: 'x', generation: 2 },
    ...yaml(`{${fields}}`),
  };
  const rule = (await rulesFor([refOf(object)], own)).get(groupKind(refOf(object)));
  const { state, message } = healthOf(object, { rule });
  return [state, message].filter(Boolean).join(': ');
}

/** `Ready=True@2:Reason` is a condition, the generation that it is about, and its reason. */
function conditions(...all) {
  const list = all.map((text) => {
    const [, type, status, generation, reason] = /^(\w+)=(\w+)(?:@(\d+))?(?::(\w+))?$/.exec(text);
    return { type, status, observedGeneration: generation && Number(generation), reason };
  });
  return `conditions: ${JSON.stringify(list)}`;
}

const status = (...all) => `status: {${conditions(...all)}}`;
const route = (...parents) =>
  `spec: {parentRefs: [{name: a}, {name: b}]}, status: {parents: [${parents.map(([name, ...all]) => `{parentRef: {name: ${name}}, ${conditions(...all)}}`)}]}`;

// prettier-ignore
test.each([
  ['cert-manager.io/Certificate', '', /^progressing: no controller has reported/],
  ['cert-manager.io/Certificate', status('Ready=True@2'), /^healthy$/],
  ['cert-manager.io/Certificate', status('Ready=True@1'), /^progressing/],
  ['cert-manager.io/Certificate', status('Ready=False@2:DoesNotExist', 'Issuing=True@2'), /^progressing: Ready is False \(DoesNotExist\)/],
  ['cert-manager.io/Certificate', status('Ready=False@2', 'Issuing=False@2:Failed'), /^failed/],
  ['cert-manager.io/Certificate', status('Ready=False@2', 'Issuing=False@1:Failed'), /^progressing/],
  ['cert-manager.io/Certificate', status('Ready=True@1', 'Issuing=True@2:RequestChanged'), /^progressing/],
  ['cert-manager.io/Certificate', status('Ready=True@2', 'Issuing=True@1:IncorrectIssuer'), /^healthy$/],
  ['cert-manager.io/CertificateRequest', status('Denied=True'), /^failed/],
  ['cert-manager.io/ClusterIssuer', status('Ready=True@2'), /^healthy$/],
  ['argoproj.io/Rollout', 'status: {observedGeneration: "2", phase: Healthy}', /^healthy$/],
  ['argoproj.io/Rollout', 'status: {observedGeneration: "1", phase: Healthy}', /^progressing: .*not yet seen/],
  ['argoproj.io/Rollout', 'status: {observedGeneration: "1", phase: Degraded}', /^progressing/],
  ['argoproj.io/Rollout', 'status: {observedGeneration: "2", phase: Paused, message: CanaryPauseStep}', /^progressing: its phase is Paused \(CanaryPauseStep\)/],
  ['argoproj.io/Rollout', 'status: {observedGeneration: "2", phase: Degraded}', /^failed/],
  ['argoproj.io/Rollout', 'spec: {replicas: 1}, status: {observedGeneration: "2", phase: Healthy, updatedReplicas: 2}', /^progressing: it is being scaled down/],
  ['argoproj.io/Rollout', 'spec: {replicas: 2}, status: {observedGeneration: "2", phase: Healthy, replicas: 4, updatedReplicas: 2}', /^healthy$/],
  ['argoproj.io/Rollout', 'spec: {replicas: 0}, status: {observedGeneration: "2", phase: Healthy}', /^healthy$/],
  ['argoproj.io/AnalysisRun', 'status: {phase: Error}', /^failed/],
  ['external-secrets.io/ExternalSecret', `status: {syncedResourceVersion: 2-abc, ${conditions('Ready=True')}}`, /^healthy$/],
  ['external-secrets.io/ExternalSecret', `status: {syncedResourceVersion: 1-abc, ${conditions('Ready=True')}}`, /^progressing/],
  ['external-secrets.io/ExternalSecret', `spec: {refreshPolicy: CreatedOnce}, status: {syncedResourceVersion: 1-abc, ${conditions('Ready=True')}}`, /^healthy$/],
  ['external-secrets.io/ExternalSecret', status('Ready=False:SecretSyncedError'), /^progressing: .*SecretSyncedError/],
  ['monitoring.coreos.com/Prometheus', status('Available=True@2', 'Reconciled=True@2'), /^healthy$/],
  ['monitoring.coreos.com/Prometheus', status('Available=Degraded@2', 'Reconciled=True@2'), /^progressing: Available is Degraded/],
  ['monitoring.coreos.com/Alertmanager', status('Available=True@2', 'Reconciled=False@2'), /^progressing: Reconciled is False/],
  ['gateway.networking.k8s.io/GatewayClass', status('Accepted=Unknown:Pending'), /^progressing/],
  ['gateway.networking.k8s.io/Gateway', status('Accepted=True@2', 'Programmed=True@2'), /^healthy$/],
  ['gateway.networking.k8s.io/Gateway', status('Accepted=True@2', 'Programmed=False@2:AddressNotAssigned'), /^progressing: .*AddressNotAssigned/],
  ['gateway.networking.k8s.io/HTTPRoute', route(['a', 'Accepted=True@2'], ['b', 'Accepted=True@2'], ['gone', 'Accepted=False@1']), /^healthy$/],
  ['gateway.networking.k8s.io/HTTPRoute', route(['a', 'Accepted=True@2']), /^progressing/],
  ['gateway.networking.k8s.io/HTTPRoute', route(['a', 'Accepted=True@2'], ['b', 'Accepted=True@2', 'ResolvedRefs=False@2:BackendNotFound']), /^progressing: .*BackendNotFound/],
  ['gateway.networking.k8s.io/GRPCRoute', 'spec: {parentRefs: [{name: a}]}', /^progressing/],
])('%s with {%s}', async (type, fields, expected) => {
  expect(await verdict(type, fields)).toMatch(expected);
});

describe("an app's own rule", () => {
  const rule = {
    group: 'example.com',
    kind: 'Widget',
    healthy: 'status.ready + 1 > spec.size',
    failed: "status.phase == 'Broken'",
    message: "'ready: ' + string(status.ready)",
  };

  test.each([
    ['spec: {size: 2}, status: {ready: 2}', 'healthy'],
    ['spec: {size: 2}, status: {ready: 1}', 'progressing: ready: 1'],
    ['spec: {size: 2}, status: {ready: 2, phase: Broken}', 'failed: ready: 2'],
    [
      'spec: {size: 2}, status: {ready: 2, observedGeneration: 1}',
      'progressing: its controller has not yet seen generation 2',
    ],
    ['spec: {size: 2}, status: {redy: 2}', 'progressing: its health rule does not hold (No such key: ready)'],
  ])('judges {%s}', async (fields, expected) => {
    expect(await verdict('example.com/Widget', fields, [rule])).toBe(expected);
  });

  test('replaces the known rule for its kind', async () => {
    const own = { group: 'cert-manager.io', kind: 'Certificate', healthy: 'true' };
    expect(await verdict('cert-manager.io/Certificate', '', [own])).toBe('healthy');
  });

  test('is never run on a Secret', async () => {
    const leak = { group: '', kind: 'Secret', healthy: 'false', message: 'data.password' };
    expect((await rulesFor([{ group: '', kind: 'Secret', name: 'x' }], [leak])).size).toBe(0);
  });
});

test('an expression is checked without a cluster', () => {
  expect(expressionProblem("status.conditions.exists(c, c.type == 'Ready')")).toBeUndefined();
  expect(expressionProblem('status.ready ==')).toMatch(/^Unexpected token[^\n]*$/);
  expect(expressionProblem('1 + 1')).toMatch(/int, not a bool/);
  expect(expressionProblem('true', 'string')).toMatch(/bool, not a string/);
});

test('every known rule passes that check', () => {
  const problems = KNOWN_RULES.flatMap(({ healthy, failed = 'false', message = "''" }) => [
    expressionProblem(healthy),
    expressionProblem(failed),
    expressionProblem(message, 'string'),
  ]);
  expect(problems.filter(Boolean)).toEqual([]);
});
