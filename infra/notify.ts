import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Target } from '../shared/config/settings.ts';
import { allow, allowSecrets } from './permissions.ts';

/** Only the deploy function sends messages. The others queue them. */
export function allowChannels(deploy: IFunction, targets: Target[]): void {
  const channels = targets.flatMap(({ notify = [] }) => notify);
  allowSecrets(
    deploy,
    channels.map(({ slackSecret }) => slackSecret),
  );
  allow(
    deploy,
    ['sns:Publish'],
    channels.flatMap(({ topic }) => topic ?? []),
  );
}
