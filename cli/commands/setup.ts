import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { DEFAULT_STACK, type Outputs } from '../../shared/providers/aws/contract.ts';
import { plain } from '../../shared/report/terminal.ts';
import { withCommonFlags, type CommonFlags } from '../options.ts';
import { print, say } from '../output.ts';

interface Flags extends CommonFlags {
  stack: string;
  org?: string;
  name?: string;
  public?: boolean;
  port: number;
  token?: boolean;
  replace?: boolean;
}

export function define(command: Command): void {
  withCommonFlags(command)
    .description("create the GitHub App, and store its credentials in the stack's secrets")
    .option('--stack <name>', 'the CloudFormation stack that holds Pilotboat', DEFAULT_STACK)
    .option('--org <name>', 'the organization that owns the repositories (default: your own account)')
    .option('--name <name>', "the App's name, which must be unique on GitHub")
    .option('--public', 'let the App be installed on more than one account')
    .option('--port <number>', 'the local port for the page, to forward over SSH', Number, 0)
    .option('--token', 'create no App, and store a plain token read from standard input')
    .option('--replace', 'replace credentials that are already stored')
    .action(setUp);
}

async function setUp(flags: Flags): Promise<void> {
  const { readOutputs } = await import('../setup/stack.ts');
  const { hasValue } = await import('../setup/store.ts');
  const outputs = await readOutputs(flags.stack);
  if (!outputs.GitHubSecret) throw new Error('no target names a repository, so there is nothing to set up');
  if (!flags.replace && (await hasValue(outputs.GitHubSecret))) {
    throw new Error('GitHub is already set up. Check it with `pilotboat doctor`, or pass --replace.');
  }
  await (flags.token ? storeToken : createApp)(flags, outputs as Required<Outputs>);
}

async function createApp(flags: Flags, outputs: Required<Outputs>): Promise<void> {
  const { runWizard } = await import('../setup/wizard.ts');
  const { storeCredentials, storeSecret } = await import('../setup/store.ts');
  const { appId, installUrl } = await runWizard(
    {
      githubUrl: outputs.GitHubUrl,
      webhookUrl: outputs.WebhookUrl,
      name: flags.name ?? `pilotboat-${randomBytes(3).toString('hex')}`,
      org: flags.org,
      public: flags.public,
    },
    {
      port: flags.port,
      onListening: (url) => say(['To create the App, open this in a browser:', `  ${url}`]),
      onError: (message) => say([plain(message)]),
      async store({ appId, privateKey, webhookSecret }) {
        await storeSecret(outputs.WebhookSecret, webhookSecret);
        await storeCredentials(outputs.GitHubSecret, { appId, privateKey });
      },
    },
  );
  print(flags, { appId, installUrl }, () => [
    'The App is created, and its credentials are stored.',
    `Install it on your repositories at ${plain(installUrl)}`,
    'Then run `pilotboat doctor`.',
  ]);
}

async function storeToken(flags: Flags, outputs: Required<Outputs>): Promise<void> {
  const { storeCredentials } = await import('../setup/store.ts');
  // A terminal would show it as it is typed.
  const token = process.stdin.isTTY ? '' : (await text(process.stdin)).trim();
  if (!/^\S+$/.test(token)) throw new Error('pipe the token, and nothing else, to standard input');
  await storeCredentials(outputs.GitHubSecret, { token });
  const { WebhookUrl: webhookUrl, WebhookSecret: webhookSecretArn } = outputs;
  print(flags, { webhookUrl, webhookSecretArn }, () => [
    'The token is stored. Add a webhook to each repository, under Settings, Webhooks:',
    `  Payload URL   ${webhookUrl}`,
    '  Content type  application/json',
    '  Events        pushes and pull requests',
    `  Secret        from: aws secretsmanager get-secret-value --secret-id ${webhookSecretArn} --query SecretString --output text`,
    'Then run `pilotboat doctor`.',
  ]);
}
