import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { create, WriteEntry } from 'tar';
import yazl from 'yazl';
import { MIB } from '../../shared/core/limits.ts';
import { Failure } from '../../shared/core/problem.ts';
import { openArchive } from '../../shared/source/archive.ts';
import { packArchive } from '../../shared/source/pack.ts';
import { configMap, namesIn, refusal, render, SEED } from '../render/support.ts';
import { folder } from '../support/files.ts';

/** A content is text, or `{ linkpath, type? }`. */
function tarGz(files) {
  const entries = Object.entries(files).map(([path, content]) =>
    content.linkpath
      ? new WriteEntry({ path, type: 'SymbolicLink', ...content })
      : new WriteEntry({ path }, content),
  );
  return buffer(create({ gzip: true, preservePaths: true }, entries));
}

/** The library writes only tidy names, so they are put in afterwards. */
async function zip(files) {
  const file = new yazl.ZipFile();
  const standIn = (path, index) => `${index}`.padEnd(path.length, 'Q');
  Object.entries(files).forEach(([path, content], index) =>
    file.addBuffer(Buffer.from(content.linkpath ?? content), standIn(path, index), {
      mode: content.linkpath ? 0o120777 : 0o100644,
    }),
  );
  file.end();
  const written = (await buffer(file.outputStream)).toString('latin1');
  return Buffer.from(
    Object.keys(files).reduce((text, path, index) => text.replaceAll(standIn(path, index), path), written),
    'latin1',
  );
}

const contentsOf = async (source) => {
  const paths = (await source.list('')).map(({ path }) => path);
  const contents = await source.read(paths);
  return Object.fromEntries(paths.map((path, index) => [path, `${contents[index]}`]));
};

describe.each([
  ['tar.gz', tarGz],
  ['zip', zip],
])('a .%s', (format, make) => {
  const open = async (files, path) => openArchive(await make(files), `up.${format}`, path);

  test.each([
    [{ 'a.yaml': 'a', 'sub/b.yaml': 'b' }],
    [{ './a.yaml': 'a', './sub/b.yaml': 'b' }],
    [{ 'shop-1.0\\a.yaml': 'a', 'shop-1.0\\sub\\b.yaml': 'b' }],
    [
      {
        './shop/a.yaml': 'a',
        './shop/._a.yaml': 'x',
        './shop/sub/b.yaml': 'b',
        '__MACOSX/shop/._a.yaml': 'x',
        '._shop': 'x',
        '.DS_Store': 'x',
      },
    ],
  ])('of %j gives the same files', async (files) => {
    expect(await contentsOf(await open(files))).toEqual({ 'a.yaml': 'a', 'sub/b.yaml': 'b' });
  });

  test("keeps an only folder that the target's path goes through", async () => {
    const expected = { 'envs/prod/a.yaml': 'a' };
    expect(await contentsOf(await open(expected, 'envs/prod'))).toEqual(expected);
    expect(await contentsOf(await open({ 'repo/envs/prod/a.yaml': 'a' }, 'envs/prod'))).toEqual(expected);
    expect(await refusal(open({ 'app/app/a.yaml': 'a' }, 'app'))).toEqual([
      expect.stringContaining('either could be meant'),
    ]);
  });

  test('has its links followed', async () => {
    const source = await open({ 'app/a.yaml': { linkpath: '../lib/a.yaml' }, 'lib/a.yaml': configMap('a') });
    expect(namesIn(await render(source, { path: 'app' }))).toEqual(['a']);
  });

  test.each([
    [{ '../a.yaml': 'a' }, 'the path ../a.yaml, which leads out'],
    [{ 'a\\..\\..\\a.yaml': 'a' }, 'which leads out'],
    [{ '/srv/a.yaml': 'a' }, 'the path /srv/a.yaml, which leads out'],
    [{ 'C:\\a.yaml': 'a' }, 'which leads out'],
    [{ 'wrap/a.yaml': { linkpath: '../a.yaml' } }, 'the link a.yaml, which leads out'],
    [{ 'a.yaml': { linkpath: '/srv/a.yaml' } }, 'the link a.yaml, which leads out'],
    [{ inner: { linkpath: 'b' }, 'inner/a.yaml': 'a' }, 'inner both as a folder and as a link'],
  ])('of %j is refused', async (files, expected) => {
    expect(await refusal(open(files))).toEqual([expect.stringContaining(expected)]);
  });

  test('that is cut short or has a byte changed is refused, or is read whole', async () => {
    const files = { 'a.yaml': configMap('a'), 'b.yaml': configMap('b') };
    const whole = await make(files);
    for (let length = 0; length < whole.length; length += 5)
      expect(await refusal(openArchive(whole.subarray(0, length), `up.${format}`))).toEqual([
        expect.stringContaining('truncated or damaged'),
      ]);
    const property = fc.asyncProperty(
      fc.nat(whole.length - 1),
      fc.integer({ min: 1, max: 255 }),
      async (at, bits) => {
        const damaged = Buffer.from(whole);
        damaged[at] ^= bits;
        const result = await openArchive(damaged, `up.${format}`).catch((error) => error);
        if (!(result instanceof Failure)) expect(await contentsOf(result)).toEqual(files);
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: 600 });
  });

  test('with a file past the limit is refused', async () => {
    expect(await refusal(open({ 'a.yaml': Buffer.alloc(33 * MIB) }))).toEqual([
      expect.stringContaining('limit of 32 MiB'),
    ]);
  });

  test('that pack made unpacks to the folder, even if that holds only one folder', async () => {
    const dir = folder({
      'only/é.yaml': 'a',
      'only/.env': 'b',
      '.git/HEAD': '',
      'node_modules/x/a.yaml': '',
    });
    symlinkSync('.env', join(dir, 'only/link'));
    expect(await contentsOf(await openArchive(await packArchive(dir, format), `up.${format}`))).toEqual({
      'only/é.yaml': 'a',
      'only/link': 'b',
    });
    expect(
      await contentsOf(
        await openArchive(await packArchive(join(dir, 'only/é.yaml'), format), `up.${format}`),
      ),
    ).toEqual({ 'é.yaml': 'a' });
    expect(await refusal(packArchive(join(dir, 'typo'), format))).toEqual([
      expect.stringContaining('does not exist'),
    ]);
  });
});

