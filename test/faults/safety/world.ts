import assert from 'node:assert/strict';
import { eventually } from '../../support/eventually.ts';
import { errorsOf } from '../../support/stage.ts';
import { killAt } from '../faults.ts';
import { KILLED, Trial } from '../trial.ts';
import { keyOf } from '../witness.ts';
import { mutating } from './admission.ts';
import { assertNothingLost, Differ } from './checks.ts';
import { CRDS, get, migrateStorage, pathOf, restore, send, snapshot, SYSTEM } from './live.ts';
import { CRD_STAGES, crdAt, filesOf, manifestsOf, type Commit, type Setup } from './source.ts';

const toggled = (list, item) => (list.includes(item) ? list.filter((one) => one !== item) : [...list, item]);

/** The changes that a commit can make. */
export const EDITS: Record<string, (head: Commit) => Partial<Commit>> = {
  image: ({ image }) => ({ image: image + 1 }),
  optional: ({ optional }) => ({ optional: !optional }),
  extra: ({ dropped }) => ({ dropped: toggled(dropped, 'extra') }),
  'rename web': ({ web }) => ({ web: `${web}x` }),
  'rename app': ({ app }) => ({ app: `${app}x` }),
  database: ({ dropped }) => ({ dropped: toggled(dropped, 'database') }),
  'scale up': ({ replicas }) => ({ replicas: Math.min(3, replicas + 1) }),
  'scale down': ({ replicas }) => ({ replicas: Math.max(1, replicas - 1) }),
  whenScaled: ({ whenScaled }) => ({ whenScaled: whenScaled === 'Retain' ? 'Delete' : 'Retain' }),
  whenDeleted: ({ whenDeleted }) => ({ whenDeleted: whenDeleted === 'Retain' ? 'Delete' : 'Retain' }),
  widget: ({ dropped }) => ({ dropped: toggled(dropped, 'widget') }),
  'move crd': ({ crdStage }) => ({ crdStage: Math.min(3, crdStage + 1) }),
  'move crd and widget': ({ crdStage }) => ({ crdStage: Math.min(3, crdStage + 1), widgetVersion: 'v2' }),
};

/** One app, the people and programs that act on it, and the checks after each thing that they do. */
export class World {
  readonly #setup: Setup;
  readonly #trial: Trial;
  readonly #differ: Differ;
  /** A commit's revision is its index. */
  readonly #commits: Commit[];
  #live = new Map();
  /** Each version of the app's record that a backup may hold. */
  readonly #backups = [];
  #operatorsStage = -1;

  constructor(setup: Setup) {
    this.#setup = setup;
    this.#trial = new Trial({ pushing: setup.pushing });
    this.#differ = new Differ(this.name);
    const retention = { replicas: 2, whenScaled: 'Delete', whenDeleted: 'Retain' } as const;
    const first = { app: this.name, web: 'web', image: 1, optional: true, dropped: [], ...retention };
    this.#commits = [{ ...first, crdStage: 0, widgetVersion: 'v1' }];
  }

  get name(): string {
    return this.#trial.name;
  }

