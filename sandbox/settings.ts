import { EVENT_NAMES } from '../shared/config/events.ts';
import type { SettingsInput } from '../shared/config/settings.ts';

export const DEMO_REPO = 'acme/deploy';
export const DEMO_CHECK = 'pilotboat / demo';
export const UPLOAD_KEY = 'uploads.tar.gz';
export const CHAT_SECRET = 'sandbox-chat';
export const KUBECONFIG_SECRET = 'sandbox-kubeconfig';

type TargetInput = SettingsInput['targets'][number];

/** A target as the construct takes it. Unless it says otherwise, it may do anything in the sandbox's cluster. */
export type SandboxTarget = Partial<TargetInput> & Pick<TargetInput, 'name'>;

export interface StackOptions {
  /** Their repositories are created. @default `demo` and `uploads` */
  targets?: SandboxTarget[];
  /** For the cluster `sandbox`. @default no grace, so that two sweeps in a row release a finalizer */
  cleanup?: SettingsInput['clusters'][string]['cleanup'];
  /** Any other of the construct's settings. Clusters are added to `sandbox`. */
  settings?: Partial<Omit<SettingsInput, 'targets' | 'github'>>;
}

const TARGETS: SandboxTarget[] = [
  { name: 'demo', github: { repo: DEMO_REPO } },
  { name: 'uploads', s3: { key: UPLOAD_KEY, repos: [DEMO_REPO] } },
];

/** For a person's sandbox: the same targets, which tell the chat of everything. */
export const CHATTY_TARGETS: SandboxTarget[] = TARGETS.map((target) => ({
  ...target,
  notify: [{ slackSecret: CHAT_SECRET, events: EVENT_NAMES }],
}));

export function settingsFor(
  { targets = TARGETS, cleanup, settings }: StackOptions,
  githubUrl: string,
): SettingsInput {
  return {
    ...settings,
    github: { url: githubUrl },
    clusters: {
      sandbox: { kubeconfigSecret: KUBECONFIG_SECRET, cleanup: { grace: '0s', ...cleanup } },
      ...settings?.clusters,
    },
    targets: targets.map((target) => ({
      cluster: 'sandbox',
      namespaces: ['*'],
      clusterScoped: true,
      ...target,
    })),
  };
}
