import { createHash } from 'node:crypto';
import { cpSync, existsSync, globSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { load } from 'js-yaml-4';
import { extract } from 'tar';

/** The charts in a folder, at any depth, without their subcharts. */
export function findCharts(dir: string): string[] {
  if (existsSync(join(dir, 'Chart.yaml'))) return [dir];
  return readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith('.'))
    .flatMap(({ name }) => findCharts(join(dir, name)));
}

const filesIn = (dir: string): string[] =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .sort();

export function digestOf(dir: string): string {
  const hash = createHash('sha256');
  for (const file of filesIn(dir)) hash.update(file.slice(dir.length)).update(readFileSync(file));
  return hash.digest('hex');
}

/** A copy of a chart that both tools are given. */
export class Chart {
  readonly release: string;
  readonly namespace: string;
  /** The folder that has the copy, and the `pilotboat.yaml` for it. */
  readonly root: string;
  readonly path: string;
  readonly #metadata: string;
  #valuesFiles: string[];

  constructor(original: string, root: string, namespace?: string) {
    this.release = basename(original)
      .toLowerCase()
      .replaceAll(/[^a-z0-9]+/g, '-');
    // Both tools get the same namespace, one after the other, because charts write it into their objects.
    this.namespace = namespace ?? `ns-${this.release}`;
    this.root = root;
    this.path = join(root, 'chart');
    cpSync(original, this.path, { recursive: true, dereference: true });
    this.#metadata = readFileSync(join(this.path, 'Chart.yaml'), 'utf8');
  }

  /** An upgrade raises the chart's version, which most charts write into labels, and may add values. */
  prepareFor(step: 'install' | 'upgrade'): void {
    const raised = this.#metadata.replace(
      /^(version:\s*["']?v?\d+\.)(\d+)/m,
      (_, major, minor) => major + (+minor + 1),
    );
    writeFileSync(join(this.path, 'Chart.yaml'), step === 'install' ? this.#metadata : raised);
    this.#valuesFiles = [
      'values-install.yaml',
      ...(step === 'upgrade' ? ['values-upgrade.yaml'] : []),
    ].filter((name) => existsSync(join(this.path, name)));
    const helm = this.#valuesFiles.length > 0 ? { valuesFiles: this.#valuesFiles } : undefined;
    const app = { name: this.release, path: 'chart', namespace: this.namespace, helm };
    writeFileSync(join(this.root, 'pilotboat.yaml'), JSON.stringify({ apps: [app] }));
  }

  get hasUpgradeValues(): boolean {
    return existsSync(join(this.path, 'values-upgrade.yaml'));
  }

  /** How Helm is told of the chart, as it was last prepared. */
  get helmArguments(): string[] {
    const values = this.#valuesFiles.flatMap((name) => ['--values', join(this.path, name)]);
    return [this.release, this.path, '--namespace', this.namespace, ...values];
  }
}

/** Why either tool would download something to render the chart, if it would. */
export function wouldFetch(dir: string, scratch: string): string | undefined {
  const schema = join(dir, 'values.schema.json');
  const address = existsSync(schema) && outsideReference(readFileSync(schema, 'utf8'));
  if (address) return `its values schema refers to ${address}`;

  const subcharts = globSync('charts/*/Chart.yaml', { cwd: dir }).map((file) => join(dir, dirname(file)));
  for (const archive of globSync('charts/*.tgz', { cwd: dir })) {
    const cwd = join(scratch, archive);
    mkdirSync(cwd, { recursive: true });
    extract({ file: join(dir, archive), cwd, strip: 1, sync: true });
    subcharts.push(cwd);
  }
  const read = (folder: string, name: string) =>
    existsSync(join(folder, name))
      ? load(readFileSync(join(folder, name), 'utf8'), { json: true })
      : undefined;
  const vendored = subcharts.map((folder) => read(folder, 'Chart.yaml')?.name);
  const missing = ['Chart.yaml', 'requirements.yaml']
    .flatMap((name) => read(dir, name)?.dependencies ?? [])
    .find(({ name }) => !vendored.includes(name));
  if (missing) return `its dependency ${missing.name} is not under charts/`;
  return subcharts.map((folder) => wouldFetch(folder, join(scratch, basename(folder)))).find(Boolean);
}

/** Helm has the standard metaschemas built in. */
const BUILT_IN = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/20(19-09|20-12)\/)?schema#?$/;

function outsideReference(schema: string): string | undefined {
  const addresses: string[] = [];
  JSON.parse(schema, (key, value) => {
    const refers = /^\$(ref|dynamicRef|recursiveRef|schema)$/.test(key) && typeof value === 'string';
    if (refers && !value.startsWith('#') && !BUILT_IN.test(value)) addresses.push(value);
    return value;
  });
  return addresses[0];
}

/** Why the API server could dial an address that is not its own once it has these objects, if it could. */
export function wouldDial(objects): string | undefined {
  const clients = objects.flatMap(({ kind, webhooks, spec }) => [
    ...(webhooks ?? []).map(({ clientConfig }) => clientConfig),
    ...(kind === 'APIService' ? [spec] : []),
    ...(spec?.conversion?.webhook ? [spec.conversion.webhook.clientConfig] : []),
  ]);
  const url = clients.find((client) => client?.url)?.url;
  if (url) return `a webhook calls ${url}`;
  const leadsOut = ({ kind, spec }) => kind === 'Endpoints' || kind === 'EndpointSlice' || spec?.externalName;
  if (clients.length > 0 && objects.some(leadsOut))
    return 'it has a webhook or an APIService, and a Service that names its own addresses';
  return undefined;
}
