import { FIELD_MANAGER } from '../../core/names.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../core/types.ts';

/** The field managers of each tool whose objects can be adopted. */
const TOOLS: Record<string, RegExp> = {
  kubectl: /^(kubectl(-client-side-apply|-create|-last-applied|-replace)?|before-first-apply)$/,
  helm: /^helm$/,
  argocd: /^argocd-/,
  flux: /^(kustomize|helm)-controller$/,
};

/** Programs that people drive by hand. A browser's requests are named `Mozilla`, and Lens's `node-fetch`. */
const BY_HAND =
  /^(kubectl|oc$|k9s|kubie|lens|freelens|node-fetch|headlamp|dashboard|Mozilla|curl|HTTPie|Wget)/i;

export function isOurs(entry: ManagedFieldsEntry): boolean {
  return entry.manager === FIELD_MANAGER && entry.operation === 'Apply' && !entry.subresource;
}

export function ourEntry(object: KubeObject): ManagedFieldsEntry | undefined {
  return object.metadata.managedFields?.find(isOurs);
}

/** The entries of everyone else, less those that write only status. */
export function otherEntries(object: KubeObject): ManagedFieldsEntry[] {
  return (object.metadata.managedFields ?? []).filter(
    (entry) => !isOurs(entry) && entry.subresource !== 'status',
  );
}

/** A kind with no status subresource has its status written like any other field. */
export function writesStatus({ subresource, fieldsV1 }: ManagedFieldsEntry): boolean {
  return subresource === 'status' || fieldsV1?.['f:status'] !== undefined;
}

export function isByHand({ manager = '' }: ManagedFieldsEntry): boolean {
  return BY_HAND.test(manager);
}

/** Whether the entry is of the tool named, or of the field manager named. */
export function isOfTool({ manager = '' }: ManagedFieldsEntry, tool: string): boolean {
  return manager === tool || (Object.hasOwn(TOOLS, tool) && TOOLS[tool]!.test(manager));
}

/** A deploy tool's entry, or one left by a patch of our own that was cut short. */
export function isOfAnyTool(entry: ManagedFieldsEntry): boolean {
  return entry.manager === FIELD_MANAGER || Object.keys(TOOLS).some((tool) => isOfTool(entry, tool));
}
