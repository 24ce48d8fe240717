import { settingsSchema } from '../../shared/config/settings.ts';
import { jobsForEvent, jobsForUploads } from '../../shared/jobs/route.ts';
import { githubWebhook } from '../../shared/providers/github/events.ts';

const common = { cluster: 'prod', namespaces: ['*'] };
const { targets } = settingsSchema.parse({
  clusters: { prod: { kubeconfigSecret: 'prod' } },
  targets: [
    { ...common, name: 'shop', github: { repo: 'acme/deploy' }, path: 'shop' },
    { ...common, name: 'mail', github: { repo: 'acme/deploy' }, path: 'mail' },
    { ...common, name: 'next', github: { repo: 'acme/deploy', branch: 'next' } },
    { ...common, name: 'batch', s3: { key: 'team a/batch+1.zip', repos: ['acme/deploy'] } },
  ],
});

const jobs = (name: string, payload: object, repo = 'Acme/Deploy') =>
  githubWebhook
    .read(JSON.stringify({ repository: { full_name: repo }, sender: { login: 'ana' }, ...payload }), {
      'x-github-event': name,
      'x-github-delivery': 'd',
    })
    .flatMap((event) => jobsForEvent(targets, event));
const routed = (...event: Parameters<typeof jobs>) =>
  jobs(...event).map(({ kind, target }) => `${kind} ${target}`);
const pull_request = { number: 7, base: { ref: 'next' }, head: { sha: 'abc' } };
const run = (name: string, external_id = 'key') => ({ check_run: { name, head_sha: 'abc', external_id } });
const press = (identifier: string) => ({ action: 'requested_action', requested_action: { identifier } });

test.each([
  ['push', { ref: 'refs/heads/main', after: 'abc' }, ['deploy shop', 'deploy mail']],
  ['push', { ref: 'refs/heads/main', deleted: true }, []],
  ['push', { ref: 'refs/tags/main' }, []],
  ['push', { ref: 'refs/heads/undefined' }, []],
  ['ping', {}, []],
  ['pull_request', { action: 'opened', pull_request }, ['plan next']],
  ['pull_request', { action: 'synchronize', pull_request }, ['plan next']],
  ['pull_request', { action: 'edited', pull_request, changes: { base: {} } }, ['plan next']],
  ['pull_request', { action: 'edited', pull_request, changes: { title: {} } }, []],
  ['pull_request', { action: 'closed', pull_request }, []],
  ['check_run', { action: 'completed', ...run('pilotboat / shop') }, []],
  ['check_run', { action: 'rerequested', ...run('pilotboat / shop') }, ['rerun shop']],
  ['check_run', { action: 'rerequested', ...run('pilotboat / batch') }, ['rerun batch']],
  ['check_run', { action: 'rerequested', ...run('pilotboat / shop / drift') }, ['scan shop']],
  ['check_run', { ...press('rollback'), ...run('pilotboat / mail') }, ['rollback mail']],
  ['check_run', { ...press('heal'), ...run('pilotboat / mail / drift') }, ['heal mail']],
  ['check_run', { ...press('rollback'), ...run('pilotboat / mail / plan') }, []],
])('%s %j starts %j', (name, payload, expected) => {
  expect(routed(name, payload)).toEqual(expected);
});

test("another repository's push starts nothing", () => {
  expect(routed('push', { ref: 'refs/heads/main' }, 'acme/deploy-fork')).toEqual([]);
});

test('Re-run on the health check is for the other apps', () => {
  const rerun = (name) => jobs('check_run', { action: 'rerequested', ...run(name) });
  expect(rerun('pilotboat / shop / health')).toMatchObject([{ kind: 'rerun', others: true }]);
  expect(rerun('pilotboat / shop')[0]).not.toHaveProperty('others');
});

test('re-running a plan finds its pull request although the event lists none, and says who asked', () => {
  const event = { action: 'rerequested', ...run('pilotboat / next / plan', '7/earlier') };
  expect(jobs('check_run', event)).toMatchObject([{ kind: 'plan', pull: 7, by: 'ana' }]);
});

test('an upload is matched by its form-encoded key, and its status file starts nothing', () => {
  const record = (key: string, eventName = 'ObjectCreated:Put') => ({
    eventName,
    s3: { object: { key, versionId: 'v1' } },
  });
  const key = 'team+a/batch%2B1.zip';
  const Records = [record(key), record(`${key}.status.json`), record(key, 'ObjectRemoved:Delete')];
  expect(jobsForUploads(targets, { Records } as never)).toEqual([
    { kind: 'deploy', target: 'batch', delivery: 'v1' },
  ]);
  expect(jobsForUploads(targets, { Event: 's3:TestEvent' } as never)).toEqual([]);
});
