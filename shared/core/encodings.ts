/** A text after some of its escapes were undone. */
export interface Decoded {
  text: string;
  /** Where an offset in `text` lies in the original. */
  offsetOf: (offset: number) => number;
}

interface Encoding {
  /** Matches the escape of one character. */
  escape: RegExp;
  decode: (escape: string) => string;
}

/** The percent-encoded bytes of one UTF-8 character. */
const PERCENT = /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi;
const fromPercent = (escape: string): string => Buffer.from(escape.replaceAll('%', ''), 'hex').toString();

const ENCODINGS: Encoding[] = [
  { escape: PERCENT, decode: fromPercent },
  // A query string, where a plus sign is a space.
  {
    escape: new RegExp(`\\+|${PERCENT.source}`, 'gi'),
    decode: (escape) => (escape === '+' ? ' ' : fromPercent(escape)),
  },
  { escape: /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, decode: (escape) => JSON.parse(`"${escape}"`) as string },
];
/** Enough for a URL inside JSON that a diff quotes again. */
const LAYERS = 3;

/**
 * A text, and what it says once percent-encoding and JSON escapes are undone. Encoders disagree on which
 * characters they escape, so decoding the text finds values that no list of their encoded forms would.
 */
export function decodingsOf(text: string): Decoded[] {
  const found = new Map<string, Decoded>([[text, { text, offsetOf: (offset) => offset }]]);
  for (let layer = 0, done = 0; layer < LAYERS; layer++) {
    const latest = [...found.values()].slice(done);
    done = found.size;
    for (const decoded of latest.flatMap((from) => ENCODINGS.map((encoding) => decode(from, encoding))))
      if (!found.has(decoded.text)) found.set(decoded.text, decoded);
  }
  return [...found.values()];
}

function decode(from: Decoded, encoding: Encoding): Decoded {
  /** For each escape: where its character ends in the new text, and how much shorter the text is by then. */
  const shifts: { end: number; by: number }[] = [];
  let by = 0;
  const text = from.text.replace(encoding.escape, (escape, at: number) => {
    const character = encoding.decode(escape);
    by += escape.length - character.length;
    shifts.push({ end: at + escape.length - by, by });
    return character;
  });
  const offsetOf = (offset: number): number =>
    from.offsetOf(offset + (shifts.findLast(({ end }) => end <= offset)?.by ?? 0));
  return { text, offsetOf };
}

export function hexForms(bytes: Buffer): string[] {
  const hex = bytes.toString('hex');
  return [hex, hex.toUpperCase()];
}

/** What bytes look like inside a longer base64 text, such as `user:password`, at each of three alignments. */
export function embeddedBase64Forms(bytes: Buffer): string[] {
  return [0, 1, 2].map((before) =>
    Buffer.concat([Buffer.alloc(before), bytes])
      .toString('base64')
      .slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3)),
  );
}
