import { count } from '../../core/numbers.ts';
import { nameOf } from '../../core/ref.ts';
import { showValue } from '../../core/show-value.ts';
import type { AppDrift, DriftedField, DriftedObject } from '../../ops/drift/types.ts';
import type { Audience, Button, Report } from '../report.ts';
import { bullets, clip, code, page, prose, title } from './markdown.ts';
import { headline, problemSection } from './problems.ts';

export interface DriftFacts extends Audience {
  cluster: string;
  /** Who pressed Heal. */
  healedBy?: string;
}

const HEAL: Button = { id: 'heal', label: 'Heal', description: 'Put back the objects listed here' };
const ADVICE = ' To keep a change, commit it. To drop it, press Heal.';
const MOST_FIELDS = 10;
const SIGNS = { success: '✅', failure: '❌', cancelled: '⏳' };

/** The same findings give the same report, so it holds no time of its own. */
export function driftReport(apps: AppDrift[], facts: DriftFacts): Report {
  const objects = apps.flatMap((app) => app.objects);
  const drifted = objects.filter(({ healed }) => !healed);
  const healed = objects.filter(({ healed }) => healed);
  const problems = apps.flatMap((app) => app.problems);
  const unhealthy = apps.flatMap((app) => app.unhealthy);
  const unchecked = apps.filter(({ outcome }) => outcome === 'unchecked');
  const left = [...unchecked, ...apps.filter(({ outcome }) => outcome === 'skipped')];
  const failed =
    drifted.length + problems.length + unhealthy.length > 0 || unchecked.some(({ busy }) => !busy);
  // Branch protection lets `neutral` pass. `cancelled` does not pass, and is not shown as a failure either.
  const conclusion = failed ? 'failure' : unchecked.length > 0 ? 'cancelled' : 'success';
  const healable = apps.some(
    ({ objects, unhealable }) => !unhealable && objects.some(({ healed }) => !healed),
  );
  const findings = [
    drifted.length > 0 && `${count(drifted.length, 'object')} drifted`,
    healed.length > 0 &&
      `${count(healed.length, 'object')} healed${facts.healedBy ? ` by ${facts.healedBy}` : ''}`,
    unhealthy.length > 0 && `${count(unhealthy.length, 'object')} no longer healthy`,
    unchecked.length > 0 && `${count(unchecked.length, 'app')} not checked`,
  ].filter(Boolean);
  const clean = left.length === 0 ? 'No drift' : `No drift found, ${count(left.length, 'app')} not checked`;
  const verdict = findings.join(', ') || (failed ? 'The check could not finish' : clean);
  const items = (list: DriftedObject[]): string[] => list.map((object) => itemOf(object, facts));
  return {
    conclusion,
    title: title(problems.length > 0 ? `${verdict}: ${headline(problems)}` : verdict),
    summary: page([
      `${SIGNS[conclusion]} **${prose(verdict)}** on cluster ${code(facts.cluster)}.${healable ? ADVICE : ''}`,
      problemSection('Problems', problems),
      bullets('Drifted', items(drifted), 'object'),
      bullets('Heal acts on', healable ? apps.flatMap(healLine) : [], 'app'),
      bullets('Healed', items(healed), 'object'),
      problemSection('No longer healthy', unhealthy),
      bullets(
        'Not checked',
        left.map(({ app, reason = '' }) => `${code(app)}: ${prose(reason)}`),
        'app',
      ),
      facts.public && objects.length > 0 && 'This repository is public, so values are left out.',
    ]),
    buttons: healable ? [HEAL] : [],
  };
}

function itemOf(
  { object, state, fields, healed, unhealed, copy }: DriftedObject,
  audience: Audience,
): string {
  const head = `${code(nameOf(object))} ${state === 'missing' ? `${healed ? 'was' : 'is'} missing` : 'was changed'}`;
  const lines = fields.slice(0, MOST_FIELDS).map((field) => {
    const { path, wanted, found, manager, time } = field;
    const who = `${manager ? ` by ${code(manager)}` : ''}${time ? ` at ${prose(timeOf(time))}` : ''}`;
    const values = `\\\n    Wanted: ${valueOf(field, wanted)}\\\n    Found: ${valueOf(field, found)}`;
    return `${code(clip(path, 200))}${who && `,${who}`}${audience.public ? '' : values}`;
  });
  if (fields.length > MOST_FIELDS) lines.push(`_… and ${count(fields.length - MOST_FIELDS, 'more field')}._`);
  if (copy) lines.push(`Its old values are saved: ${code(`pilotboat cleanup --copy ${copy}`)}`);
  if (unhealed) lines.push(`**Not healed:** ${prose(unhealed)}`);
  return [head, ...lines].join('\n  - ');
}

function valueOf({ hidden }: DriftedField, value: unknown): string {
  if (value === undefined) return '_absent_';
  return hidden ? '_hidden_' : code(clip(showValue(value), 200));
}

function timeOf(time: string): string {
  return time.replace(/T(\d\d:\d\d).*Z$/, ' $1 UTC');
}

function healLine({ app, release, objects, unhealable }: AppDrift): string[] {
  const drifted = objects.filter(({ healed }) => !healed).length;
  return drifted > 0 && !unhealable
    ? [`${code(app)}: ${count(drifted, 'object')}, back to release ${release}`]
    : [];
}
