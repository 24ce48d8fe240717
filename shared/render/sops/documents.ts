import { createHash } from 'node:crypto';
import { isMap, valueAt } from '../../core/json.ts';
import { MASK } from '../../core/mask.ts';
import { Failure } from '../../core/problem.ts';
import type { FieldPath } from '../../core/types.ts';
import type { YamlDocument } from '../../core/yaml/read.ts';
import { fileProblem } from '../../source/files.ts';
import { keepsCiphertext } from '../ciphertext.ts';
import type { RenderRequest } from '../types.ts';
import { macText, sealedIn, typed, unseal, type Sealed } from './cipher.ts';
import { dataKeyOf, type SopsMetadata } from './key.ts';

export type Keys = Pick<RenderRequest, 'access' | 'review' | 'varyMask'>;

export interface Opened {
  /** In the order given, without their `sops` keys. */
  documents: (YamlDocument & { encrypted?: true })[];
  secrets: string[];
  /** A review left out an object, because its kind or name is encrypted too. */
  partial?: true;
}

/** With `mac_only_encrypted`, sops starts the MAC with the SHA-256 of its own name. */
const ONLY_ENCRYPTED = createHash('sha256').update('sops').digest();
const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']];
const COMMENT = Symbol('comment');

export function needsDecrypting(document: YamlDocument): boolean {
  return metadataOf(document) !== undefined && !keepsCiphertext(document.value);
}

function metadataOf({ value }: YamlDocument): SopsMetadata | undefined {
  return sealedIn(valueAt(value, 'sops', 'mac')) && valueAt(value, 'sops');
}

/**
 * Decrypts the documents that SOPS encrypted, and verifies their MAC. A review gets placeholders. `asText`
 * turns the bytes of a string into its value.
 */
export async function openDocuments(
  documents: YamlDocument[],
  file: string,
  keys: Keys,
  asText: (bytes: Buffer) => unknown = String,
): Promise<Opened> {
  const values = new Map<YamlDocument, unknown>();
  const secrets: string[] = [];
  // One MAC covers all the documents of a file, but files that were encrypted apart may have been joined.
  for (const group of Map.groupBy(
    documents.filter(metadataOf),
    (document) => metadataOf(document)!.mac,
  ).values()) {
    if (!group.some(needsDecrypting)) continue;
    const opened = keys.review
      ? group.map((document) => masked(document, keys))
      : await decrypted(group, file, keys, secrets, asText);
    for (const [index, document] of group.entries())
      if (needsDecrypting(document)) values.set(document, opened[index]);
  }
  const kept = documents.filter((document) => !values.has(document) || values.get(document) !== undefined);
  return {
    documents: kept.map((document) =>
      values.has(document) ? { ...document, value: values.get(document), encrypted: true } : document,
    ),
    secrets,
    ...(kept.length < documents.length && { partial: true }),
  };
}

async function decrypted(
  group: YamlDocument[],
  file: string,
  { access }: Keys,
  secrets: string[],
  asText: (bytes: Buffer) => unknown,
): Promise<unknown[]> {
  const metadata = metadataOf(group[0]!)!;
  const key = await dataKeyOf(metadata, file, access);
  const onlyEncrypted = `${metadata.mac_only_encrypted as boolean}` === 'true';
  const mac = createHash('sha512').update(onlyEncrypted ? ONLY_ENCRYPTED : '');
  const altered = (what: string, line: number): Failure => {
    const cause = `${what}, so the file was changed after SOPS encrypted it`;
    return new Failure({
      ...fileProblem(file, cause, 'Restore it, and edit it with sops.'),
      origin: { file, line },
    });
  };
  const values = group.map((document) =>
    mapLeaves(document, (value, path, sealed) => {
      if (!sealed) {
        if (!onlyEncrypted) mac.update(macText(value));
        return value;
      }
      const names = path.filter((step) => typeof step === 'string');
      const bytes = unseal(sealed, key, `${names.join(':')}:`);
      if (!bytes) throw altered(`${names.join('.')} cannot be decrypted`, document.lineOf(path));
      mac.update(bytes);
      if (sealed.type !== 'bool' && !IDENTITY.some((field) => `${field}` === `${path}`))
        secrets.push(bytes.toString());
      return sealed.type === 'str' ? asText(bytes) : typed(bytes, sealed.type);
    }),
  );
  const stated = unseal(sealedIn(metadata.mac)!, key, metadata.lastmodified as string)?.toString();
  if (stated !== mac.digest('hex').toUpperCase())
    throw altered('the MAC does not match', group[0]!.lineOf(['sops', 'mac']));
  return values;
}

/** The document with a valid placeholder for each value, or undefined if it cannot be told which object it is. */
function masked(document: YamlDocument, { varyMask }: Keys): unknown {
  const kind = valueAt(document.value, 'kind');
  if (
    kind &&
    valueAt(document.value, 'apiVersion') &&
    IDENTITY.some((field) => sealedIn(valueAt(document.value, ...field)))
  )
    return undefined;
  return mapLeaves(document, (value, path, sealed) => {
    if (!sealed) return value;
    const variant = varyMask?.(sealed.tag);
    if (sealed.type === 'bool') return true;
    if (sealed.type === 'int' || sealed.type === 'float') return variant ?? 1;
    const text = `${path.at(-1)}`.startsWith('.docker')
      ? `{${variant ? `"":${variant}` : ''}}`
      : `${MASK}${variant ?? ''}`;
    return path[0] === (kind === 'Secret' ? 'data' : 'binaryData') ? btoa(text) : text;
  });
}

/** A copy without `sops`, whose scalars are visited in the order of the file, as the MAC needs. */
function mapLeaves(
  document: YamlDocument,
  visit: (value: unknown, path: FieldPath, sealed?: Sealed) => unknown,
): unknown {
  const copy = (value: unknown, path: FieldPath): unknown => {
    if (Array.isArray(value))
      return value.map((item, index) => copy(item, [...path, index])).filter((item) => item !== COMMENT);
    if (isMap(value)) {
      const keys = (document.keysAt(path) ?? Object.keys(value)).filter(
        (key) => path.length > 0 || key !== 'sops',
      );
      return Object.fromEntries(keys.map((key) => [key, copy(value[key], [...path, key])]));
    }
    const sealed = sealedIn(value);
    // sops writes a comment in a list as one more item.
    return sealed?.type === 'comment' ? COMMENT : visit(value, path, sealed);
  };
  return copy(document.value, []);
}
