import { traitsOf } from '../core/annotations.ts';
import { valueAt } from '../core/json.ts';
import { Failure } from '../core/problem.ts';
import { groupKind } from '../core/ref.ts';
import type { KubeObject } from '../core/types.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Resource } from '../kube/discovery.ts';
import { isBuiltIn } from '../kube/kinds.ts';
import {
  bindsOnFirstUse,
  classOfUnusedPvc,
  expectsStatus,
  lastStateOf,
  unansweredChangeOf,
} from './evidence.ts';
import type { Health } from './health.ts';
import { healthOf, type HealthCheck } from './readiness.ts';
import type { Subject } from './types.ts';
import { behindItsWorkload } from './workload-ref.ts';

type Decided = Exclude<Health, { state: 'unreported' }>;

export interface Assessment {
  health: Decided;
  /** The result to use if the object does not change for a while. */
  otherwise?: { afterMs: number; health: Decided };
}

/** How long a controller is given to report on a custom resource that was created or changed. */
const FIRST_STATUS_MS = 5000;

/** Decides the health of one wait's subjects: by their status, and by the cluster where that is not enough. */
export class Assessor {
  readonly #cluster: Cluster;
  readonly #subjects: Subject[];
  readonly #rules: Map<string, HealthCheck>;
  readonly #deadline: number;
  readonly #lastWrite: number;
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(cluster: Cluster, subjects: Subject[], rules: Map<string, HealthCheck>, deadline: number) {
    this.#cluster = cluster;
    this.#subjects = subjects;
    this.#rules = rules;
    this.#deadline = deadline;
    this.#lastWrite = subjects.reduce((last, { writtenAt }) => Math.max(last, Number(writtenAt) || 0), 0);
  }

  async resourceOf({ ref, body, origin }: Subject): Promise<Resource> {
    // A rule is written for the manifest's version. Our own checks read the preferred one, since an old
    // version, such as autoscaling/v1, can lack conditions.
    const isOwnCheck = isBuiltIn(ref.group) && !this.#rules.has(groupKind(ref));
    const version = isOwnCheck ? undefined : body.apiVersion.split('/').pop();
    for (const fresh of [false, true]) {
      const discovery = await this.#cluster.discover(fresh);
      // This deploy's CRD may have added the version, and stopped serving those that were discovered before.
      const resource = discovery.find(ref, version) ?? (fresh ? discovery.find(ref) : undefined);
      if (resource) return resource;
    }
    const cause = `its health cannot be read, because the cluster does not serve ${body.apiVersion} now`;
    throw new Failure({ step: 'wait', object: ref, origin, cause });
  }

  async present(subject: Subject, resource: Resource, live: KubeObject): Promise<Assessment> {
    const health =
      (await behindItsWorkload(this.#cluster, live, this.#subjects)) ?? this.#healthOf(subject, live);
    if (health.state === 'unreported') return this.#unreported(resource, live, health.reason);
    const isConventional = !isBuiltIn(resource.group) && !this.#rules.has(groupKind(resource));
    const changedAt = isConventional ? unansweredChangeOf(subject, live) : undefined;
    if (changedAt !== undefined) {
      // The status is about the spec before, so neither its success nor its failure counts.
      return health.state === 'healthy'
        ? this.#awaitReport(changedAt, 'its controller has not reported since it was changed')
        : { health: { state: 'progressing', message: health.message } };
    }
    // A failure that is older than a write to another object, say a missing Secret, may be what that write
    // fixes. Versions of two kinds do not compare on every cluster, but a wrong guess only waits longer.
    if (
      health.state === 'failed' &&
      !health.final &&
      Number(live.metadata.resourceVersion) < this.#lastWrite
    ) {
      return { health: { state: 'progressing', message: health.message } };
    }
    if (health.state === 'progressing' && groupKind(resource) === '/PersistentVolumeClaim') {
      const name = classOfUnusedPvc(live);
      const late = name && this.#ask(`class ${name}`, () => bindsOnFirstUse(this.#cluster, live, name));
      // If a workload uses the PVC, its own health covers the binding.
      if (await late) return { health: { state: 'healthy' } };
    }
    return { health };
  }

  /** `last` is the state that it was deleted in, if that was seen. */
  async absent(subject: Subject, resource: Resource, last?: KubeObject): Promise<Assessment> {
    const isJob = groupKind(resource) === 'batch/Job';
    if (isJob) last ??= await lastStateOf(this.#cluster, resource, subject);
    const end = last && this.#endOf(subject, last);
    if (end) return { health: end };
    if (isJob && !last && valueAt(subject.body, 'spec', 'ttlSecondsAfterFinished') !== undefined) {
      const unverified =
        'it finished and deleted itself (ttlSecondsAfterFinished) before its result could be read';
      return { health: { state: 'healthy', unverified } };
    }
    return { health: { state: 'failed', message: 'it was deleted before it became healthy', final: true } };
  }

  hasEnded(subject: Subject, last: KubeObject): boolean {
    return this.#endOf(subject, last) !== undefined;
  }

  #endOf(subject: Subject, last: KubeObject): Decided | undefined {
    if (groupKind(subject.ref) !== 'batch/Job') return undefined;
    const health = healthOf(last, { hook: true });
    return health.state === 'healthy' || health.state === 'failed' ? health : undefined;
  }

  #healthOf({ ref, body }: Subject, live: KubeObject): Health {
    return healthOf(live, { rule: this.#rules.get(groupKind(ref)), hook: traitsOf(body).hook !== undefined });
  }

  async #unreported(resource: Resource, live: KubeObject, reason: string): Promise<Assessment> {
    const isStatusless =
      !live.status && !(await this.#ask(groupKind(resource), () => expectsStatus(this.#cluster, resource)));
    if (isStatusless) return { health: { state: 'healthy' } };
    return this.#awaitReport(Date.parse(live.metadata.creationTimestamp ?? ''), reason);
  }

  /** A controller may never report, so it is given a short while, and then the object is not verified. */
  #awaitReport(since: number, reason: string): Assessment {
    const health: Decided = { state: 'healthy', unverified: reason };
    const afterMs = Math.min(since + FIRST_STATUS_MS - this.#cluster.now(), this.#deadline - Date.now());
    if (!(afterMs > 0)) return { health };
    return { health: { state: 'progressing', message: reason }, otherwise: { afterMs, health } };
  }

  #ask(question: string, answer: () => Promise<boolean>): Promise<boolean> {
    if (!this.#answers.has(question)) this.#answers.set(question, answer());
    return this.#answers.get(question)!;
  }
}
