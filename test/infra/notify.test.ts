import { parseSettings } from '../../infra/validate.ts';
import { ACCOUNT, PLAIN, synth } from './synth.ts';

const TOPIC = `arn:aws:sns:eu-west-1:${ACCOUNT}:shop`;
const notifying = (notify) => ({ ...PLAIN, targets: [{ ...PLAIN.targets[0], notify }] });

test("only the deploy function may reach a target's channels, and cleanup may queue for it", () => {
  const { rights } = synth(notifying([{ slackSecret: 'shop-chat' }, { topic: TOPIC }]));
  const channelsOf = (name) => rights(name).filter((right) => /shop-chat|^sns/.test(right));
  expect(channelsOf('deploy')).toEqual([
    `secretsmanager:GetSecretValue arn:aws:secretsmanager:eu-west-1:${ACCOUNT}:secret:shop-chat-??????`,
    `sns:Publish ${TOPIC}`,
  ]);
  expect(['drift', 'cleanup', 'webhook'].flatMap(channelsOf)).toEqual([]);
  expect(rights('cleanup')).toContain('sqs:SendMessage <Jobs>');
});

test.each([
  [[{}], /notify\[0\] needs exactly one of slackSecret and topic/],
  [[{ slackSecret: 'a', events: ['fail'] }], /events\[0\] must be one of failed, /],
  [[{ slackSecret: 'a' }, { slackSecret: 'a' }], /notify\[1\] is the same as/],
  [
    [{ slackSecret: 'https://chat.example.com/T0KEN' }],
    /slackSecret must be the name or ARN of a secret in Secrets Manager$/,
  ],
])('%j is refused', (notify, error) => {
  expect(() => parseSettings(notifying(notify))).toThrow(error);
});

test('a target without channels has the settings that it had before, so an upgrade deploys nothing', () => {
  expect(parseSettings(PLAIN).targets[0]).not.toHaveProperty('notify');
});
