export interface Annotation {
  path: string;
  start_line: number;
  end_line: number;
  annotation_level: 'failure' | 'warning';
  title: string;
  message: string;
}

export interface Button {
  identifier: 'rollback' | 'heal' | 'confirm' | 'plan';
  label: string;
  description: string;
}

/** What a check says, already within GitHub's limits. */
export interface CheckReport {
  /** Absent while the work is in progress. Branch protection lets `success` and `neutral` pass. */
  conclusion?: 'success' | 'failure' | 'neutral' | 'action_required' | 'cancelled';
  /** Plain text: the verdict. It is all that a commit status shows. */
  title: string;
  summary: string;
  text?: string;
  annotations?: Annotation[];
  actions?: Button[];
}

/** Who can read the check. Values from the cluster are left out of a public one. */
export interface Audience {
  public: boolean;
}
