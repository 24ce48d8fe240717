import { isMap, valueAt } from '../../core/json.ts';
import { groupKind, refOf } from '../../core/ref.ts';
import type { KubeObject } from '../../core/types.ts';
import { locate, ownedFields, reaches, type Member } from './fieldset.ts';
import { ourEntry } from './managers.ts';

// Controllers add fields to objects all the time, so an addition by a program is drift only where it decides
// what code runs or who has access: in a pod's spec, and in RBAC rules and subjects.

const RBAC_FIELDS: Record<string, string[]> = {
  'rbac.authorization.k8s.io/Role': ['f:rules'],
  'rbac.authorization.k8s.io/ClusterRole': ['f:rules', 'f:aggregationRule'],
  'rbac.authorization.k8s.io/RoleBinding': ['f:subjects'],
  'rbac.authorization.k8s.io/ClusterRoleBinding': ['f:subjects'],
};
const CONTAINER_LISTS = ['f:containers', 'f:initContainers'];
/** What custom resources call a pod template, in which they often let the containers be left out. */
const POD_TEMPLATE = /^f:\w*pod_?(template|spec)\w*$/i;
/** Maps whose keys are the user's own, so that one named `containers` means nothing. */
const FREE_FORM = ['f:metadata', 'f:data', 'f:binaryData', 'f:stringData'];
/** The token volume that the API server gives each Pod, under a random name. */
const TOKEN_VOLUME =
  /^k:\{"(name":"kube-api-access-|mountPath":"\/var\/run\/secrets\/kubernetes\.io\/serviceaccount")/;

/** Tells the fields of an object in which any program's addition is drift. It needs only metadata. */
export function watchedIn(object: KubeObject): (member: Member) => boolean {
  const kind = groupKind(refOf(object));
  const rbac = RBAC_FIELDS[kind];
  if (rbac) {
    // The control plane fills in the rules of an aggregated ClusterRole.
    const aggregated = reaches(ourEntry(object)?.fieldsV1, ['f:aggregationRule']);
    return ([field]) => !aggregated && rbac.includes(field!);
  }
  const owned = ownedFields(object);
  const isPodSpec = (member: Member): boolean =>
    POD_TEMPLATE.test(member.at(-1)!) ||
    CONTAINER_LISTS.some((list) => {
      const path = locate(object, [...member, list]);
      return path ? isContainerList(valueAt(object, ...path)) : reaches(owned, [...member, list]);
    });
  return (member) =>
    !member.some((step) => FREE_FORM.includes(step) || (kind === '/Pod' && TOKEN_VOLUME.test(step))) &&
    member.some((_, index) => isPodSpec(member.slice(0, index + 1)));
}

function isContainerList(value: unknown): boolean {
  return Array.isArray(value) && value.every(isMap);
}
