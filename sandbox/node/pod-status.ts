import type { KubeObject } from '../../shared/core/types.ts';
import { timestamp, type EventText } from './api.ts';

interface Container {
  name: string;
  image: string;
  /** `Always` makes an init container a sidecar. */
  restartPolicy?: string;
}

interface ContainerStatus {
  name: string;
  image: string;
  imageID: string;
  ready: boolean;
  started: boolean;
  restartCount: number;
  state: { waiting?: { reason: string; message?: string }; running?: object; terminated?: object };
  lastState?: object;
}

export interface PodStatus {
  phase: string;
  startTime?: string;
  observedGeneration?: number;
  conditions?: {
    type: string;
    status: string;
    reason?: string | null;
    message?: string | null;
    lastTransitionTime?: string;
  }[];
  initContainerStatuses?: ContainerStatus[];
  containerStatuses?: ContainerStatus[];
}

export interface Pod extends KubeObject {
  spec: {
    nodeName?: string;
    schedulerName: string;
    schedulingGates?: unknown[];
    restartPolicy: 'Always' | 'OnFailure' | 'Never';
    initContainers?: Container[];
    containers: Container[];
    volumes?: { name: string; persistentVolumeClaim?: { claimName: string }; ephemeral?: object }[];
    affinity?: {
      nodeAffinity?: {
        requiredDuringSchedulingIgnoredDuringExecution?: {
          nodeSelectorTerms: { matchFields?: { operator: string; values: string[] }[] }[];
        };
      };
    };
  };
  status: PodStatus;
}

type Fate = 'waiting' | 'unpullable' | 'looping' | 'failed' | 'unready' | 'ready' | 'completed';

/** The Job controller waits up to ten minutes after a pod failed. An older failure is retried at once. */
const JOB_BACKOFF_MS = 10 * 60_000;

/** What a kubelet would report of a pod, whose containers behave as their images' names say. */
export function simulate(
  pod: Pod,
  { delayed, restarts }: { delayed: boolean; restarts: number },
): { status: PodStatus; events: EventText[] } {
  const { initContainers = [], containers, restartPolicy } = pod.spec;
  const fateOf = ({ image }: Container, otherwise: Fate): Fate => {
    if (image.includes('does-not-exist')) return 'unpullable';
    if (!image.includes('crash') || (delayed && restartPolicy !== 'Always')) return otherwise;
    return restartPolicy === 'Never' ? 'failed' : 'looping';
  };

  let initialized = true;
  const init = initContainers.map((container) => {
    const fate = initialized ? fateOf(container, container.restartPolicy ? 'ready' : 'completed') : 'waiting';
    initialized = fate === 'ready' || fate === 'completed';
    return { container, fate, field: 'initContainers' };
  });
  const usual =
    restartPolicy === 'Always' ? (delayed ? 'unready' : 'ready') : delayed ? 'ready' : 'completed';
  const main = containers.map((container) => {
    const fate = initialized ? fateOf(container, usual) : 'waiting';
    return { container, fate, field: 'containers' };
  });
  const all = [...init, ...main];
  const any = (...fates: Fate[]): boolean => all.some(({ fate }) => fates.includes(fate));

  let phase = 'Running';
  if (any('failed') && !any('unpullable')) phase = 'Failed';
  else if (!initialized || any('unpullable')) phase = 'Pending';
  else if (main.every(({ fate }) => fate === 'completed')) phase = 'Succeeded';

  const unready = main.filter(({ fate }) => fate !== 'ready').map(({ container }) => container.name);
  const whyUnready =
    phase === 'Succeeded' || phase === 'Failed'
      ? { reason: phase === 'Failed' ? 'PodFailed' : 'PodCompleted' }
      : { reason: 'ContainersNotReady', message: `containers with unready status: [${unready.join(' ')}]` };
  const now = timestamp();
  // As with a real kubelet, the time moves only when the condition's status does.
  const since = (type: string, holds: boolean): string =>
    pod.status.conditions?.find((one) => one.type === type && (one.status === 'True') === holds)
      ?.lastTransitionTime ?? now;
  const condition = (type: string, holds: boolean, why = {}): NonNullable<PodStatus['conditions']>[0] => ({
    type,
    status: holds ? 'True' : 'False',
    // In a patch, null removes what an earlier status said.
    ...{ reason: null, message: null, lastTransitionTime: since(type, holds) },
    ...(!holds && why),
  });
  const statusOf = ({ container, fate }: (typeof all)[0]): ContainerStatus =>
    containerStatus(pod, container, fate, restarts);

  return {
    status: {
      phase,
      startTime: pod.status.startTime ?? now,
      observedGeneration: pod.metadata.generation,
      conditions: [
        condition('PodScheduled', true),
        condition('Initialized', initialized, { reason: 'ContainersNotInitialized' }),
        condition('ContainersReady', unready.length === 0, whyUnready),
        condition('Ready', unready.length === 0, whyUnready),
      ],
      initContainerStatuses: init.map(statusOf),
      containerStatuses: main.map(statusOf),
    },
    events: all.flatMap(({ container, fate, field }) =>
      eventsOf(pod, container, fate).map((event) => ({
        ...event,
        fieldPath: `spec.${field}{${container.name}}`,
      })),
    ),
  };
}

