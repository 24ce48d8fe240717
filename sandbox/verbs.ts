import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { create } from 'tar';
import { statusKeyOf } from '../shared/providers/aws/contract.ts';
import type { Printed } from './control.ts';
import type { CheckRun } from './github/types.ts';
import type { Sandbox } from './sandbox.ts';
import { DEMO_CHECK, DEMO_REPO, UPLOAD_KEY } from './settings.ts';

const UPLOAD_WAIT_MS = 30_000;

const pretty = (value: unknown): string => JSON.stringify(value, null, 2);
const word = (text: string): string => text.toLowerCase().replace(/[^a-z]/g, '');

async function commitOf({ repo }: Sandbox, name: string): Promise<string> {
  const sha = await repo.git.resolve(name);
  if (!sha) throw new Error(`${repo.fullName} has no commit ${name}. Push it first.`);
  return sha;
}

/** What a running sandbox does for each verb of the command line. */
export const VERBS: Record<string, (sandbox: Sandbox, input: never) => Printed | Promise<Printed>> = {
  up: ({ github, dir }) => ({
    stdout: `The sandbox is up.\n  Checks  ${github.url}\n  Logs    ${dir}/logs`,
  }),

  async checks(sandbox, { sha }: { sha: string }) {
    // GitHub lists neither a run's annotations nor its buttons here. They stand where a request puts them.
    const runs = sandbox.repo
      .checks(await commitOf(sandbox, sha))
      .map(({ annotations, ...run }) => ({ ...run, output: { ...run.output, annotations } }));
    return { stdout: pretty(runs) };
  },

  chat: ({ chat }) => ({ stdout: chat.messages.join('\n\n') }),

  async upload(sandbox, { file, commit }: { file: string; commit?: string }) {
    // The target's key is an archive's, so a single manifest goes in one.
    const bytes = /\.(ya?ml|json)$/i.test(file)
      ? await buffer(create({ gzip: true, follow: true, cwd: dirname(file) }, [`./${basename(file)}`]))
      : readFileSync(file);
    const metadata = commit ? { repo: DEMO_REPO, commit: await commitOf(sandbox, commit) } : undefined;
    const version = await sandbox.upload(bytes, { metadata });
    const stderr = `Uploaded to s3://${sandbox.outputs.Bucket}/${UPLOAD_KEY}, as version ${version}.`;
    for (const deadline = Date.now() + UPLOAD_WAIT_MS; Date.now() < deadline; await sleep(200)) {
      const text = await sandbox.download(statusKeyOf(UPLOAD_KEY));
      const status = JSON.parse(text ?? '{}') as { revision?: string };
      if (status.revision === version) return { stderr, stdout: pretty(status) };
    }
    return { stderr: `${stderr} It is still being deployed: see ${statusKeyOf(UPLOAD_KEY)} later.` };
  },

  async pr({ repo }, { branch }: { branch: string }) {
    const open = repo.pulls.find(({ state, head }) => state === 'open' && head.ref === branch);
    const { number, headSha } = open ?? (await repo.openPull(branch));
    return { stdout: headSha, stderr: `Pull request ${number} proposes ${branch} for main.` };
  },

  async click(
    sandbox,
    { sha, action, as, check }: { sha: string; action: string; as: string; check?: string },
  ) {
    const runs = sandbox.repo
      .checks(await commitOf(sandbox, sha))
      .filter(({ name }) => (check ?? name) === name);
    const buttonsOf = (run: CheckRun): { identifier: string; label: string }[] =>
      run.status === 'completed' ? [...run.actions, { identifier: 'rerun', label: 'Re-run' }] : [];
    const buttons = runs
      .toSorted((a, b) => Number(b.name === DEMO_CHECK) - Number(a.name === DEMO_CHECK))
      .flatMap((run) => buttonsOf(run).map((button) => ({ run, ...button })));
    const found = buttons.find(({ identifier, label }) =>
      [identifier, label].map(word).includes(word(action)),
    );
    if (!found) {
      const shown = [...new Set(buttons.map(({ identifier }) => identifier))].join(', ') || 'none';
      throw new Error(`no completed check on ${sha} has the button ${action}. The buttons there: ${shown}.`);
    }
    await sandbox.repo.click(found.run, found.identifier, { as });
    return { stderr: `${as} pressed ${found.label} on ${found.run.name}.` };
  },

  async invoke(sandbox, { name, only }: { name: string; only?: string }) {
    const outcomes = await sandbox.invoke(name, only);
    return { stdout: pretty(outcomes), status: outcomes.some(({ error }) => error) ? 1 : 0 };
  },
};
