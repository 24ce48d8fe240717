import { join } from 'node:path';
import { folder } from '../../support/files.ts';
import { serve } from './servers.ts';
import { access, encrypted } from './sops.ts';
import { chart, configMap, helm, named, problemsOf } from './support.ts';

const TEMPLATES = {
  'templates/a.yaml': `${configMap('plain')}---\n${configMap('db', { v: '"{{ .Values.password }}"' })}`,
};
const toldBy = async (rendering) => JSON.stringify(await problemsOf(rendering));
const withSchema = (schema, more = {}) =>
  chart('app', { ...TEMPLATES, 'values.schema.json': JSON.stringify(schema), ...more });

describe('a schema that refers to other documents', () => {
  test('is checked against them, through relative references and anchors', async () => {
    const documents = {
      '/v1/all.json': { $defs: { size: { $ref: 'size.json#least' } } },
      '/v1/size.json': { $defs: { a: { $anchor: 'least', minimum: 2 }, b: { $ref: 'all.json' } } },
    };
    const server = await serve(({ path }) => JSON.stringify(documents[path]));
    const files = withSchema({
      $id: `${server.url}/v1/chart.json`,
      properties: { size: { $ref: 'all.json#/$defs/size' }, other: { $ref: 'chart.json#/$defs/any' } },
      $defs: { any: {} },
    });
    const render = (size) =>
      helm(files, { app: { helm: { values: { size } } }, access: { hosts: [server.host] } });
    expect(await render(2)).toMatchObject({ warnings: [], inputs: { unpinned: true } });
    expect(server.requests.map(({ path }) => path)).toEqual(['/v1/all.json', '/v1/size.json']);
    expect(await toldBy(render(1))).toContain("at '/size': minimum");
  });

  test("may name a file of the chart, but none of the machine's", async () => {
    const naming = ($ref) =>
      withSchema(
        { properties: { size: { $ref } } },
        { 'size.json': '{"type": "string"}', 'values.yaml': 'size: 1' },
      );
    expect(await problemsOf(helm(naming('size.json')))).toMatchObject([
      {
        origin: { file: 'app/values.yaml' },
        details: expect.arrayContaining([expect.stringContaining('want string')]),
      },
    ]);
    const outside = join(folder({ 'any.json': '{}' }), 'any.json');
    expect((await problemsOf(helm(naming(`file://${outside}`))))[0].cause).toContain('not in the chart');
  });
});

describe('a schema for encrypted values', () => {
  const properties = { password: { minLength: 12 }, port: { minimum: 1024 }, size: { maximum: 3 } };
  const render = (secrets, review, size = 1, more = {}) =>
    helm(withSchema({ properties, ...more }, { 'secrets.yaml': encrypted('secrets.yaml', secrets) }), {
      app: { helm: { valuesFiles: ['secrets.yaml'], values: { size } } },
      access,
      review,
    });
  const good = 'password: correct-horse-battery\nport: 5432\n';

  test('is not failed by a mask, and still checks the other values', async () => {
    expect((await render(good, true)).warnings).toMatchObject([{ cause: expect.stringContaining('masked') }]);
    const told = await toldBy(render(good, true, 4));
    expect(told).toContain("'/size'");
    expect(told).not.toMatch(/password|port/);
    const branch = { if: { properties: { port: { const: 5432 } } }, else: { required: ['driver'] } };
    expect((await render(good, true, 1, branch)).manifests).toHaveLength(2);
  });

  test('is checked in a deploy, without showing a value or hiding what no secret reaches', async () => {
    const rendered = await render(good, false);
    expect([named(rendered, 'plain').sensitive, named(rendered, 'db').sensitive]).toEqual([undefined, true]);
    const refusal = await toldBy(render('port: 987\n', false));
    expect(refusal).toMatch(/app\/secrets.yaml.*'\/port'/);
    expect(refusal).not.toContain('987');
  });
});
