import { join } from 'node:path';
import { openArchive } from '../../shared/source/archive.ts';
import { packArchive } from '../../shared/source/pack.ts';
import { configMap } from '../render/support.ts';
import { folder } from '../support/files.ts';

async function expectPacked(packed, leftOut, { at = '', outside = {} } = {}) {
  const inside = Object.entries({ ...packed, ...leftOut }).map(([path, text]) => [join(at, path), text]);
  const dir = folder({ ...Object.fromEntries(inside), ...outside });
  const source = await openArchive(await packArchive(join(dir, at)), 'up.tgz');
  expect((await source.list('')).map(({ path }) => path)).toEqual(Object.keys(packed).sort());
}

test('a plain folder goes without its private files, but with manifests that a build wrote', () =>
  expectPacked(
    { 'a.yaml': configMap('a'), 'README.md': '', 'built/b.yaml': configMap('b'), 'public.key': '' },
    {
      '.env': 'A=b',
      '.aws/credentials': '',
      '.old/c.yaml': configMap('c'),
      'tls.key': '',
      'built/token.json': '{}',
    },
    { at: 'deploy', outside: { '.git/HEAD': '', '.gitignore': 'built/\n*.key\n!public.key\n' } },
  ));

test('a kustomization keeps what it names, also through a hidden base', () =>
  expectPacked(
    {
      'app/kustomization.yaml': `{ resources: [../.base], generators: [made.yaml],
        secretGenerator: [{ envs: [.env], files: [key=tls.key] }] }`,
      'app/made.yaml': '{ apiVersion: builtin, kind: SecretGenerator, envs: [.made] }',
      'app/.made': '',
      'app/.env': '',
      'app/tls.key': '',
      '.base/kustomization.yaml': 'resources: [a.yaml]',
      '.base/a.yaml': configMap('a'),
    },
    { '.gitignore': '*.key\nlocal.yaml', '.env': '', 'app/local.yaml': configMap('b'), '.base/notes': '' },
  ));

test('a chart keeps what Helm, its templates and pilotboat.yaml read', () =>
  expectPacked(
    {
      'pilotboat.yaml': 'apps: [{ name: shop, helm: { valuesFiles: [.prod.yaml] } }, { name: b, path: .b }]',
      '.b/a.yaml': configMap('a'),
      'shop/Chart.yaml': 'name: shop',
      'shop/.helmignore': '',
      'shop/.prod.yaml': '',
      'shop/charts/db-1.0.0.tgz': '',
      'shop/templates/a.yaml': '{{ .Files.Get ".htaccess" }} {{ .Files.Glob "conf/*" }}',
      'shop/.htaccess': '',
      'shop/conf/.rc': '',
    },
    { '.gitignore': 'charts/\nvalues-local.yaml', 'shop/.env': '', 'shop/values-local.yaml': '' },
  ));
