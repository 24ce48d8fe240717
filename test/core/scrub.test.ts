import * as fc from 'fast-check';
import { Scrubber } from '../../shared/core/scrub.ts';
import { differences, shown } from '../../shared/kube/ssa/diff.ts';
import { SEED } from '../render/support.ts';

const hex = (text) => Buffer.from(text).toString('hex');
const json = (text) => JSON.stringify(text).slice(1, -1);
const unicode = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
const ENCODERS = {
  plain: (text) => text,
  component: encodeURIComponent,
  uri: encodeURI,
  form: (text) => new URLSearchParams({ a: text }).toString().slice(2),
  lowerCase: (text) => encodeURIComponent(text).replace(/%../g, (escape) => escape.toLowerCase()),
  everyByte: (text) => hex(text).replace(/../g, '%$&'),
  twice: (text) => encodeURIComponent(encodeURIComponent(text)),
  json,
  goJson: (text) => json(text).replace(/[<>&]/g, unicode),
  asciiJson: (text) =>
    json(text)
      .replace(/[^ -~]/g, unicode)
      .replaceAll('/', '\\/'),
  jsonTwice: (text) => json(json(text)),
  jsonInUrl: (text) => encodeURIComponent(json(text)),
  hex,
  upperHex: (text) => hex(text).toUpperCase(),
  base64: (text) => Buffer.from(text).toString('base64'),
};

function scrubberOf(...items) {
  const scrubber = new Scrubber();
  scrubber.learn(items);
  return scrubber;
}
const secret = (fields) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, ...fields });

test.each(Object.keys(ENCODERS))(
  'any value is hidden in its %s form, and the text around it stays',
  (name) => {
    const value = fc
      .string({ unit: fc.constantFrom(...'aZ41u+/ %&<>"\'\\=?#é€😀\t'), minLength: 8, maxLength: 20 })
      .filter((text) => text === text.trim());
    const property = fc.property(value, (password) => {
      const text = `a%20b+c\\n:${ENCODERS[name](password)}@db`;
      expect(scrubberOf(secret({ stringData: { password } })).text(text)).toBe('a%20b+c\\n:(hidden)@db');
    });
    fc.assert(property, { seed: SEED, numRuns: 300 });
  },
);

test.each(['u:', 'us:', 'use:'])('a value is hidden in the base64 of %s and the value', (user) => {
  expect(scrubberOf('correct-horse').text(btoa(`${user}correct-horse`))).toMatch(/^.{3,6}\(hidden\).{0,4}$/);
});

test('bytes that are not text are hidden as hex', () => {
  const key = Buffer.from('ff00fe80c3281234', 'hex').toString('base64');
  expect(scrubberOf(secret({ data: { key } })).text('key ff00fe80c3281234')).toBe('key (hidden)');
});

test("a Secret's key named labels is masked, and its labels are not", () => {
  const version = (value) =>
    secret({ metadata: { name: 'db', labels: { a: value } }, data: { labels: value } });
  expect(shown(differences(version('b2xk'), version('bmV3')), { body: version('bmV3') })).toEqual([
    { path: 'data.labels', from: '(hidden)', to: '(hidden)', hidden: true },
    { path: 'metadata.labels.a', from: 'b2xk', to: 'bmV3' },
  ]);
});
