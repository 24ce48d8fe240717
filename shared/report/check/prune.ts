import { count } from '../../core/numbers.ts';
import { nameOf } from '../../core/ref.ts';
import type { AppResult, LargePrune } from '../../core/result.ts';
import { confirmationRequest } from '../../plan/large-prune.ts';
import type { Button, Report } from '../report.ts';
import { bullets, code, page, title } from './markdown.ts';
import { problemSection } from './problems.ts';

export type WaitingPrune = LargePrune & { app: string };

const CONFIRM: Button = {
  id: 'confirm',
  label: 'Confirm',
  description: 'Delete the objects that are listed',
};

export function waitingPrunesOf(apps: AppResult[]): WaitingPrune[] {
  return apps.flatMap(({ app, waitingPrune }) => (waitingPrune ? { app, ...waitingPrune } : []));
}

/** `a prune of 20 objects waits for a confirmation` */
export function waitingClause(prunes: WaitingPrune[]): string {
  const total = prunes.reduce((sum, { objects }) => sum + objects.length, 0);
  return `a prune of ${count(total, 'object')} waits for a confirmation`;
}

/** The check that asks. A commit status shows only the title, so that has the digests. */
export function pruneReport(prunes: WaitingPrune[], cluster: string): Report {
  const digests = prunes.map(({ app, digest }) => `confirmPrune: ${digest} on ${app}`);
  return {
    conclusion: 'action_required',
    title: title(`Not deleted: ${waitingClause(prunes)} (${digests.join(', ')})`),
    summary: page([
      `⏸️ **Nothing was deleted** on cluster ${code(cluster)}: ${waitingClause(prunes)}. The rest is deployed.`,
      problemSection(
        'What to do',
        prunes.map((prune) => confirmationRequest(prune.app, prune, 'press Confirm')),
      ),
      bullets(
        'Objects that would be deleted',
        prunes.flatMap(({ objects }) => objects.map((object) => code(nameOf(object)))),
        'object',
      ),
    ]),
    buttons: [CONFIRM],
  };
}
