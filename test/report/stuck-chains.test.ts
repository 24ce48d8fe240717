import * as fc from 'fast-check';
import { commandLine } from '../../shared/ops/cleanup/commands.ts';
import { withoutFreed } from '../../shared/ops/cleanup/findings.ts';
import { withinScope } from '../../shared/ops/cleanup/view.ts';
import { chainsOf } from '../../shared/report/stuck-chains.ts';
import { output } from '../support/run.ts';

const ref = (index) => ({
  group: '',
  kind: 'ConfigMap',
  namespace: index % 2 ? 'hidden' : 'mine',
  name: `o${index}`,
});

/** Stuck objects that wait for one another in any shape, cycles included. */
const graphs = fc
  .array(fc.uniqueArray(fc.nat(29), { maxLength: 3 }), { minLength: 30, maxLength: 30 })
  .map((links) =>
    links.map((holders, index) => ({
      object: ref(index),
      uid: `${index}`,
      since: '2030-01-01T00:00:00Z',
      causes: [
        ...holders.map((to) => ({ kind: 'dependent', object: ref(to), text: `${ref(to).namespace}/o${to}` })),
        {
          kind: 'finalizer',
          text: `root-${index}.`,
          accounts: [
            { kind: 'account', object: ref(index + 1), text: `${ref(index + 1).namespace}/operator` },
          ],
        },
      ],
    })),
  );
const holds = (property) => fc.assert(fc.property(graphs, property), { seed: 1, numRuns: 50 });

test('every root cause is shown exactly once, whatever the shape of the chains', () =>
  holds((stuck) => {
    const roots = chainsOf({ stuck })
      .flat()
      .filter(({ text }) => text.includes('root-'));
    expect(new Set(roots.map(({ text }) => text)).size).toBe(stuck.length);
    expect(roots).toHaveLength(stuck.length);
  }));

test('a target sees all of its own objects, and no name from outside its scope', () =>
  holds((stuck) => {
    const result = {
      dryRun: false,
      stuck,
      released: [{ object: ref(1), finalizer: 'a/b', reason: '', copy: 'c' }],
      finished: [{ app: 'hidden', target: 'other', deleted: [ref(0)] }],
      gaps: [{ what: 'secrets', cause: { kind: 'other' as const, text: 'the user hidden may not' } }],
      problems: [{ step: 'record' as const, cause: 'the record of hidden is damaged' }],
    };
    const seen = withinScope(result, { name: 'team', scope: { namespaces: ['mine'], clusterScoped: true } });
    expect(seen.stuck).toHaveLength(stuck.length / 2);
    expect(JSON.stringify(seen)).not.toContain('hidden');
  }));

test('what only a released object held is no longer stuck', () => {
  const waits = (index, ...holders) => ({
    object: ref(index),
    uid: `${index}`,
    since: '',
    causes: holders.map((to) => ({ kind: 'content' as const, object: ref(to), text: '' })),
  });
  expect(withoutFreed([waits(0, 1), waits(1, 2), waits(2), waits(3, 2, 9)])).toEqual([waits(3, 9)]);
});

test('a shell reads each word of a remedy back as it was', async () => {
  const unit = fc.constantFrom(...'a=~*?$`\'"\\ \n;&|<>(){}[]#!é-');
  const words = await fc.sample(fc.string({ unit, maxLength: 6 }), { seed: 1, numRuns: 500 });
  const printed = await output('sh', ['-c', commandLine('printf', '%s\\0', ...words)]);
  expect(printed.split('\0').slice(0, -1)).toEqual(words);
});
