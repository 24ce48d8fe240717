import { nameOf } from '../core/ref.ts';
import { describeUnverified } from '../health/unverified.ts';
import type { AppStatus, Unread, WorkloadStatus } from '../ops/status/types.ts';
import { paint, plain, problemLines, table } from './terminal.ts';

const COLOURS = { absent: 'dim', present: 'green', terminating: 'yellow' } as const;
const HOLDS = { rollback: 'rolled back', suspended: 'suspended', deleted: 'deleted' };

/** One app in full. */
export function appLines(status: AppStatus): string[] {
  const { app, state, target, release, hold, attempt } = status;
  const facts = [
    target && ['Target:', target],
    release && [
      'Release:',
      `${release.number}, ${release.outcome}, of ${release.revision}, by ${release.by} at ${release.at}`,
    ],
    hold && ['Paused:', `${HOLDS[hold.kind]} by ${hold.by} at ${hold.at}`],
    attempt &&
      attempt.outcome !== 'deleted' && [
        'Last attempt:',
        `${attempt.outcome}, of ${attempt.revision}, at ${attempt.at}`,
      ],
  ].filter((row) => Array.isArray(row));
  const objects = [
    ...status.terminating.map(({ finalizers, ...ref }) => {
      const holders = finalizers.length > 0 ? `, held by ${finalizers.join(', ')}` : '';
      return `${nameOf(ref)} is terminating${holders}`;
    }),
    ...status.missing.map((ref) => `${nameOf(ref)} is missing`),
    ...status.kept.map(({ reason, ...ref }) => `${nameOf(ref)} is kept: ${reason}`),
    ...status.unverified.map(describeUnverified),
    ...status.unread.map(describeUnread),
  ];
  const sections = [
    [`${plain(app)} is ${paint(COLOURS[state], state)}`, ...table(facts)],
    (attempt?.problems ?? []).flatMap((problem) => problemLines('error', problem)),
    status.workloads.flatMap(workloadLines),
    objects.map(plain),
  ].filter((lines) => lines.length > 0);
  return sections.flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}

/** Every app, a line each. */
export function overviewLines(apps: AppStatus[]): string[] {
  if (apps.length === 0) return ['This cluster has no apps.'];
  const rows = apps.map(
    ({ app, state, target, release, hold, attempt, workloads, missing, unread, unverified }) => {
      // A Job counts completions, not replicas.
      const running = workloads.filter(({ kind }) => kind !== 'Job');
      const sum = (field: 'ready' | 'desired'): number =>
        running.reduce((total, one) => total + one[field], 0);
      const kinds = [...new Set(unread.map(({ kind }) => kind))];
      const notes = [
        hold && `${HOLDS[hold.kind]} by ${hold.by}`,
        missing.length > 0 && `${missing.length} missing`,
        unverified.length > 0 && `${unverified.length} not verified`,
        kinds.length > 0 && `unread: ${kinds.join(', ')}`,
      ];
      const ready = running.length > 0 ? `${sum('ready')}/${sum('desired')}` : '-';
      const last = attempt?.outcome ?? '-';
      return [
        app,
        state,
        ready,
        `${release?.number ?? '-'}`,
        last,
        target ?? '-',
        notes.filter(Boolean).join('; '),
      ];
    },
  );
  return table([['APP', 'STATE', 'READY', 'RELEASE', 'LAST ATTEMPT', 'TARGET', 'NOTES'], ...rows]);
}

function workloadLines({ desired, ready, message, pods = [], ...ref }: WorkloadStatus): string[] {
  const count = `${ready}/${desired} ${ref.kind === 'Job' ? 'complete' : 'ready'}`;
  return [
    plain(`${nameOf(ref)}: ${count}${message ? ` (${message})` : ''}`),
    ...table(pods.map(({ name, status }) => [`  ${name}`, status])),
  ];
}

function describeUnread({ kind, namespace, reason }: Unread): string {
  return `${kind} objects${namespace ? ` in ${namespace}` : ''} are unread: ${reason}`;
}