  get #stage() {
    return this.#trial.stage;
  }

  get #head(): Commit {
    return this.#commits.at(-1);
  }

  async take(step): Promise<void> {
    const { app } = this.#head;
    const acts = {
      push: () => this.#push(step),
      rollback: () => this.#rollBack(step),
      heal: async () =>
        (await this.#stage.record(app)) &&
        this.#operate((stage) => stage.drift({ apps: [app], heal: 'always' })),
      delete: async () => {
        await this.#operate((stage) => stage.delete({ app }), { mayGo: (key) => key === 'Widget/w' });
        await this.#operate((stage) => stage.resume(app));
      },
      admission: () => mutating.delete(this.name) || mutating.add(this.name),
      restore: () => this.#byOthers(step.keys, (object) => restore(object, step.withManagers)),
      'restore record': () => this.#restoreRecord(),
      'by hand': () => this.#byOthers([step.key], (object) => send('PATCH', pathOf(object), step.patch)),
    };
    await acts[step.kind]();
    await this.#checkDrift();
  }

  /** Every CRD makes discovery slower for what follows. */
  async end(): Promise<void> {
    mutating.delete(this.name);
    await this.#trial.remove(`${CRDS}/widgets.${this.#stage.group}`);
  }

  async #push({ edits, flaw, kill }): Promise<void> {
    const commit = edits.reduce((head, edit) => ({ ...head, ...EDITS[edit](head) }), { ...this.#head, flaw });
    const revision = String(this.#commits.push(commit) - 1);
    const migrated = commit.crdStage < 3 || (await migrateStorage(this.#live, this.#stage.group));
    if (this.#setup.crd === 'operator') await this.#installCrd(commit.crdStage);
    this.#stage.write(filesOf(this.#setup, commit, this.#stage));

    const options = { revision, trigger: 'rerun' };
    const shrinks = this.#live.has(`PersistentVolumeClaim/data-db-${commit.replicas}`);
    const plan = shrinks
      ? JSON.stringify(await this.#call((stage) => stage.planAll(undefined, options)))
      : '';
    const mayGo = (key, result) => {
      const finished = result === KILLED || result.verdict === 'succeeded';
      if (key === 'Widget/w')
        return commit.dropped.includes('widget') || result.apps?.[0].outcome === 'rolled-back';
      const [, name, ordinal] = /^PersistentVolumeClaim\/(data-db-(\d))$/.exec(key) ?? [];
      return finished && Number(ordinal) >= commit.replicas && plan.includes(name);
    };
    const result = await this.#operate((stage) => stage.deployAll(undefined, options), { kill, mayGo });
    if (result === KILLED) return;
    // A deploy that is always refused would break neither rule.
    const served = this.#setup.crd === 'none' || CRD_STAGES[commit.crdStage][commit.widgetVersion];
    if (!flaw && served && (migrated || this.#setup.crd !== 'app') && result.verdict !== 'held')
      assert.equal(result.verdict, 'succeeded', [result, ...result.apps].map(errorsOf).join('\n'));
    if (result.verdict !== 'succeeded') return;
    const [{ changes, warnings }] = result.apps;
    const keptReplicas = warnings.some(({ object }) => object?.kind === 'StatefulSet');
    await this.#assertTrue(changes.length > 0 ? 'deployed' : 'unchanged', commit, keptReplicas);
    this.#backups.push(await get(`${SYSTEM}/configmaps/app.${commit.app}`));
  }

  async #rollBack({ kill }): Promise<void> {
    // A custom resource of an unknown kind goes when a rollback's release lacks it.
    const mayGo = (key) =>
      key === 'Widget/w' && this.#commits.some(({ dropped }) => dropped.includes('widget'));
    await this.#operate((stage) => stage.rollback({ app: this.#head.app }), { kill, mayGo });
  }

  /** Runs Pilotboat, and checks that it lost nothing. */
  async #operate(act, { kill = undefined, mayGo = (_key, _result) => false } = {}) {
    const result = await this.#call(act, kill);
    const before = this.#live;
    this.#live = await snapshot(this.#stage);
    await assertNothingLost(before, this.#live, (key) => mayGo(key, result));
    return result;
  }

  /** Only a run that is to be killed pays for a proxy. */
  #call(act, kill?) {
    this.#trial.apps = [...new Set(this.#commits.map(({ app }) => app))];
    if (kill) return this.#trial.run(act, killAt(...kill));
    this.#stage.session = { target: this.#setup.pushing ? this.name : undefined };
    return act(this.#stage);
  }

  async #checkDrift(): Promise<void> {
    const { app } = this.#head;
    const record = await this.#stage.record(app);
    if (!record) return;
    const { outcome, release } = await this.#call((stage) => stage.drift({ apps: [app] }));
    // The record only says which commit the PVC is about.
    const commit = this.#commits[record.releases.find(({ number }) => number === release)?.revision];
    if (outcome === 'clean' && commit) await this.#assertTrue('no drift', commit, true);
  }

  /** One field is yielded on purpose: only a change in git lowers replicas where that deletes PVCs. */
  async #assertTrue(claim: string, commit: Commit, mayKeepReplicas: boolean): Promise<void> {
    const manifests = manifestsOf(this.#setup, commit, this.#stage.group);
    const wanted = manifests.find(({ kind }) => kind === 'StatefulSet');
    const found = this.#live.get('StatefulSet/db');
    if (mayKeepReplicas && wanted && found && [wanted, found].some(deletesOnScaleDown))
      wanted.spec.replicas = Math.max(wanted.spec.replicas, found.spec.replicas);
    await this.#differ.assertMatches(claim, manifests, this.#live);
  }

  /** What others do to the objects with these keys is the new truth, whatever it loses. */
  async #byOthers(keys: string[], act): Promise<void> {
    for (const object of this.#live.values()) {
      if (keys.some((key) => keyOf(object).startsWith(key))) await act(object);
    }
    this.#live = await snapshot(this.#stage);
  }

  async #restoreRecord(): Promise<void> {
    const backup = this.#backups.at(-2);
    if (backup) await send('PATCH', pathOf(backup), { binaryData: backup.binaryData }, 'velero');
  }

  async #installCrd(stage: number): Promise<void> {
    const { group } = this.#stage;
    while (this.#operatorsStage < stage) {
      const next = ++this.#operatorsStage;
      if (next === 3) await migrateStorage(this.#live, group);
      const crd = crdAt(group, next);
      await (next === 0 ? send('POST', CRDS, crd) : send('PATCH', `${CRDS}/${crd.metadata.name}`, crd));
      const served = Object.keys(CRD_STAGES[next]).filter((version) => CRD_STAGES[next][version]);
      await eventually(async () => {
        const { versions } = await get(`/apis/${group}`);
        assert.deepEqual(
          versions.map(({ version }) => version),
          served,
        );
      });
      const before = this.#live;
      this.#live = await snapshot(this.#stage);
      await assertNothingLost(before, this.#live, () => false);
    }
  }
}

const deletesOnScaleDown = ({ spec }) => spec.persistentVolumeClaimRetentionPolicy.whenScaled === 'Delete';
