import type { Action, Change, FieldChange } from '../../core/changes.ts';
import { formatCount } from '../../core/numbers.ts';
import { nameOf } from '../../core/ref.ts';
import { fieldLines } from '../fields.ts';
import type { Audience } from '../report.ts';
import { code, codeBlock, folded, prose, table, type Section } from './markdown.ts';

export type AppChange = Change & { app: string };
export type Tense = 'done' | 'planned';

/** The destructive steps come first. */
const PAST: Record<Action, string> = {
  prune: 'pruned',
  replace: 'replaced',
  adopt: 'adopted',
  update: 'updated',
  create: 'created',
  keep: 'kept',
};
const ORDER = Object.keys(PAST) as Action[];
/** Up to this many diffs are shown unfolded. */
const FEW_DIFFS = 3;

export function changesOf(apps: { app: string; changes: Change[] }[]): AppChange[] {
  return apps
    .flatMap(({ app, changes }) => changes.map((change) => ({ ...change, app })))
    .sort((a, b) => ORDER.indexOf(a.action) - ORDER.indexOf(b.action));
}

/** `1 pruned, 2 updated`, or `1 to prune, 2 to update`. */
export function totals(changes: Change[], tense: Tense): string {
  const groups = Map.groupBy(changes, ({ action }) => action);
  return ORDER.filter((action) => groups.has(action))
    .map((action) => {
      const number = formatCount(groups.get(action)!.length);
      return `${number} ${tense === 'done' ? PAST[action] : `to ${action}`}`;
    })
    .join(', ');
}

export function changeTable(changes: AppChange[], tense: Tense, severalApps: boolean): Section {
  const rows = changes.map(({ app, action, object, origin, reason, mutations = [] }) => {
    const word = wordFor(action, tense);
    return [
      action === 'prune' || action === 'replace' ? `**${word}**` : word,
      code(nameOf(object)),
      severalApps ? code(app) : '',
      origin ? code(`${origin.file}:${origin.line}`) : '',
      prose([reason ?? [], mutations].flat().join('; ')),
    ];
  });
  return table('Changes', ['Change', 'Object', 'App', 'Source', 'Why'], rows, 'change');
}

export function diffs(changes: Change[], tense: Tense, audience: Audience): Section {
  const changed = changes.filter(({ fields }) => fields?.length);
  const items = changed.map(({ action, object, fields = [] }) => {
    const lines = fieldLines(audience.public ? fields.map(withoutLiveValue) : fields);
    return folded(
      wordFor(action, tense),
      nameOf(object),
      codeBlock(lines, 'diff'),
      changed.length <= FEW_DIFFS,
    );
  });
  return { items, noun: 'diff' };
}

// What a field holds now was read from the cluster, where someone may have set it by hand.
function withoutLiveValue(field: FieldChange): FieldChange {
  return field.from === undefined ? field : { ...field, from: '(hidden)' };
}

function wordFor(action: Action, tense: Tense): string {
  return tense === 'done' ? PAST[action] : action;
}
