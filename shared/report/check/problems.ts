import { describeProblem, type Problem } from '../../core/problem.ts';
import { nameOf } from '../../core/ref.ts';
import type { Remark } from '../report.ts';
import { clip, code, codeBlock, prose, type Section } from './markdown.ts';

/** A git host takes them in batches, and limits how often we may write. */
const MOST_REMARKS = 200;

export function problemSection(heading: string, problems: Problem[], noun = 'problem'): Section {
  return { head: `### ${heading}`, items: problems.map(paragraphOf), noun };
}

function paragraphOf({ object, origin, step, cause, remedy, details }: Problem): string {
  const place = [object && nameOf(object), origin && `${origin.file}:${origin.line}`].flatMap((text) =>
    text ? code(text) : [],
  );
  const lines = [
    place.length > 0 && `${place.join(' at ')}, in the ${step} step`,
    `**Cause:** ${prose(sentence(cause))}`,
    remedy && `**Fix:** ${prose(remedy)}`,
  ];
  const paragraph = lines.filter(Boolean).join('\\\n');
  return details?.length ? `${paragraph}\n\n${codeBlock(details)}` : paragraph;
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** The first problem in a few words, for a title. */
export function headline([first]: Problem[]): string {
  if (!first) return '';
  // What a wait saw ends with the most telling part, such as a pod's reason.
  const cause = first.step === 'wait' ? first.cause.split('. ').at(-1)! : first.cause;
  return first.object
    ? `${nameOf(first.object)}: ${cause}`
    : describeProblem({ ...first, remedy: undefined });
}

export function remarksOn(problems: Problem[], warnings: Problem[]): Remark[] {
  const at = (severity: Remark['severity']) => (problem: Problem) => {
    const { origin, object, step } = problem;
    if (!origin?.file) return [];
    const line = Math.max(1, origin.line);
    const message = describeProblem({ ...problem, origin: undefined, object: undefined });
    return {
      file: origin.file,
      line,
      severity,
      title: clip(object ? `${nameOf(object)}: ${step}` : step, 255),
      message: clip(message, 1000),
    };
  };
  return [...problems.flatMap(at('error')), ...warnings.flatMap(at('warning'))].slice(0, MOST_REMARKS);
}
