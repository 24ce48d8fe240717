import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import {
  asHook,
  claim,
  configMap,
  deployment,
  inWave,
  job,
  namespace,
  widget,
  widgetCrd,
} from '../support/objects.ts';
import { errorsOf } from '../support/stage.ts';
import { killAt } from './faults.ts';
import { frozen, password, settings, web } from './scenarios.ts';
import { assertDeployed, KILLED, refused, Trial } from './trial.ts';
import { keyOf } from './witness.ts';

const APPS = ['a', 'b', 'c'];

/** What an app can hold, at its nth version. */
const ITEMS = {
  one: (n) => [settings('one', n)],
  two: (n) => [settings('two', n)],
  late: (n) => [inWave(settings('late', n), 1)],
  password: (n) => [password(n)],
  frozen: (n) => [frozen(n)],
  web: (n) => [web(n)],
  data: () => [claim('data')],
  space: (_n, { name }) => [namespace(`${name}-more`)],
  widget: (n, { group }) => [widgetCrd(group), widget(group, 'w', { spec: { size: n } })],
  hook: (n) => [asHook(job('migrate', { image: `example/job:${n}` }), 'pre')],
};

/** The content of a file that stops an app's deploy, each at another step. */
const FLAWS = {
  unparsable: () => 'a: [',
  invalid: (app) => [deployment(`invalid-${app}`, {}, { replicas: -1 })],
  foreign: () => [settings('theirs', 2)],
  rejected: (app) => [refused(deployment(`refused-${app}`))],
  unhealthy: (app) => [job(`broken-${app}`, { image: 'example/crash' })],
};

const app = fc.constantFrom(...APPS);
const item = fc.constantFrom(...Object.keys(ITEMS));
export const tagged = (weight, kind, fields = {}) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), ...fields }),
});
const edit = fc.oneof(
  tagged(4, 'edit', { item }),
  tagged(6, 'move', { item, app }),
  tagged(3, 'drop', { item }),
  tagged(2, 'revert'),
);
const push = {
  retired: fc.constantFrom('b', 'c', ...Array(14).fill(undefined)),
  edits: fc.array(edit, { minLength: 1, maxLength: 4 }),
  flaw: fc.option(fc.record({ app, name: fc.constantFrom(...Object.keys(FLAWS)) }), {
    freq: 2,
    nil: undefined,
  }),
};
export const kill = fc.option(fc.tuple(fc.integer({ min: 2, max: 12 }), fc.constantFrom('before', 'after')), {
  freq: 2,
  nil: undefined,
});
const step = fc.oneof(
  tagged(10, 'push', { ...push, kill }),
  tagged(3, 'rollback', { app, kill }),
  tagged(1, 'delete', { app, kill }),
  tagged(1, 'suspend', { app }),
  tagged(2, 'resume', { app }),
  tagged(1, 'heal', { app }),
  tagged(3, 'by hand', {
    name: fc.constantFrom('one', 'two', 'late'),
    how: fc.constantFrom('edit', 'delete', 'take'),
  }),
);

/** A source of three apps in one namespace, and people who do things to it and to the cluster. */
class World {
  readonly trial = new Trial({ pushing: true });
  /** Which app holds each item, and at what version. The last is the branch's head. */
  readonly #commits: Record<string, { app?: string; n: number }>[];
  /** Objects that a push need not put right, because it is the drift check that looks for hand edits. */
  readonly #edited = new Set<string>();
  /** The version of the one object that each app always has, so that none renders nothing. */
  #anchors = 1;
  readonly #configMaps = `/api/v1/namespaces/${this.trial.name}/configmaps`;

  constructor(homes: Record<string, string | undefined>) {
    this.trial.apps = APPS.map((one) => this.#nameOf(one));
    this.#commits = [
      Object.fromEntries(Object.keys(ITEMS).map((name) => [name, { app: homes[name], n: 1 }])),
    ];
  }

