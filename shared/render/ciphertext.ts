import { DECRYPT_ANNOTATION, traitsOf } from '../core/annotations.ts';
import { valueAt } from '../core/json.ts';
import { problemAt, type Problem } from '../core/problem.ts';
import type { Manifest } from '../core/types.ts';
import { CIPHERTEXT } from '../source/layout.ts';
import { findText } from './find-text.ts';

/** More than the prefix alone, which a policy or a description may well mention. */
const ENCRYPTED_VALUE = /ENC\[AES256_GCM,data:[\w+/=\\]*[,\]]/;
const NOT_BASE64 = /[^A-Za-z\d+/=\r\n]/;

/** Whether an object asks to be applied still encrypted, for an operator in the cluster to decrypt. */
export function keepsCiphertext(object: unknown): boolean {
  const value = valueAt(object, 'metadata', 'annotations', DECRYPT_ANNOTATION);
  return typeof value === 'string' && value.trim().toLowerCase() === 'false';
}

/** A problem if SOPS ciphertext would reach the cluster in place of a value. */
export function ciphertextIn(manifest: Manifest): Problem[] {
  const { body } = manifest;
  const path = findText(body, holdsCiphertext);
  if (!path || keepsCiphertext(body)) return [];
  const { omit, writes } = traitsOf(body);
  if (omit || writes === 'never') return [];
  const cause = `${path.join('.')} is SOPS ciphertext, or contains some, and would be applied undecrypted`;
  const remedy =
    "Restore the file's sops key, or encrypt the whole file again. " +
    `If an operator decrypts it, annotate the object ${DECRYPT_ANNOTATION}: "false".`;
  return [problemAt(manifest, { step: 'read', cause, remedy }, path)];
}

function holdsCiphertext(text: string): boolean {
  if (text.length < CIPHERTEXT.length) return false;
  const plain = NOT_BASE64.test(text) ? text : Buffer.from(text, 'base64').toString('latin1');
  return plain.startsWith(CIPHERTEXT) || ENCRYPTED_VALUE.test(plain);
}
