import type { Action, Change } from '../core/changes.ts';
import { formatDuration } from '../core/duration.ts';
import { count } from '../core/numbers.ts';
import type { Problem } from '../core/problem.ts';
import { nameOf } from '../core/ref.ts';
import type { AppPlan, AppResult, Outcome } from '../core/result.ts';
import { showValue } from '../core/show-value.ts';
import { countUnverified, describeUnverified } from '../health/unverified.ts';
import type { AppDrift, DriftedField } from '../ops/drift/types.ts';
import { fieldLines } from './fields.ts';
import { paint, plain, problemLines } from './terminal.ts';

// Plans, results and drift, for a terminal.

type Colour = 'green' | 'yellow' | 'red' | 'cyan' | 'dim';

const ACTIONS: Record<Action, { sign: string; done: string; colour: Colour }> = {
  create: { sign: '+', done: 'created', colour: 'green' },
  update: { sign: '~', done: 'updated', colour: 'yellow' },
  adopt: { sign: '>', done: 'adopted', colour: 'cyan' },
  replace: { sign: '!', done: 'replaced', colour: 'red' },
  prune: { sign: '-', done: 'pruned', colour: 'red' },
  keep: { sign: '=', done: 'kept', colour: 'dim' },
};

const OUTCOMES: Record<Outcome, [string, Colour]> = {
  healthy: ['is healthy', 'green'],
  applied: ['is applied, with no wait for health', 'green'],
  deleted: ['is deleted', 'green'],
  held: ['is suspended, pinned or deleted, and was skipped', 'yellow'],
  pending: ['was interrupted. Run the command again to go on', 'yellow'],
  blocked: ['was not deployed', 'red'],
  failed: ['failed', 'red'],
  unhealthy: ['is unhealthy', 'red'],
  'rolled-back': ['was unhealthy, and is rolled back', 'red'],
};

export function planLines({ app, changes, hooks, unchanged, refusals, skipped }: AppPlan): string[] {
  const totals = totalsOf(changes, unchanged, (action) => `to ${action}`);
  const verdict = refusals.length > 0 ? paint('red', 'a deploy would be refused') : totals;
  return [
    ...changes.flatMap((change) => changeLines(change, change.action)),
    ...hooks.map(
      ({ phase, object }) => `${paint('cyan', '* run')} the ${phase} hook ${plain(nameOf(object))}`,
    ),
    ...(skipped ? [plain(skipped)] : []),
    `${paint('bold', app)}: ${verdict}`,
  ];
}

export function resultLines({
  app,
  outcome,
  release,
  changes,
  unchanged,
  undone,
  notes,
  unverified = [],
  timings,
}: AppResult): string[] {
  const [verdict, colour]: [string, Colour] =
    outcome === 'healthy' && unverified.length > 0
      ? [`passed, with ${countUnverified(unverified)}`, 'yellow']
      : OUTCOMES[outcome];
  const took = formatDuration(Object.values(timings).reduce((sum, time) => sum + time, 0));
  const totals =
    changes.length + unchanged > 0 && outcome !== 'held'
      ? totalsOf(changes, unchanged, (action) => ACTIONS[action].done)
      : '';
  const facts = [release !== undefined && `release ${release}`, totals, outcome !== 'blocked' && took].filter(
    Boolean,
  );
  return [
    ...changes.flatMap((change) => changeLines(change, ACTIONS[change.action].done)),
    ...undone.map(({ object, stays }) =>
      plain(stays ? `not undone: ${nameOf(object)}: ${stays}` : `undone: ${nameOf(object)}`),
    ),
    ...notes.map(plain),
    ...unverified.map(describeUnverified).map(plain),
    `${paint('bold', app)} ${paint(colour, verdict)}${facts.length > 0 ? ` (${facts.join('; ')})` : ''}`,
  ];
}

export function driftLines({ app, outcome, reason, release, objects }: AppDrift): string[] {
  const counted = count(objects.length, 'object');
  const verdicts: Record<AppDrift['outcome'], string> = {
    clean: paint('green', `no drift from release ${release}`),
    healed: paint('green', `healed ${counted}`),
    drifted: paint('yellow', `${counted} drifted from release ${release}`),
    unchecked: paint('yellow', `not checked, because ${plain(reason ?? '')}`),
    skipped: `skipped, because ${plain(reason ?? '')}`,
    failed: paint('red', 'could not be checked in full'),
  };
  return [
    ...objects.flatMap(({ object, state, fields, healed, unhealed, copy }) => [
      `${paint(healed ? 'green' : 'yellow', healed ? `healed (${state})` : state)} ${plain(nameOf(object))}`,
      ...fields.map((field) => `    ${plain(driftedFieldText(field))}`),
      ...(copy ? [`    its old values are saved: pilotboat cleanup --copy ${copy}`] : []),
      ...(unhealed ? [`    not healed: ${plain(unhealed)}`] : []),
    ]),
    `${paint('bold', app)}: ${verdicts[outcome]}`,
  ];
}

/** Warnings, then errors, for standard error. */
export function troubleLines(
  parts: { warnings?: Problem[]; problems?: Problem[]; refusals?: Problem[] }[],
): string[] {
  const errors = parts.flatMap(({ problems = [], refusals = [] }) => [...problems, ...refusals]);
  return [
    ...parts.flatMap(({ warnings = [] }) => warnings).flatMap((problem) => problemLines('warning', problem)),
    ...errors.flatMap((problem) => problemLines('error', problem)),
  ];
}

function changeLines(
  { action, object, reason, fields = [], mutations = [] }: Change,
  word: string,
): string[] {
  const { sign, colour } = ACTIONS[action];
  const colours: Record<string, Colour> = { '+': 'green', '-': 'red' };
  return [
    `${paint(colour, `${sign} ${word}`)} ${plain(nameOf(object) + (reason ? `: ${reason}` : ''))}`,
    ...fieldLines(fields).map((line) => `    ${paint(colours[line[0]!] ?? 'dim', plain(line))}`),
    ...mutations.map((line) => `    ${paint('cyan', '*')} ${plain(line)}`),
  ];
}

function totalsOf(changes: Change[], unchanged: number, word: (action: Action) => string): string {
  const byAction = Object.groupBy(changes, ({ action }) => action);
  const counts = (Object.keys(ACTIONS) as Action[]).flatMap((action) =>
    byAction[action] ? [`${byAction[action].length} ${word(action)}`] : [],
  );
  return [...counts, `${unchanged} unchanged`].join(', ');
}

function driftedFieldText({ path, wanted, found, hidden, manager, time }: DriftedField): string {
  const show = (value: unknown): string =>
    value === undefined ? 'nothing' : hidden ? String(value) : showValue(value);
  const who = manager ? ` (by ${manager}${time ? ` at ${time}` : ''})` : '';
  return `${path}: wanted ${show(wanted)}, found ${show(found)}${who}`;
}
