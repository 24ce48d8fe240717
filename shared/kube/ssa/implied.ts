import { isMap, valueAt } from '../../core/json.ts';
import { groupOf } from '../../core/ref.ts';
import type { KubeObject } from '../../core/types.ts';
import { isBuiltIn } from '../kinds.ts';

const BLANK_UNTIL_BOUND = ['volumeName', 'nodeName'];

/**
 * Writes out the defaults that the server derives from other fields, and only once. Unless they are ours, they
 * outlive a change to what they were derived from, and quietly undo it.
 */
export function spellOutImplied(body: KubeObject): void {
  const group = groupOf(body.apiVersion);
  if (group === 'apps' || group === 'batch') nameAccountTwice(body);
  if (group === 'networking.k8s.io' && body.kind === 'NetworkPolicy') listPolicyTypes(body.spec);
}

/**
 * Leaves out what a built-in kind's `spec` has blank, such as a chart's `storageClassName:`. The cluster fills such
 * a field in, and each later apply would try to blank it again.
 */
export function dropBlanks({ apiVersion, spec }: KubeObject): void {
  if (!isMap(spec) || !isBuiltIn(groupOf(apiVersion))) return;
  for (const key in spec) {
    if (spec[key] === null || (spec[key] === '' && BLANK_UNTIL_BOUND.includes(key))) delete spec[key];
  }
}

/** Either name of a pod template's ServiceAccount is filled in from the other. */
function nameAccountTwice(body: KubeObject): void {
  const holder = body.kind === 'CronJob' ? valueAt(body, 'spec', 'jobTemplate') : body;
  const pod = valueAt(holder, 'spec', 'template', 'spec');
  if (!isMap(pod)) return;
  const name = pod.serviceAccountName || pod.serviceAccount;
  if (typeof name === 'string') Object.assign(pod, { serviceAccountName: name, serviceAccount: name });
}

/** Otherwise new egress rules would not be enforced, and dropping the last would block all egress. */
function listPolicyTypes(spec: unknown): void {
  if (!isMap(spec)) return;
  const hasEgress = Array.isArray(spec.egress) && spec.egress.length > 0;
  spec.policyTypes ??= hasEgress ? ['Ingress', 'Egress'] : ['Ingress'];
}