test('a tar that was cut short before it was compressed is refused, even between two files', async () => {
  const tar = gunzipSync(await tarGz({ 'a.yaml': 'a', 'b.yaml': 'b' }));
  for (const length of [600, 1024, 1100, 1600, 2048])
    expect(await refusal(openArchive(gzipSync(tar.subarray(0, length)), 'up.tgz'))).toEqual([
      expect.stringContaining('truncated'),
    ]);
});

test('either kind of archive may be uploaded to one key', async () => {
  expect(await contentsOf(await openArchive(await zip({ 'a.yaml': 'a' }), 'up.tar.gz'))).toEqual({
    'a.yaml': 'a',
  });
});

test('a hard link is a copy', async () => {
  const archive = await tarGz({ 'a.yaml': 'a', 'b.yaml': { type: 'Link', linkpath: 'a.yaml' } });
  expect(await contentsOf(await openArchive(archive, 'UP.TGZ'))).toEqual({ 'a.yaml': 'a', 'b.yaml': 'a' });
});

test('an archive that unpacks past the limit is refused', async () => {
  const bomb = Buffer.concat(Array(2000).fill(gzipSync(Buffer.alloc(MIB))));
  expect(await refusal(openArchive(bomb, 'up.tgz'))).toEqual([
    'up.tgz unpacks to more than 128 MiB, which is the limit',
  ]);
});

test('one YAML file is a source, and an unknown ending is refused', async () => {
  const { manifests } = await render(await openArchive(Buffer.from(configMap('a')), 'teams/shop.yml'));
  expect(manifests[0].origin).toEqual({ file: 'shop.yml', line: 1 });
  expect(await refusal(openArchive(Buffer.alloc(0), 'up.rar'))).toEqual([
    expect.stringContaining('ends in none of'),
  ]);
});
