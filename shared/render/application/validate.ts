import { posix } from 'node:path';
import { faultsOf, settingName, type Fault } from '../../config/issues.ts';
import { isMap, valueAt } from '../../core/json.ts';
import { APPLICATION_LABEL } from '../../core/names.ts';
import { Failure, problemAt } from '../../core/problem.ts';
import { quantity } from '../../core/quantity.ts';
import type { FieldPath, Manifest } from '../../core/types.ts';
import { volumeName } from './names.ts';
import { portName } from './ports.ts';
import { applicationSchema, type Application, type Spec, type StorageEntry } from './schema.ts';
import { limitOf, mountPathOf } from './storage.ts';

/** A StatefulSet's pods carry a label, of at most 63 characters, that is its name and 11 more. */
const STATEFUL_NAME_MAX = 52;
const ANNOTATION_KEY = /^([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?\/)?[a-z0-9]([-.\w]{0,61}[a-z0-9])?$/i;
const SECRET_KEY = /^(?!\.$|\.\.)[-.\w]{1,253}$/;
const CLAIM_KEYS = [
  'storageClass',
  'provisioner',
  'parameters',
  'accessModes',
  'selector',
  'volumeName',
  'limits',
] as const;

/** An Application with its defaults filled in. It throws every fault at once. */
export function readApplication(manifest: Manifest): Application {
  const spec = withoutEmptyKeys(manifest.body.spec);
  const written = { ...manifest.body, spec };
  const parsed = applicationSchema.safeParse(written);
  const faults = faultsOf(parsed.error?.issues ?? [], written);
  // What is well formed is still checked against the rest.
  const sound = Object.entries(isMap(spec) ? spec : {}).filter(
    ([key]) => !faults.some(({ path }) => path[1] === key),
  );
  const rest =
    parsed.data ??
    applicationSchema.safeParse({ ...written, spec: { image: '-', ...Object.fromEntries(sound) } }).data;
  if (rest) faults.push(...nameFaults(rest), ...specFaults(rest));
  if (parsed.data && faults.length === 0) return parsed.data;
  throw new Failure(
    faults.map(({ path, cause, remedy }) =>
      problemAt(manifest, { step: 'render', cause: `${describe(path)} ${cause}`, remedy }, path),
    ),
  );
}

/** A slip in the YAML can turn part of a secret value into a key, so the keys of a config are not quoted. */
function describe(path: FieldPath): string {
  const depth = path[1] === 'agent' ? 3 : 2;
  const inConfig = path[depth - 1] === 'config' && path.length > depth;
  return inConfig ? `an entry of ${settingName(path.slice(0, depth))}` : settingName(path);
}

/** `ports:` with nothing after it means no ports. In a map of the user's own, an empty value is left to be refused. */
function withoutEmptyKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmptyKeys);
  if (!isMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, item]) => item !== null)
      .map(([key, item]) => [
        key,
        ['agent', 'ports', 'storage', 'probes'].includes(key) ? withoutEmptyKeys(item) : item,
      ]),
  );
}

function* nameFaults({ metadata: { name }, spec }: Application): Generator<Fault> {
  const path = ['metadata', 'name'];
  if (spec.type === 'stateful' && name.length > STATEFUL_NAME_MAX) {
    yield {
      path,
      cause: `is too long: a StatefulSet's name can have at most ${STATEFUL_NAME_MAX} characters`,
    };
  }
  if ((spec.type === 'stateful' || spec.ports.length > 0) && /^\d/.test(name)) {
    yield { path, cause: "must start with a letter, as a Service's name must" };
  }
  for (const [index, entry] of spec.storage.entries()) {
    const volume = volumeName(name, entry.name);
    if (volume.length <= 63) continue;
    const cause = `is too long: the volume ${volume} would have more than 63 characters`;
    yield { path: ['spec', 'storage', index, 'name'], cause };
  }
}

