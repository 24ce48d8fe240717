import { access, encrypted } from './sops.ts';
import { chart, configMap, helm, kustomize, named, problemsOf } from './support.ts';

const PASSWORD = 'correct-horse-battery';
const ONLY_DATA = ['--encrypted-regex', '^(data|stringData)$'];
const sensitiveIn = ({ manifests }) =>
  manifests.filter((each) => each.sensitive).map(({ body }) => body.metadata.name);

describe('Kustomize', () => {
  const secret = `apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData: { password: ${PASSWORD} }\n`;
  const kustomization = `namePrefix: prod-
resources: [secret.yaml, plain.yaml]
generatorOptions: { disableNameSuffixHash: true }
secretGenerator: [{ name: made, envs: [a.env], files: [key.pem] }]
`;
  const files = {
    'app/kustomization.yaml': kustomization,
    'app/plain.yaml': configMap('plain', { copy: 'none' }),
    'app/secret.yaml': encrypted('secret.yaml', secret, ...ONLY_DATA),
    'app/a.env': encrypted('a.env', `TOKEN=${PASSWORD}\n`),
    'app/key.pem': encrypted('key.pem', `${PASSWORD}\n`),
  };

  test('builds from decrypted resources and generator files', async () => {
    const rendered = await kustomize(files, { access });
    expect(named(rendered, 'prod-db').body).toEqual({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'prod-db' },
      stringData: { password: PASSWORD },
    });
    expect(named(rendered, 'prod-made').body.data).toEqual({
      TOKEN: btoa(PASSWORD),
      'key.pem': btoa(`${PASSWORD}\n`),
    });
    expect(rendered.secrets).toContain(PASSWORD);
    expect(sensitiveIn(rendered)).not.toContain('prod-plain');
  });

  test('marks an object that a replacement may have given a decrypted value', async () => {
    const replacement = `replacements:
  - source: { kind: Secret, name: db, fieldPath: stringData.password }
    targets: [{ select: { kind: ConfigMap }, fieldPaths: [data.copy] }]`;
    const rendered = await kustomize(
      { ...files, 'app/kustomization.yaml': kustomization + replacement },
      { access },
    );
    expect(named(rendered, 'prod-plain')).toMatchObject({
      body: { data: { copy: PASSWORD } },
      sensitive: true,
    });
  });

  test('decrypts nothing in a review', async () => {
    const rendered = await kustomize(files, { access, review: true });
    expect(rendered.manifests).toHaveLength(3);
    expect(JSON.stringify(rendered)).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}|ENC\\[`));
  });

  test('with no key, names each encrypted file', async () => {
    const problems = await problemsOf(kustomize(files));
    expect(problems.map(({ origin }) => origin.file).sort()).toEqual([
      'app/a.env',
      'app/key.pem',
      'app/secret.yaml',
    ]);
  });
});

describe('Helm', () => {
  const files = chart('app', {
    'secrets.yaml': encrypted('secrets.yaml', `password: ${PASSWORD}\n`),
    'templates/a.yaml': `${configMap('plain')}---\n${configMap('url', { url: 'db://{{ .Values.password | upper }}' })}`,
  });
  const app = { helm: { valuesFiles: ['secrets.yaml'] } };

  test('renders with a decrypted values file, and marks the objects that it reaches', async () => {
    const rendered = await helm(files, { app, access });
    expect(named(rendered, 'url').body.data.url).toBe(`db://${PASSWORD.toUpperCase()}`);
    expect(sensitiveIn(rendered)).toEqual(['url']);
    expect(rendered.secrets).toContain(PASSWORD);
  });

  test('decrypts nothing in a review', async () => {
    expect(JSON.stringify(await helm(files, { app, access, review: true }))).not.toMatch(/horse|ENC\[/i);
  });
});
