import './scenarios/buttons.ts';
import './scenarios/pushes.ts';
import './scenarios/uploads.ts';
import './scenarios/pulls.ts';
import './scenarios/prunes.ts';
import './scenarios/drift.ts';
import './scenarios/webhook.ts';
import { MARKER } from './manifests.ts';
import { configure, theSandbox } from './world.ts';

configure({ settings: { topic: 'arn:aws:sns:us-east-1:123456789012:news' } });

// A block of its own, so that it runs after the scenarios.
describe('after all of that', () => {
  let sandbox: Awaited<ReturnType<typeof theSandbox>>;
  beforeAll(async () => {
    sandbox = await theSandbox();
    await sandbox.idle();
  });
  const published = () => sandbox.aws.calls.filter(({ action }) => action === 'sns:Publish');
  const checks = () => [...sandbox.github.repos.values()].flatMap((repo) => repo.checkRuns);

  test("no log, check, message or notification holds a Secret's value", () => {
    const sent = JSON.stringify([sandbox.github.calls, sandbox.aws.calls]) + sandbox.logs();
    expect(sent).toContain('Secret ');
    expect(sent).not.toContain(MARKER);
    expect(sent).not.toContain(btoa(MARKER).slice(0, -4));
  });

  test('no check is in progress, and GitHub refused no request as invalid', () => {
    expect(checks().filter(({ status }) => status !== 'completed')).toEqual([]);
    expect(sandbox.github.calls.filter(({ status }) => [400, 403, 422].includes(status!))).toEqual([]);
  });

  test('the topic heard of failed deploys, and once of each drift', () => {
    const subjects = published().map(({ input }) => input.Subject!);
    expect(published().filter(({ status }) => status !== 200)).toEqual([]);
    expect(subjects).toContainEqual(expect.stringMatching(/^Pilotboat deploy, .*: Failed/));
    expect(subjects.filter((subject) => subject.endsWith('2 objects drifted'))).toHaveLength(1);
  });

  test('metrics have the one dimension that the alarms look for', () => {
    const lines = sandbox
      .logs()
      .split('\n')
      .filter((line) => line.includes('"_aws"'));
    const metrics = lines.flatMap((line) => JSON.parse(line)._aws.CloudWatchMetrics);
    expect(new Set(metrics.map(({ Namespace, Dimensions }) => `${Namespace} ${Dimensions}`))).toEqual(
      new Set(['Pilotboat Installation']),
    );
    expect(metrics.flatMap(({ Metrics }) => Metrics.map(({ Name }) => Name))).toEqual(
      expect.arrayContaining([
        'Deploys',
        'FailedDeploys',
        'DeployDuration',
        'DriftedObjects',
        'HealedObjects',
      ]),
    );
  });
});
