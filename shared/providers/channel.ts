import type { AddressedMessage } from '../report/message.ts';

/** Somewhere that people read: a chat, or an SNS topic. */
export interface Channel {
  /** It throws `Refused` or a `Failure` if trying again cannot help. No error holds a secret address. */
  send(message: AddressedMessage): Promise<void>;
}
