import { isMap } from '../../core/json.ts';
import { Failure, messageOf } from '../../core/problem.ts';
import { fileProblem } from '../../source/files.ts';
import type { RenderAccess } from '../types.ts';

/** What a file holds under `sops`. It is the user's, so nothing about its shape is sure. */
export type SopsMetadata = Record<string, unknown>;

const OTHER_KEYS = ['pgp', 'gcp_kms', 'azure_kv', 'hc_vault', 'hckms'];

/** The key of a file's values. The file's `role` and `aws_profile` are ignored: a source picks no credentials. */
export async function dataKeyOf(
  metadata: SopsMetadata,
  file: string,
  access: RenderAccess,
): Promise<Uint8Array> {
  const groups = listOf(metadata.key_groups);
  if (groups.length > 1) {
    const cause = 'its SOPS key is split among key groups, which is not supported';
    throw new Failure(fileProblem(file, cause, 'Encrypt it with one group of keys.'));
  }
  const group = groups[0] ?? metadata;
  const [age, kms] = [listOf(group.age), listOf(group.kms)];
  const details: string[] = [];
  const key = age.length > 0 ? await byAge(age, (await access.ageKeys?.()) ?? [], details) : undefined;
  if (key) return key;
  for (const { arn, enc, context } of kms) {
    try {
      const ciphertext = Buffer.from(enc as string, 'base64');
      const plain = await access.kmsDecrypt?.(
        arn as string,
        ciphertext,
        isMap(context) ? (context as Record<string, string>) : undefined,
      );
      if (plain) return plain;
    } catch (error) {
      details.push(`${arn as string}: ${messageOf(error)}`);
    }
  }
  const names = [
    ...age.map(({ recipient }) => recipient as string),
    ...kms.map(({ arn }) => arn as string),
    ...OTHER_KEYS.filter((kind) => listOf(group[kind]).length > 0).map((kind) => `${kind} (not supported)`),
  ];
  const cause = `it is encrypted with SOPS, and no key at hand opens it. It is for ${names.join(', ') || 'no key'}`;
  const remedy = 'Grant the target an age or AWS KMS key of those, or for the CLI set SOPS_AGE_KEY_FILE.';
  throw new Failure({ ...fileProblem(file, cause, remedy), ...(details.length > 0 && { details }) });
}

async function byAge(
  stanzas: SopsMetadata[],
  keyFiles: string[],
  details: string[],
): Promise<Uint8Array | undefined> {
  const identities = keyFiles.flatMap((text) => text.replace(/#.*/g, '').match(/AGE-SECRET-KEY-\S+/g) ?? []);
  if (identities.length === 0) return undefined;
  const { armor, Decrypter } = await import('age-encryption');
  const decrypter = new Decrypter();
  for (const identity of identities) {
    try {
      decrypter.addIdentity(identity);
    } catch {
      // The library's message quotes the key.
      details.push('one of the age keys is damaged');
    }
  }
  for (const { enc } of stanzas) {
    try {
      return await decrypter.decrypt(armor.decode(enc as string));
    } catch {
      // This age key is not one of the file's recipients.
    }
  }
  return undefined;
}

function listOf(value: unknown): SopsMetadata[] {
  return Array.isArray(value) ? value.filter(isMap) : [];
}
