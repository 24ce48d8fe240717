import type { HealthRule } from '../config/app.ts';

/** CEL: the condition `c` is about the object's present generation, or does not say which it is about. */
const CURRENT = '(!has(c.observedGeneration) || c.observedGeneration >= metadata.generation)';

/** CEL: `holder` has a current condition of this type and status. */
function is(type: string, status = 'True', { holder = 'status', reason = '' } = {}): string {
  const because = reason && ` && has(c.reason) && c.reason == '${reason}'`;
  return `(has(${holder}.conditions) && ${holder}.conditions.exists(c, c.type == '${type}' && c.status == '${status}'${because} && ${CURRENT}))`;
}

function rules(group: string, kinds: string[], rule: Omit<HealthRule, 'group' | 'kind'>): HealthRule[] {
  return kinds.map((kind) => ({ group, kind, ...rule }));
}

/** A Rollout's `observedGeneration` is a string. */
const ROLLOUT_SEEN =
  'has(status.observedGeneration) && string(status.observedGeneration) == string(metadata.generation)';
/**
 * If a change lowers the replicas and also changes the pod template, the controller first only scales. It then
 * reports the old revision as `Healthy` at the new generation, with the old number of replicas.
 */
const ROLLOUT_SHRINKS =
  '(has(status.updatedReplicas) && has(spec.replicas) && status.updatedReplicas > spec.replicas)';
const PHASE = `'its phase is ' + status.phase + (has(status.message) ? ' (' + status.message + ')' : '')`;
const PARENT = { holder: 'p' };

/**
 * Kinds that depart from the usual conditions, or that always have a controller, so that having no status
 * means "not yet". An app's own rules come first.
 */
export const KNOWN_RULES: HealthRule[] = [
  ...rules('cert-manager.io', ['Issuer', 'ClusterIssuer'], { healthy: is('Ready') }),
  ...rules('cert-manager.io', ['Certificate'], {
    healthy: is('Ready'),
    failed: `!${is('Ready')} && ${is('Issuing', 'False', { reason: 'Failed' })}`,
  }),
  ...rules('cert-manager.io', ['CertificateRequest'], {
    healthy: is('Ready'),
    failed: `${is('Denied')} || ${is('InvalidRequest')} || ${is('Ready', 'False', { reason: 'Failed' })}`,
  }),
  ...rules('argoproj.io', ['Rollout'], {
    healthy: `${ROLLOUT_SEEN} && status.phase == 'Healthy' && !${ROLLOUT_SHRINKS}`,
    failed: `${ROLLOUT_SEEN} && status.phase == 'Degraded'`,
    message: `!(${ROLLOUT_SEEN}) ? 'its controller has not yet seen this generation'
      : status.phase == 'Healthy' ? 'it is being scaled down' : ${PHASE}`,
  }),
  ...rules('argoproj.io', ['AnalysisRun', 'Experiment'], {
    healthy: `status.phase == 'Successful'`,
    failed: `status.phase in ['Failed', 'Error']`,
    message: PHASE,
  }),
  // Its conditions name no generation, but `syncedResourceVersion` starts with the one that was synced.
  ...rules('external-secrets.io', ['ExternalSecret'], {
    healthy: `${is('Ready')} && (!has(status.syncedResourceVersion)
      || status.syncedResourceVersion.startsWith(string(metadata.generation) + '-')
      || (has(spec.refreshPolicy) && spec.refreshPolicy == 'CreatedOnce')
      || (has(spec.target) && has(spec.target.immutable) && spec.target.immutable)
      || (has(spec.refreshInterval) && spec.refreshInterval in ['0', '0s']))`,
  }),
  ...rules(
    'external-secrets.io',
    ['SecretStore', 'ClusterSecretStore', 'ClusterExternalSecret', 'PushSecret'],
    {
      healthy: is('Ready'),
    },
  ),
  ...rules('monitoring.coreos.com', ['Prometheus', 'PrometheusAgent', 'Alertmanager', 'ThanosRuler'], {
    healthy: `${is('Available')} && !${is('Reconciled', 'False')}`,
  }),
  ...rules('pkg.crossplane.io', ['Provider', 'Configuration', 'Function'], {
    healthy: `${is('Installed')} && ${is('Healthy')}`,
  }),
  ...rules('gateway.networking.k8s.io', ['GatewayClass'], { healthy: is('Accepted') }),
  ...rules('gateway.networking.k8s.io', ['Gateway'], {
    healthy: `${is('Programmed')} && !${is('Accepted', 'False')}`,
  }),
  ...rules('gateway.networking.k8s.io', ['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute'], {
    healthy: `!has(spec.parentRefs) || spec.parentRefs.all(r, status.parents.exists(p,
        (!has(p.parentRef) || p.parentRef.name == r.name) && ${is('Accepted', 'True', PARENT)})
      && !status.parents.exists(p, ${is('Accepted', 'False', PARENT)} || ${is('ResolvedRefs', 'False', PARENT)}))`,
  }),
];
