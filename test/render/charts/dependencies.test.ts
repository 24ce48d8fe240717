import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { meets, pickVersion } from '../../../shared/render/remote/versions.ts';
import { folder, writeFiles } from '../../support/files.ts';
import { output } from '../../support/run.ts';
import { SEED } from '../support.ts';
import { chartRepository, serve } from './servers.ts';
import {
  chart,
  configMap,
  helm,
  named,
  packaged,
  printedBy,
  problemsOf,
  toolEnvironment,
} from './support.ts';

const TEMPLATES = { 'templates/a.yaml': configMap('{{ .Chart.Name }}', { v: '"{{ .Chart.Version }}"' }) };
const needs = (...entries) => ({ more: `dependencies: ${JSON.stringify(entries)}\n` });

test('versions meet constraints just as they do in Helm', async () => {
  const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
  const one = fc.constantFrom;
  const numbers = (...digits) =>
    fc.array(one(...digits), { minLength: 1, maxLength: 3 }).map((parts) => parts.join('.'));
  const suffix = joined(one('', '', '', '', '-0', '-rc.2', '-rc.10', '-rc'), one('', '', '', '+b'));
  const version = joined(one('', '', 'v'), numbers(0, 0, 1, 1, 2, '01'), suffix);
  const bound = joined(one('', '', 'v'), numbers(0, 0, 1, 1, 2, 'x', '*'), suffix);
  const operator = one('', '=', '!=', '>', '<', '>=', '=>', '<=', '=<', '~', '~>', '^');
  const comparison = joined(operator, one('', ' '), bound);
  const term = fc.oneof(comparison, comparison, comparison, joined(bound, one(' - '), bound));
  // Helm cannot read a hyphen range after a bare space or beside a bare ||, nor always two in one constraint.
  const separators = [',', ', ', ' || '];
  const constraint = fc.oneof(
    term,
    joined(term, one(' ', ...separators), comparison),
    joined(comparison, one(...separators), term),
    joined(comparison, one('||'), comparison),
  );
  const pairs = await fc.sample(fc.tuple(constraint, version), { seed: SEED, numRuns: 10_000 });

  const answers = '"{{ range .Values.pairs }}{{ semverCompare (first .) (last .) }} {{ end }}"';
  const dir = folder(
    chart('app', {
      'values.yaml': JSON.stringify({ pairs }),
      'templates/a.yaml': configMap('a', { answers }),
    }),
  );
  const byHelm = printedBy('helm', ['template', 'app'], dir)[0].data.answers.split(' ');
  expect(byHelm.filter((answer) => answer === 'true').length).toBeGreaterThan(1000);
  expect(pairs.filter(([wanted, has], index) => `${meets(has, wanted)}` !== byHelm[index])).toEqual([]);
});

test('a short version is a range, except in a lock', () => {
  expect(pickVersion(['1.2.0', '1.2.5', '1.3.0-rc.1'], '1.2')).toBe('1.2.5');
  expect(pickVersion(['1.2.0', '1.2.5'], '1.2', true)).toBe('1.2.0');
});

test("Helm's own lock is obeyed until the dependencies change", async () => {
  const repository = (...versions) =>
    chartRepository('db', Object.fromEntries(versions.map((v) => [v, packaged('db', v, TEMPLATES)])));
  let answer = repository('1.0.0');
  const server = await serve((request) => answer(request));
  const db = {
    name: 'db',
    version: '>=1.0.0 <2',
    repository: server.url,
    condition: 'db.enabled',
    tags: ['data'],
    'import-values': [{ parent: 'a', child: 'b' }],
    alias: 'store',
  };
  const local = { name: 'local', version: '1.x', repository: 'file://../local' };
  const dir = folder({ ...chart('app', {}, needs(db, local)), ...chart('local', TEMPLATES) });
  await output('helm', ['dependency', 'update', join(dir, 'app')], { env: toolEnvironment() });
  execFileSync('rm', ['-r', join(dir, 'app/charts')]);
  answer = repository('1.0.0', '1.1.0');
  const render = () => helm(dir, { access: { hosts: [server.host] } });
  expect(named(await render(), 'store').body.data.v).toBe('1.0.0');

  writeFiles(dir, chart('local', {}, { version: '1.1.0' }));
  expect(await problemsOf(render())).toMatchObject([
    { cause: 'the chart local is at version 1.1.0, and the lock has 1.0.0' },
  ]);
  for (const entries of [[{ ...db, version: '1.x' }, local], [{ ...db, version: '1.1.0' }, local], [db]]) {
    writeFiles(dir, chart('app', {}, needs(...entries)));
    expect(await problemsOf(render())).toMatchObject([
      { origin: { file: 'app/Chart.lock' }, cause: expect.stringContaining('out of sync') },
    ]);
  }
});

test("a vendored chart is refused only outside Chart.yaml's constraint, whatever the lock says", async () => {
  const render = (version) =>
    helm({
      ...chart('app', { 'Chart.lock': 'digest: stale' }, needs({ name: 'db', version })),
      ...chart('app/charts/db', TEMPLATES, { version: '1.5.0' }),
    });
  for (const version of ['~>1.5', undefined])
    expect(named(await render(version), 'db').body.data.v).toBe('1.5.0');
  expect(await problemsOf(render('2.x'))).toMatchObject([
    {
      origin: { file: 'app/Chart.yaml', line: 4 },
      cause: 'this asks for version 2.x of db, and charts/ has 1.5.0',
    },
  ]);
});
