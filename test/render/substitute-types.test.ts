import { render } from './support.ts';

test.each([
  ...[
    '010',
    '1.10',
    '1.0',
    '0x1F',
    '1e3',
    '1_000',
    '+1',
    '-0',
    '.inf',
    'yes',
    'on',
    'True',
    '12345678901234567890123',
  ].map((text) => [text, text]),
  ['10', 10],
  ['-1.5', -1.5],
  ['0', 0],
  ['false', false],
])('a variable that holds %s becomes %j', async (text, value) => {
  const { manifests } = await render({
    'pilotboat.yaml': `apps: [{ name: a, path: a.yaml, postBuild: { substitute: { V: "${text}", LIST: "[${text}]" } } }]`,
    'a.yaml': `apiVersion: a.io/v1
kind: A
metadata: { name: a }
spec: { quoted: "\${V}", unset: "\${NONE:=${text}}", list: "\${LIST}", keys: { "\${V}": a }, own: [1e-7, 1e30, 0644, yes] }
`,
  });
  expect(manifests[0].body.spec).toEqual({
    quoted: value,
    unset: value,
    list: [value],
    keys: { [text]: 'a' },
    own: [1e-7, 1e30, 420, true],
  });
});
