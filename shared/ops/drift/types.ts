import type { Problem } from '../../core/problem.ts';
import type { ObjectRef, Origin } from '../../core/types.ts';

export interface DriftedField {
  path: string;
  /** Absent for a field that was added. */
  wanted?: unknown;
  /** Absent for a field that was removed. */
  found?: unknown;
  /** The values are secret. Each side that exists is the text `(hidden)`. */
  hidden?: true;
  /** The field manager that changed it, and when. Kubernetes keeps neither for a removal. */
  manager?: string;
  time?: string;
}

export interface DriftedObject {
  object: ObjectRef;
  origin?: Origin;
  state: 'missing' | 'changed';
  fields: DriftedField[];
  healed?: true;
  /** The saved copy of the Secret values that healing overwrote. */
  copy?: string;
  /** Why healing left it as it is. */
  unhealed?: string;
}

export interface AppDrift {
  app: string;
  /**
   * `unchecked`: all or part of it could not be compared. `skipped`: there is nothing to compare, because it is
   * deleted or says `drift: off`. `failed`: healing it, or saving its record, went wrong.
   */
  outcome: 'clean' | 'drifted' | 'healed' | 'unchecked' | 'skipped' | 'failed';
  release?: number;
  /** Why it was not checked, or was skipped. */
  reason?: string;
  /** It was not checked only because someone is working on it, which is no cause for alarm. */
  busy?: true;
  /** It is suspended or half deployed, so nothing heals it. Each drifted object says which. */
  unhealable?: true;
  /** It was resumed or restored, and not deployed since, so the source should be deployed even if it has not moved. */
  needsDeploy?: true;
  objects: DriftedObject[];
  /** Objects of a healthy release that are no longer healthy. Only filled in when asked for. */
  unhealthy: Problem[];
  problems: Problem[];
}

export interface DriftRequest {
  /** By default, every app of the session's target, or every app in the cluster for the CLI. */
  apps?: string[];
  /** `settings` heals the apps that say `drift: heal`, and leaves what programs added. */
  heal: 'never' | 'settings' | 'always';
  /** Heal only these objects (by `idOf`), and only if this is still the app's release. */
  only?: { app: string; release: number; objects: string[] }[];
  checkHealth?: boolean;
}
