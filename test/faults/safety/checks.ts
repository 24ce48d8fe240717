// The two rules, judged from the API server's answers and by kubectl, never from Pilotboat's records.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { tool } from '../../../sandbox/paths.ts';
import { contentOf } from '../../store/fixture.ts';
import { testKubeconfig } from '../../support/cluster.ts';
import { run } from '../../support/run.ts';
import { yaml } from '../../support/stage.ts';
import { keyOf } from '../witness.ts';
import { mutating } from './admission.ts';
import { get, SYSTEM } from './live.ts';

/** A broken rule. Its first line names the kind of violation, and is the same when the sequence is replayed. */
export class Violation extends Error {}

const HOLDS_DATA = /^(PersistentVolumeClaim|Namespace|CustomResourceDefinition|Widget|Secret)\//;

/** Throws if an object that holds data is gone or has a new UID or value, unless `mayGo` allows that of its key. */
export async function assertNothingLost(before, after, mayGo: (key: string) => boolean): Promise<void> {
  const hasVolumes = after.keys().some((key) => key.startsWith('PersistentVolumeClaim/'));
  for (const [key, old] of before) {
    if (!HOLDS_DATA.test(key) || mayGo(key)) continue;
    const now = after.get(key);
    if (now?.metadata.uid === old.metadata.uid && isDeepStrictEqual(now.data, old.data)) continue;
    // The database's passwords stay with its PVCs. Any other generated value may go once it has a saved copy.
    const replaceable = key === 'Secret/token' || (old.kind === 'Secret' && !hasVolumes && !now);
    if (replaceable && (await hasSavedCopy(old))) continue;
    const fate = !now
      ? 'is gone'
      : now.metadata.uid === old.metadata.uid
        ? 'has a new value'
        : 'has a new UID';
    throw new Violation(
      `${key.replace(/[/]widgets\..*|-\d$/, '')} ${fate}${replaceable ? ', with no saved copy' : ''}`,
    );
  }
}

async function hasSavedCopy({ metadata, data }): Promise<boolean> {
  const { items } = await get(`${SYSTEM}/secrets?fieldSelector=type=pilotboat.dev/copy`);
  return items
    .filter((copy) => copy.metadata.annotations['pilotboat.dev/copy'].includes(metadata.namespace))
    .some((copy) => isDeepStrictEqual(contentOf(copy).data, data));
}

/** Asks `kubectl diff --server-side` whether a namespace's objects match their manifests. */
export class Differ {
  readonly #namespace: string;
  /** kubectl is most of a step's cost, so it is not asked again about the very same objects. */
  readonly #agreed = new Set<string>();

  constructor(namespace: string) {
    this.#namespace = namespace;
  }

  async assertMatches(claim: string, manifests, live): Promise<void> {
    const namespace = this.#namespace;
    const found = manifests.map((manifest) => live.get(keyOf(manifest)));
    const state = found.map((one) => one && [one.metadata.uid, one.metadata.labels, one.spec, one.data]);
    const question = JSON.stringify([manifests, state, mutating.has(namespace)]);
    if (this.#agreed.has(question)) return;

    let answer = await this.#diff(manifests);
    // kubectl reads an object and then tries the apply, so a controller's write between the two looks like a change.
    if (answer.status !== 0) answer = await sleep(1000).then(() => this.#diff(manifests));
    // A webhook that was switched on after the last write has changed nothing yet.
    if (answer.status !== 0 && mutating.delete(namespace)) {
      const unmutated = await this.#diff(manifests);
      if (unmutated.status === 0) answer = unmutated;
      mutating.add(namespace);
    }
    const { status, stdout, stderr } = answer;
    const changedLines = stdout.match(/^(---|[-+] ).*/gm)?.join('\n');
    if (status === 1)
      throw new Violation(`we said "${claim}", and kubectl diff finds a change\n${changedLines}`);
    if (status !== 0) throw new Violation(`we said "${claim}", and kubectl diff is refused\n${stderr}`);
    // An apply leaves the fields of other managers alone, so kubectl cannot see one that git dropped.
    const hasOptional = ({ spec, data }) => JSON.stringify({ spec, data }).includes('"optional"');
    for (const [index, manifest] of manifests.entries()) {
      if (hasOptional(found[index]) && !hasOptional(manifest))
        throw new Violation(`we said "${claim}", and the ${manifest.kind} has a field that git dropped`);
    }
    this.#agreed.add(question);
  }

  async #diff(manifests) {
    const flags = ['--server-side', '--force-conflicts', '--field-manager=witness', '-n', this.#namespace];
    const env = {
      KUBECONFIG: testKubeconfig(),
      KUBECACHEDIR: `${process.env.TEST_TMPDIR}/kubectl-${this.#namespace}`,
      KUBECTL_EXTERNAL_DIFF: undefined,
      GOGC: 'off',
    };
    const answer = await run(tool('kubectl'), ['diff', ...flags, '-f', '-'], { input: yaml(manifests), env });
    assert.notEqual(answer.status, null, 'kubectl was killed');
    return answer;
  }
}