function specFaults({ spec }: Application): Fault[] {
  const { ports, storage, agent } = spec;
  const mounts = storage.map((entry, index): Use => [
    posix.resolve(mountPathOf(entry)),
    'storage',
    index,
    'mountPath',
  ]);
  const files = agent?.files.map(({ mountPath }, index): Use => [
    posix.resolve(mountPath),
    'agent',
    'files',
    index,
    'mountPath',
  ]);
  const dataDir: Use[] = agent ? [[posix.resolve(agent.dataDir), 'agent', 'dataDir']] : [];
  const faults = [
    ...keyFaults(spec),
    ...repeats(ports.map((port, index) => [portName(port), 'ports', index, 'name'])),
    ...repeats(ports.map(({ port, protocol }, index) => [`${port}/${protocol}`, 'ports', index, 'port'])),
    ...repeats(storage.map(({ name }, index) => [name, 'storage', index, 'name'])),
    ...repeats([...dataDir, ...(files ?? []), ...mounts]),
    ...storage.flatMap((entry, index) =>
      [...entryFaults(entry, spec)].map((fault) => ({ ...fault, path: ['storage', index, ...fault.path] })),
    ),
  ];
  return faults.map((fault) => ({ ...fault, path: ['spec', ...fault.path] }));
}

function* keyFaults(spec: Spec): Generator<Fault> {
  if (spec.type === 'daemon' && spec.replicas !== undefined) {
    yield { path: ['replicas'], cause: 'cannot be set on a daemon, which runs one pod on each node' };
  }
  for (const path of [['config'], ['agent', 'config']]) {
    for (const key in valueAt<object>(spec, ...path)) {
      if (SECRET_KEY.test(key)) continue;
      yield {
        path: [...path, key],
        cause: "has a name that is not made of letters, digits, '-', '_' and '.'",
      };
    }
  }
  for (const key in spec.tags) {
    if (!ANNOTATION_KEY.test(key))
      yield { path: ['tags', key], cause: 'cannot be the name of an annotation' };
    if (!key.startsWith('pilotboat.dev/')) continue;
    yield {
      path: ['tags', key],
      cause: "is one of Pilotboat's own keys",
      remedy: 'Put it in metadata.annotations.',
    };
  }
  const labels = spec.pod?.metadata?.labels;
  if (labels !== undefined && (!isMap(labels) || APPLICATION_LABEL in labels)) {
    yield {
      path: ['pod', 'metadata', 'labels'],
      cause: `must be a map without ${APPLICATION_LABEL}, which selects the pods`,
    };
  }
}

function* entryFaults(entry: StorageEntry, { type, replicas = 1 }: Spec): Generator<Fault> {
  if (entry.size === undefined && entry.type !== 'memory') yield { path: ['size'], cause: 'is missing' };
  if (entry.type !== 'volume') {
    for (const key of CLAIM_KEYS.filter((claimKey) => entry[claimKey] !== undefined)) {
      yield { path: [key], cause: `is only for a volume, and this is of type ${entry.type}` };
    }
    return;
  }
  if (entry.provisioner && !entry.storageClass) {
    yield { path: ['provisioner'], cause: 'needs a storageClass, to name the class that is made from it' };
  }
  if (entry.parameters && !entry.provisioner) yield { path: ['parameters'], cause: 'need a provisioner' };
  if (quantity(limitOf(entry)) < quantity(entry.size))
    yield { path: ['limits'], cause: 'must be at least the size' };
  if (entry.volumeName && type === 'stateful' && replicas > 1) {
    yield { path: ['volumeName'], cause: `names one volume, but each of ${replicas} replicas needs its own` };
  }
  if (!entry.accessModes?.includes('ReadWriteOncePod')) return;
  if (new Set(entry.accessModes).size > 1) {
    yield { path: ['accessModes'], cause: 'cannot have ReadWriteOncePod beside another mode' };
  } else if (type === 'stateless' && replicas > 1) {
    const remedy = 'Use type: stateful, which gives each replica a PVC.';
    yield {
      path: ['accessModes'],
      cause: `lets one pod use the PVC, but ${replicas} replicas share it`,
      remedy,
    };
  }
}

/** A value that must be unique, and where it stands. */
type Use = [value: string, ...path: FieldPath];

function* repeats(uses: Use[]): Generator<Fault> {
  const first = new Map<string, FieldPath>();
  for (const [value, ...path] of uses) {
    const earlier = first.get(value);
    if (earlier)
      yield { path, cause: `is a duplicate: ${settingName(['spec', ...earlier])} is also ${value}` };
    else first.set(value, path);
  }
}