  async start() {
    await this.trial.deployed(this.#files());
    // A copy of one of our objects, marks and all, is still not ours.
    const { labels, annotations } = (await this.trial.check()).get('ConfigMap/anchor-a').metadata;
    await this.#createForeign('theirs');
    await this.#createForeign('copy', { labels, annotations });
  }

  async take(step) {
    const { trial } = this;
    if (step.kind === 'push') return this.#push(step);
    const app = this.#nameOf(step.app);
    const acts = {
      rollback: (stage) => stage.rollback({ app }),
      delete: (stage) => stage.delete({ app }),
      suspend: (stage) => stage.suspend(app),
      resume: (stage) => stage.resume(app),
      heal: (stage) => stage.drift({ apps: [app], heal: 'always' }),
    };
    if (step.kind === 'by hand') await this.#byHand(step);
    else await trial.run(acts[step.kind], step.kill && killAt(...step.kill));
    await trial.check();
  }

  /** With every hold lifted and every flaw mended, a push is green, and a re-run of a change to each app also undoes hand edits. */
  async converge() {
    const { trial } = this;
    for (const key of trial.witness.foreign.keys())
      if (this.#edited.has(key)) await this.#byHand({ name: key.split('/')[1], how: 'delete' });
    await trial.run((stage) => Promise.all(trial.apps.map((name) => stage.resume(name))));
    const { verdict, apps } = await this.#push({ edits: [] });
    assert.equal(verdict, 'succeeded', apps.map(errorsOf).join('\n'));
    this.#anchors++;
    await trial.deployed(this.#files(), { trigger: 'rerun' });
    await trial.converged(this.#wanted());
  }

  async #push({ edits, flaw = undefined, retired = undefined, kill = undefined }) {
    const { trial } = this;
    for (const { kind, item, app } of edits) {
      const head = this.#commits.at(-1);
      const change = { edit: { n: this.#commits.length + 1 }, move: { app }, drop: { app: undefined } }[kind];
      this.#commits.push(
        kind === 'revert'
          ? (this.#commits.at(-2) ?? head)
          : { ...head, [item]: { ...head[item], ...change } },
      );
    }
    const before = await trial.witness.snapshot();
    const result = await trial.run(
      (stage) => stage.deployAll(this.#files(flaw, retired)),
      kill && killAt(...kill),
    );
    const after = await trial.check();

    const wanted = { ...this.#wanted(), [this.#nameOf(retired)]: [] };
    const lasting = Object.values(wanted)
      .flat()
      .map(keyOf)
      .filter((key) => !/frozen|migrate/.test(key));
    for (const key of lasting.filter((one) => before.has(one) && !before.get(one).metadata.deletionTimestamp))
      assert.equal(
        after.get(key)?.metadata.uid,
        before.get(key).metadata.uid,
        `${key} is in the source, and was deleted`,
      );
    for (const { app, outcome } of result === KILLED ? [] : result.apps) {
      if (outcome !== 'healthy') continue;
      assert(!flaw || app !== this.#nameOf(flaw.app), `${app} is green with a flaw`);
      assertDeployed(
        after,
        app,
        wanted[app].filter((manifest) => !this.#edited.has(keyOf(manifest))),
      );
    }
    return result;
  }

  async #byHand({ name, how }) {
    const { admin, witness } = this.trial;
    const [key, path] = [`ConfigMap/${name}`, `${this.#configMaps}/${name}`];
    this.#edited.add(key);
    if (how !== 'edit') {
      witness.foreign.delete(key);
      await this.trial.remove(path);
      if (how === 'take') await this.#createForeign(name);
    } else if (!witness.foreign.has(key) && (await witness.snapshot()).has(key)) {
      const headers = { 'content-type': 'application/merge-patch+json' };
      await admin.request({
        method: 'PATCH',
        path,
        headers,
        query: { fieldManager: 'kubectl-edit' },
        body: { data: { n: 'by hand' } },
      });
    }
  }

  async #createForeign(name, metadata = {}) {
    const made = await this.trial.createAs(
      'kubectl-create',
      this.#configMaps,
      configMap(name, { n: 'theirs' }, { metadata }),
    );
    this.trial.witness.foreign.set(keyOf(made), made.metadata.resourceVersion);
  }

  #nameOf(app: string) {
    return `${this.trial.name}-${app}`;
  }

  #wanted() {
    const items = Object.entries(this.#commits.at(-1));
    const of = (app) =>
      items.flatMap(([name, { app: home, n }]) => (home === app ? ITEMS[name](n, this.trial.stage) : []));
    return Object.fromEntries(
      APPS.map((app) => [this.#nameOf(app), [settings(`anchor-${app}`, this.#anchors), ...of(app)]]),
    );
  }

  /** `retired` is an app whose entry says `delete: true`. */
  #files(flaw?, retired?) {
    const [a, b, c] = this.trial.apps.map((name) => ({
      name,
      path: name,
      namespace: this.trial.name,
      delete: name === this.#nameOf(retired),
    }));
    return {
      'pilotboat.yaml': { apps: [a, { ...b, onUnhealthy: 'rollback' }, { ...c, dependsOn: [a.name] }] },
      ...Object.fromEntries(
        Object.entries(this.#wanted()).map(([name, manifests]) => [`${name}/app.yaml`, manifests]),
      ),
      ...(flaw && { [`${this.#nameOf(flaw.app)}/flaw.yaml`]: FLAWS[flaw.name](flaw.app) }),
    };
  }
}

/** Takes these steps, with the invariants held after each, and then converges. */
export async function play(homes, steps): Promise<void> {
  const world = new World(homes);
  const log = [`from ${JSON.stringify(homes)}`];
  try {
    await world.start();
    for (const one of steps) {
      log.push(JSON.stringify(one));
      await world.take(one);
    }
    log.push('converge');
    await world.converge();
  } catch (error) {
    throw new Error([`${world.trial.name}, after:`, ...log].join('\n  '), { cause: error });
  } finally {
    // Every CRD makes discovery slower for the tests that follow.
    await world.trial.remove(
      `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${world.trial.stage.group}`,
    );
  }
}

export async function randomSequence(seed: number, length = 10): Promise<void> {
  const home = fc.option(app, { freq: 3, nil: undefined });
  const homes = fc.record(Object.fromEntries(Object.keys(ITEMS).map((name) => [name, home])));
  const steps = fc.array(step, { minLength: length, maxLength: length });
  const [drawn] = await fc.sample(fc.tuple(homes, steps), { seed, numRuns: 1, unbiased: true });
  return play(...drawn);
}
