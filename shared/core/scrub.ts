import { isUtf8 } from 'node:buffer';
import { decodingsOf, embeddedBase64Forms, hexForms, type Decoded } from './encodings.ts';
import { isMap } from './json.ts';
import type { KubeObject } from './types.ts';

export const HIDDEN = '(hidden)';

/** Shorter values, such as `1` or `on`, stand in almost any text, and hiding them would tell what they are. */
const SHORTEST = 4;
/** A value shorter than this is hidden only where it stands as a whole word. */
const ANYWHERE = 8;
const WORD = /[\p{L}\p{N}]/u;
/** Parts of a result that are ours, or names of things, and never hold a value. */
const STRUCTURAL = new Set([
  'object',
  'previous',
  'origin',
  'app',
  'step',
  'action',
  'outcome',
  'phase',
  'state',
  'path',
  'time',
]);

export function isSecret({ apiVersion, kind }: KubeObject): boolean {
  return apiVersion === 'v1' && kind === 'Secret';
}

/** Hides secret values wherever other programs quote them: in errors, events and diffs. */
export class Scrubber {
  /** The values, by their first characters, so that a text is scanned once however many there are. */
  readonly #byStart = new Map<string, Set<string>>();
  /** Indexed only when there is something to scrub, which most deploys never have. */
  #unread: (KubeObject | string)[] = [];
  readonly #names = new Set<string>();

  /** Takes note of plain values, and of the values of any Secret among the objects. */
  learn(items: Iterable<KubeObject | string>): void {
    for (const item of items) {
      if (typeof item === 'string' || isSecret(item)) this.#unread.push(item);
      // A user name such as `postgres` is often an object's name too, which every report shows.
      if (typeof item !== 'string') this.#names.add(item.metadata.name).add(item.metadata.namespace ?? '');
    }
  }

  text(text: string): string {
    this.#index();
    if (this.#byStart.size === 0) return text;
    let clean = '';
    let copied = 0;
    const spans = decodingsOf(text).flatMap((decoded) => this.#spansIn(decoded));
    for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
      if (start >= copied) clean += text.slice(copied, start) + HIDDEN;
      copied = Math.max(copied, end);
    }
    return clean + text.slice(copied);
  }

  /** A copy of a result with every text in it scrubbed. */
  all<T>(value: T, inValue = false): T {
    if (typeof value === 'string') return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item: unknown) => this.all(item, inValue)) as T;
    if (!isMap(value)) return value;
    const entries = Object.entries(value).map(([key, item]) =>
      !inValue && STRUCTURAL.has(key)
        ? [key, item]
        : [key, this.all(item, inValue || ['from', 'to', 'wanted', 'found', 'content'].includes(key))],
    );
    return Object.fromEntries(entries) as T;
  }

  /** Where values stand in a decoded text, as offsets of the original. */
  #spansIn({ text, offsetOf }: Decoded): { start: number; end: number }[] {
    const spans = [];
    for (let at = 0; at + SHORTEST <= text.length; at++) {
      const length = this.#longestAt(text, at);
      if (length > 0) spans.push({ start: offsetOf(at), end: offsetOf(at + length) });
    }
    return spans;
  }

  #longestAt(text: string, at: number): number {
    let longest = 0;
    for (const value of this.#byStart.get(text.slice(at, at + SHORTEST)) ?? []) {
      if (value.length <= longest || !text.startsWith(value, at) || this.#names.has(value)) continue;
      const inWord = WORD.test(text[at - 1] ?? '') || WORD.test(text[at + value.length] ?? '');
      if (value.length >= ANYWHERE || !inWord) longest = value.length;
    }
    return longest;
  }

  #index(): void {
    for (const value of this.#unread.flatMap(valuesOf).flatMap(spellings)) {
      if (value.length < SHORTEST) continue;
      const start = value.slice(0, SHORTEST);
      this.#byStart.set(start, (this.#byStart.get(start) ?? new Set<string>()).add(value));
    }
    this.#unread = [];
  }
}

function valuesOf(item: KubeObject | string): string[] {
  if (typeof item === 'string') return [item];
  const texts = (map: unknown): string[] => (isMap(map) ? Object.values(map).map(String) : []);
  const encoded = texts(item.data);
  const decoded = encoded.map((text) => Buffer.from(text, 'base64'));
  return [
    ...texts(item.stringData),
    ...encoded,
    ...decoded.map(String),
    // Bytes that are not text do not survive as a string.
    ...decoded.filter((bytes) => bytes.length >= SHORTEST && !isUtf8(bytes)).flatMap(hexForms),
  ];
}

/** The ways in which a value gets quoted: trimmed, as base64 or hex, or one line of it. */
function spellings(value: string): string[] {
  const lines = value.split('\n').map((line) => line.trim());
  const forms = [...new Set([value, value.trim()])].filter((form) => form.length >= SHORTEST);
  const encoded = forms
    .map((form) => Buffer.from(form))
    .flatMap((bytes) => [
      bytes.toString('base64'),
      ...hexForms(bytes),
      ...(bytes.length >= ANYWHERE ? embeddedBase64Forms(bytes) : []),
    ]);
  return [value.trim(), ...encoded, ...lines.filter((line) => line.length >= ANYWHERE)];
}
