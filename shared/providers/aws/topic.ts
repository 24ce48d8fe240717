import type { Settings } from '../../config/settings.ts';
import { clip } from '../../report/check/markdown.ts';
import type { Report } from '../../report/report.ts';
import { clientOptions, regionOf } from './clients.ts';

export interface News {
  kind: 'deploy' | 'drift' | 'cleanup';
  /** A target's name, or for cleanup a cluster's. */
  subject: string;
  revision?: string;
  report: Report;
}

/** Tells the operator's SNS topic, if there is one. */
export async function notify({ topic }: Settings, { kind, subject, revision, report }: News): Promise<void> {
  if (!topic) return;
  const { PublishCommand, SNSClient } = await import('@aws-sdk/client-sns');
  const heading = `Pilotboat ${kind}, ${subject}: ${report.title}`;
  const client = new SNSClient(clientOptions(regionOf(topic)));
  const command = new PublishCommand({
    TopicArn: topic,
    // A subject is one line of fewer than 100 characters.
    Subject: clip(heading, 99).replace(/[^ -~]/g, '.'),
    Message: [heading, revision && `Revision ${revision}`, report.summary].filter(Boolean).join('\n\n'),
    MessageAttributes: {
      kind: { DataType: 'String', StringValue: kind },
      subject: { DataType: 'String', StringValue: subject },
    },
  });
  await client.send(command).finally(() => client.destroy());
}
