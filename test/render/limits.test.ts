import { CLI } from '../support/cli.ts';
import { folder } from '../support/files.ts';
import { run } from '../support/run.ts';
import { configMap } from './support.ts';

const MIB = 1024 * 1024;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const laughs = (leaf, levels) =>
  configMap(
    'a',
    `a0: &a0 ${leaf}\n${times(levels, (at) => `a${at + 1}: &a${at + 1} [${Array(10).fill(`*a${at}`)}]\n`).join('')}`,
  );

/** A process of its own, so that a limit that does not hold ends in a crash or a time-out. */
const render = (files) =>
  run(process.execPath, ['--max-old-space-size=400', CLI, 'render', '.', '-o', 'json'], {
    cwd: folder(files),
  });

test.each([
  ['aliases that multiply', () => ({ 'a.yaml': laughs('a', 30) }), '3,000,000 values'],
  ['aliases of long text', () => ({ 'a.yaml': laughs('a'.repeat(MIB), 4) }), '64 MiB'],
  [
    'many files whose aliases each stay under the limit',
    () => Object.fromEntries(times(500, (at) => [`${at}.yaml`, laughs('a', 5)])),
    '3,000,000 values',
  ],
  ['deep nesting', () => ({ 'a.yaml': configMap('a', `a: ${'['.repeat(100_000)}`) }), 'more than 100 deep'],
  [
    'deep nesting by aliases',
    () => ({
      'a.yaml': configMap(
        'a',
        `a0: &a0 []\n${times(200, (at) => `a${at + 1}: &a${at + 1} [*a${at}]\n`).join('')}`,
      ),
    }),
    'more than 100 deep',
  ],
  [
    'a document of tiny items',
    () => ({ 'a.yaml': configMap('a', `a: [${'1,'.repeat(10 * MIB)}]`) }),
    'lines and items',
  ],
  ['a large file', () => ({ 'a.yaml': Buffer.alloc(33 * MIB, '#') }), '32 MiB'],
  [
    'too many objects',
    () =>
      Object.fromEntries(
        times(2, (file) => [`${file}.yaml`, times(7501, (at) => configMap(`a${file}-${at}`)).join('---\n')]),
      ),
    '15,000 objects',
  ],
])(
  'refuses %s, under a cap on memory',
  async (_, files, expected) => {
    const { status, stderr } = await render(files());
    expect(stderr).toContain(expected);
    expect([status, stderr.split('\n').length]).toEqual([1, 2]);
  },
  30_000,
);

test('reads 15,000 objects under that cap', async () => {
  const items = times(15_000, (at) => `- {apiVersion: v1, kind: ConfigMap, metadata: {name: a${at}}}\n`);
  const { stdout } = await render({ 'a.yaml': `apiVersion: v1\nkind: List\nitems:\n${items.join('')}` });
  expect(JSON.parse(stdout).items).toHaveLength(15_000);
});
