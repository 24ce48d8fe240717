export interface CleanupSettings {
  /** How long an object may be terminating before it counts as stuck. */
  graceMs: number;
  /** Remove finalizers from objects that are in no app's record, too. Scopes still apply. */
  all: boolean;
  /** Finalizers to remove even if something could still do their work. `*` is any run of characters. */
  finalizers: string[];
  /** Who is not taken for a controller: `argocd`, `flux`, `velero`, `NAMESPACE/ACCOUNT`, `user:NAME`, `group:NAME`. */
  disregard: string[];
}

export const CLEANUP_DEFAULTS: CleanupSettings = {
  graceMs: 600_000,
  all: false,
  finalizers: [],
  disregard: ['argocd', 'flux', 'velero'],
};

/** The form of an entry of `disregard`, and the hint for one that is wrong. */
export const DISREGARD_FORM = /^(argocd|flux|velero|(user|group):.+|[^/:\s]+\/[^/\s]+)$/;
export const DISREGARD_HINT = 'Give argocd, flux, velero, NAMESPACE/ACCOUNT, user:NAME or group:NAME.';
