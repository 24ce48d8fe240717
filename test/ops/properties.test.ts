import * as fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { coversNamespace } from '../../shared/config/scope.ts';
import { formatDuration, parseDuration } from '../../shared/core/duration.ts';
import { isMap, parseJson, valueAt } from '../../shared/core/json.ts';
import { mergePatch } from '../../shared/core/merge-patch.ts';
import { Scrubber } from '../../shared/core/scrub.ts';
import { pathIn } from '../../shared/kube/rejection.ts';
import { differences, pathText } from '../../shared/kube/ssa/diff.ts';
import { membersOf, setOf } from '../../shared/kube/ssa/fieldset.ts';
import { secret } from '../support/objects.ts';

const check = (property) => fc.assert(property, { seed: 20270102, numRuns: 300 });
const key = fc.constantFrom('a', 'b', 'c', 'name');
const { tree } = fc.letrec((tie) => ({
  tree: fc.dictionary(key, tie('value'), { minKeys: 1, noNullPrototype: true }),
  value: fc.oneof(
    { depthSize: 'small' },
    fc.constantFrom('x', 'y', 1, true),
    tie('tree'),
    fc.array(tie('tree'), { minLength: 1, maxLength: 3 }),
  ),
}));
const withSpec = (spec) => ({ apiVersion: 'v1', kind: 'Thing', metadata: { name: 'x' }, spec });

test('two objects have differences exactly when they differ, each at the place it names', () => {
  check(
    fc.property(tree, tree, (a, b) => {
      const found = differences(withSpec(a), withSpec(b));
      expect(found.length === 0).toBe(jsonPatch.compare(a, b).length === 0);
      for (const { at, from, path } of found)
        if (!path.endsWith('(order)') && from !== undefined)
          expect(valueAt(withSpec(a), ...at)).toEqual(from);
    }),
  );
});

test('a merge patch turns one map into the other', () => {
  const merged = (target, patch) => {
    if (!isMap(patch)) return patch;
    const entries = Object.entries({ ...(isMap(target) && target), ...patch }).filter(
      ([, value]) => value !== null,
    );
    return Object.fromEntries(
      entries.map(([name, value]) => [name, name in patch ? merged(target?.[name], value) : value]),
    );
  };
  check(fc.property(tree, tree, (a, b) => void expect(merged(a, mergePatch(a, b))).toEqual(b)));
});

test("a field as the server writes it is followed to its place, whatever its keys' dots", () => {
  const path = fc
    .array(fc.oneof(fc.constantFrom('spec', 'app.kubernetes.io/name', 'a.b'), fc.nat(2)), { maxLength: 5 })
    .map((steps) => ['root', ...steps]);
  check(
    fc.property(path, (steps) => {
      const object = steps.reduceRight(
        (value, step) => (typeof step === 'number' ? [...Array(step).fill({}), value] : { [step]: value }),
        'leaf',
      );
      const field = steps.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
      expect(pathText(pathIn(object, field).path)).toBe(pathText(steps));
    }),
  );
});

test('a set of fields survives being written as managedFields', () => {
  const members = fc.uniqueArray(
    fc.array(fc.constantFrom('f:a', 'f:b', 'k:{"name":"x"}'), { minLength: 1, maxLength: 4 }),
    { selector: String },
  );
  check(
    fc.property(
      members,
      (all) =>
        void expect(
          membersOf({ fieldsV1: setOf(all) })
            .map(String)
            .sort(),
        ).toEqual(all.map(String).sort()),
    ),
  );
});

test("a Secret's value is scrubbed from any text, as it is, escaped or encoded", () => {
  const value = fc.string({ minLength: 4, unit: 'grapheme' }).map((text) => `<${text}>12`);
  check(
    fc.property(value, fc.string(), fc.string(), (hidden, before, after) => {
      const scrubber = new Scrubber();
      scrubber.learn([secret('s', { hidden })]);
      for (const spelt of [
        hidden,
        JSON.stringify(hidden).slice(1, -1),
        Buffer.from(hidden).toString('base64'),
      ]) {
        expect(scrubber.text(`${before} ${spelt} ${after}`)).not.toContain(spelt);
      }
    }),
  );
});

test('integers of any size survive being parsed and written', () => {
  check(
    fc.property(
      fc.bigInt(),
      (n) => void expect(JSON.stringify(parseJson(`{"n":[${n}]}`))).toBe(`{"n":[${n}]}`),
    ),
  );
});

test('a duration under an hour reads back as it was written', () => {
  check(
    fc.property(
      fc.nat(3599),
      (seconds) =>
        void expect(parseDuration(formatDuration(seconds * 1000).replaceAll(' ', ''))).toBe(seconds * 1000),
    ),
  );
});

test('a namespace pattern matches whole names, and only * is special in it', () => {
  const grants = (pattern, name) => coversNamespace({ namespaces: [pattern], clusterScoped: false }, name);
  expect([
    grants('shop-*', 'shop-eu'),
    grants('shop-*', 'workshop-eu'),
    grants('shop', 'shop-eu'),
    grants('s.op', 'shop'),
    grants('pilot*', 'pilotboat-system'),
  ]).toEqual([true, false, false, false, false]);
});
