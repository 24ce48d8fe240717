import { chainsOf, headline } from '../../cleanup/chains.ts';
import type { Line, SweepResult } from '../../cleanup/types.ts';
import { nameOf } from '../../object/ref.ts';
import { count } from '../numbers.ts';
import { bullets, code, page, prose, title } from './markdown.ts';
import { problemSection, sentence } from './problems.ts';
import type { CheckReport } from './types.ts';

/** A Namespace can be held by thousands of objects. */
const MOST_LINES_IN_CHAIN = 40;

export function cleanupReport(result: SweepResult, cluster: string): CheckReport {
  const { stuck, released, finished, gaps, problems } = result;
  const failed = stuck.length + problems.length > 0;
  const conclusion = failed ? 'failure' : gaps.length > 0 ? 'neutral' : 'success';
  const icon = { failure: '❌', neutral: '⚠️', success: '✅' }[conclusion];
  const releases = released.map(
    ({ object, finalizer, reason, copy }) =>
      `${code(nameOf(object))}: removed ${code(finalizer)}. Why: ${prose(sentence(reason))} ` +
      `Its saved copy: ${code(`pilotboat cleanup --copy ${copy}`)}`,
  );
  const leftovers = finished.flatMap(({ app, deleted, notes = [] }) => [
    ...deleted.map((object) => `${code(nameOf(object))} of the app ${code(app)}`),
    ...notes.map(prose),
  ]);
  return {
    conclusion,
    title: title(headline(result)),
    summary: page([
      `${icon} **${prose(headline(result))}** on cluster ${code(cluster)}.`,
      problemSection('Problems', problems),
      { head: '### Stuck in Terminating', items: chainsOf(result).map(listOf), noun: 'chain' },
      bullets('Released', releases, 'finalizer'),
      bullets('Deleted, to finish a prune that was cut short', leftovers, 'object'),
      bullets(
        'Could not be listed',
        gaps.map(({ what, cause }) => `${code(what)}: ${prose(cause.text)}`),
        'API',
      ),
    ]),
  };
}

function listOf(chain: Line[]): string {
  const lines = chain
    .slice(0, MOST_LINES_IN_CHAIN)
    .map(
      ({ depth, text, command }) =>
        `${'  '.repeat(depth)}- ${prose(text)}${command ? ` ${code(command)}` : ''}`,
    );
  const rest = chain.length - lines.length;
  return [...lines, ...(rest > 0 ? [`  - _… and ${count(rest, 'more line')}._`] : [])].join('\n');
}
