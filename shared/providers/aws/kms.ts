import type { RenderAccess } from '../../render/types.ts';
import { clientOptions } from './clients.ts';

const KEY_ARN = /^arn:aws[\w-]*:kms:([a-z0-9-]+):\d+:(key|alias)\/.+$/;

/** Decrypts with this process's own AWS credentials, and only with the keys that are granted. */
export function kmsDecrypter(
  isGranted: (keyArn: string) => boolean,
): NonNullable<RenderAccess['kmsDecrypt']> {
  return async (keyArn, ciphertext, context) => {
    const region = KEY_ARN.exec(keyArn)?.[1];
    if (!region || !isGranted(keyArn)) return undefined;
    const { DecryptCommand, KMSClient } = await import('@aws-sdk/client-kms');
    const client = new KMSClient(clientOptions(region));
    try {
      // With KeyId, KMS refuses a ciphertext that another key made, such as another target's.
      const command = new DecryptCommand({
        KeyId: keyArn,
        CiphertextBlob: ciphertext,
        EncryptionContext: context,
      });
      const { Plaintext } = await client.send(command);
      return Plaintext && Buffer.from(Plaintext);
    } finally {
      client.destroy();
    }
  };
}
