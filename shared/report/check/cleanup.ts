import { count } from '../../core/numbers.ts';
import { nameOf } from '../../core/ref.ts';
import type { Line, SweepResult } from '../../ops/cleanup/types.ts';
import type { Report } from '../report.ts';
import { chainsOf, sweepHeadline } from '../stuck-chains.ts';
import { bullets, code, page, prose, title } from './markdown.ts';
import { problemSection, sentence } from './problems.ts';

/** A Namespace can be held by thousands of objects. */
const MOST_LINES_IN_CHAIN = 40;

export function cleanupReport(result: SweepResult, cluster: string): Report {
  const { stuck, released, finished, gaps, problems } = result;
  const failed = stuck.length + problems.length > 0;
  const conclusion = failed ? 'failure' : gaps.length > 0 ? 'neutral' : 'success';
  const icon = { failure: '❌', neutral: '⚠️', success: '✅' }[conclusion];
  const removals = released.map(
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
    title: title(sweepHeadline(result)),
    summary: page([
      `${icon} **${prose(sweepHeadline(result))}** on cluster ${code(cluster)}.`,
      problemSection('Problems', problems),
      { head: '### Stuck in Terminating', items: chainsOf(result).map(listOf), noun: 'chain' },
      bullets('Finalizers removed', removals, 'finalizer'),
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
