import { GitHubClient as Client } from '../../../shared/providers/github/client.ts';
import { startGitHub } from '../../support/github.ts';

/** The stand-in, and a way to make a repository on it with our client for it. */
export async function connectedGitHub() {
  const { github, credentials } = await startGitHub();
  const asApp = new Client(credentials, github.apiUrl);
  const withToken = new Client({ token: github.accounts.createToken() }, `${github.apiUrl}/`);
  let made = 0;
  async function newRepo() {
    const name = `acme/repo-${++made}`;
    const remote = await github.createRepo(name);
    const calls = (operation: string) =>
      github.calls.filter((call) => call.repo === name && call.operation === operation);
    /** Puts a fault in front of this repository's next `times` calls of one operation. */
    const failing = (operation: string, fault, times = 1) =>
      github.faults.add((call) =>
        call.repo === name && call.operation === operation && times-- > 0 ? fault : undefined,
      );
    return { name, remote, repo: asApp.repo(name), tokenRepo: withToken.repo(name), calls, failing };
  }
  return { github, asApp, newRepo };
}
