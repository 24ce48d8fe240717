import { execFileSync } from 'node:child_process';
import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { folder } from '../../support/files.ts';
import { toolEnvironment } from './support.ts';

const identity = await generateX25519Identity();
const recipient = await identityToRecipient(identity);
export const access = { ageKeys: async () => [identity] };

/** The file as the real `sops` encrypts it. */
export function encrypted(name, text, ...flags) {
  const options = { cwd: folder({ [name]: text }), env: toolEnvironment() };
  return execFileSync('sops', ['--encrypt', '--age', recipient, ...flags, name], options);
}
