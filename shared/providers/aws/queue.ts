import { hash } from 'node:crypto';
import { ChangeMessageVisibilityCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { clientOptions } from './clients.ts';
import { environment } from './environment.ts';

/** A first-in, first-out queue. Messages of one group are delivered one at a time. */
export interface Queue {
  /** A body that was sent in the last five minutes is dropped as a duplicate. */
  send(body: string, group: string): Promise<void>;
  /** Sets how long from now until a received message is delivered again. Its group waits with it. */
  hide(receiptHandle: string, seconds: number): Promise<void>;
}

const sqs = new SQSClient(clientOptions());

export const sqsQueue: Queue = {
  async send(body, group) {
    await sqs.send(
      new SendMessageCommand({
        QueueUrl: environment('queueUrl'),
        MessageBody: body,
        MessageGroupId: group,
        MessageDeduplicationId: hash('sha256', body),
      }),
    );
  },
  async hide(receiptHandle, seconds) {
    await sqs.send(
      new ChangeMessageVisibilityCommand({
        QueueUrl: environment('queueUrl'),
        ReceiptHandle: receiptHandle,
        VisibilityTimeout: seconds,
      }),
    );
  },
};
