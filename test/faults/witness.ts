import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Cluster } from '../../shared/kube/cluster.ts';
import { readRecord } from '../../shared/store/record-file.ts';
import type { Exchange } from '../support/proxy.ts';

const HOLDS_DATA = /^(PersistentVolumeClaim|Namespace|CustomResourceDefinition)\//;

export const keyOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

/**
 * Knows what the engine did from the API server's own answers, not from the engine's marks or reports, and
 * holds the invariants against that.
 */
export class Witness {
  /** The name of every Job that the engine created, in order. */
  readonly jobs: string[] = [];
  /** The resourceVersion of each object that is someone else's, by key. */
  readonly foreign = new Map<string, string>();
  readonly #created = new Set<string>();
  readonly #data = new Map<string, string>();
  readonly #admin: Cluster;
  readonly #name: string;

  constructor(admin: Cluster, name: string) {
    this.#admin = admin;
    this.#name = name;
  }

  /** Sends a write on, and notes what it created. */
  async forward({ forward, path }: Exchange) {
    const answer = await forward();
    const body = await buffer(answer.body);
    if (answer.status === 201 && !path.includes('pilotboat-system')) {
      const { uid, name } = JSON.parse(body.toString()).metadata;
      const [address] = path.split('?');
      if (address.includes('/jobs')) this.jobs.push(name);
      this.#created.add(uid);
      if (/\/(persistentvolumeclaims|namespaces|customresourcedefinitions)\/[^/]+$/.test(address))
        this.#data.set(uid, name);
    }
    return { ...answer, body: Readable.from([body]) };
  }

  /** The live objects of every kind that these tests deploy, by key. */
  async snapshot() {
    const name = this.#name;
    const group = `${name}.test.pilotboat.dev`;
    const named = (only) => `?fieldSelector=metadata.name=${only}`;
    const lists = [
      ['ConfigMap', `/api/v1/namespaces/${name}/configmaps`],
      ['Secret', `/api/v1/namespaces/${name}/secrets`],
      ['PersistentVolumeClaim', `/api/v1/namespaces/${name}/persistentvolumeclaims`],
      ['Deployment', `/apis/apps/v1/namespaces/${name}/deployments`],
      ['StatefulSet', `/apis/apps/v1/namespaces/${name}/statefulsets`],
      ['Job', `/apis/batch/v1/namespaces/${name}/jobs`],
      ['Namespace', `/api/v1/namespaces${named(name)}`],
      ['Namespace', `/api/v1/namespaces${named(`${name}-more`)}`],
      [
        'CustomResourceDefinition',
        `/apis/apiextensions.k8s.io/v1/customresourcedefinitions${named(`widgets.${group}`)}`,
      ],
      ['Widget', `/apis/${group}/v1/namespaces/${name}/widgets`],
    ];
    const found = await Promise.all(
      lists.map(async ([kind, path]) => {
        const { items } = await this.#admin.request({ path }).catch((error) => {
          if (kind !== 'Widget' || error.status !== 404) throw error;
          return { items: [] };
        });
        return items.map((item) => ({ ...item, kind }));
      }),
    );
    return new Map(found.flat().map((live) => [keyOf(live), live]));
  }

  /** Throws if data is gone, something foreign was touched, or something we made is in no app's record. */
  async check(apps: string[]) {
    const [live, records] = await Promise.all([
      this.snapshot(),
      Promise.all(apps.map((app) => readRecord(this.#admin, app))),
    ]);
    const staying = [...live].filter(([, { metadata }]) => !metadata.deletionTimestamp);

    for (const [key, { metadata }] of live) if (HOLDS_DATA.test(key)) this.#data.set(metadata.uid, key);
    const uids = new Set(staying.map(([, { metadata }]) => metadata.uid));
    for (const [uid, key] of this.#data) assert(uids.has(uid), `${key} held data, and is gone`);

    for (const [key, version] of this.foreign)
      assert.equal(live.get(key)?.metadata.resourceVersion, version, `${key} is not ours, and was touched`);

    const recorded = new Set(
      records.flatMap((record) => record?.objects ?? []).map(({ kind, name }) => `${kind}/${name}`),
    );
    for (const [key, { metadata }] of staying)
      assert(
        recorded.has(key) || !this.#created.has(metadata.uid),
        `${key} is an orphan: it is in no record`,
      );
    return live;
  }

  /** Throws unless the objects that the engine made and that are still there are among these. */
  assertOnly(live, keys: string[]): void {
    const extra = [...live]
      .filter(([, { metadata }]) => this.#created.has(metadata.uid) && !metadata.deletionTimestamp)
      // As in Helm, a hook's object is never pruned.
      .filter(([, { metadata }]) => !metadata.annotations?.['pilotboat.dev/hook'])
      .map(([key]) => key)
      .filter((key) => !keys.includes(key) && !HOLDS_DATA.test(key));
    assert.deepEqual(extra, [], `${extra} should have been pruned`);
  }
}