const podName = ({ metadata }: Pod): string => `${metadata.name}_${metadata.namespace}(${metadata.uid})`;

function containerStatus(
  pod: Pod,
  { name, image }: Container,
  fate: Fate,
  restarts: number,
): ContainerStatus {
  const base = { name, image, imageID: '', ready: false, started: false, restartCount: 0 };
  const exited = (exitCode: number, at = timestamp()): { terminated: object } => ({
    terminated: { exitCode, reason: exitCode ? 'Error' : 'Completed', startedAt: at, finishedAt: at },
  });
  switch (fate) {
    case 'waiting':
      return { ...base, state: { waiting: { reason: 'PodInitializing' } } };
    case 'unpullable': {
      const message = `Back-off pulling image "${image}"`;
      return { ...base, state: { waiting: { reason: 'ImagePullBackOff', message } } };
    }
    case 'looping': {
      const message = `back-off 40s restarting failed container=${name} pod=${podName(pod)}`;
      const state = { waiting: { reason: 'CrashLoopBackOff', message } };
      return { ...base, restartCount: restarts, state, lastState: exited(1) };
    }
    case 'failed':
      return { ...base, state: exited(1, timestamp(Date.now() - JOB_BACKOFF_MS)) };
    case 'completed':
      return { ...base, state: exited(0) };
    default:
      return {
        ...base,
        ready: fate === 'ready',
        started: true,
        state: { running: { startedAt: timestamp() } },
      };
  }
}

// A healthy pod's Events are left out: they would triple the writes of a large rollout.
function eventsOf(pod: Pod, { name, image }: Container, fate: Fate): EventText[] {
  switch (fate) {
    case 'unpullable':
      return [
        { type: 'Normal', reason: 'Pulling', message: `Pulling image "${image}"` },
        {
          type: 'Warning',
          reason: 'Failed',
          message: `Failed to pull image "${image}": rpc error: code = NotFound desc = failed to resolve reference "${image}": not found`,
        },
        { type: 'Warning', reason: 'Failed', message: 'Error: ErrImagePull' },
        { type: 'Normal', reason: 'BackOff', message: `Back-off pulling image "${image}"` },
        { type: 'Warning', reason: 'Failed', message: 'Error: ImagePullBackOff' },
      ];
    case 'looping':
      return [
        { type: 'Normal', reason: 'Started', message: `Started container ${name}` },
        {
          type: 'Warning',
          reason: 'BackOff',
          message: `Back-off restarting failed container ${name} in pod ${podName(pod)}`,
        },
      ];
    case 'failed':
      return [{ type: 'Normal', reason: 'Started', message: `Started container ${name}` }];
    default:
      return [];
  }
}
