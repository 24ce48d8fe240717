import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { LocalCluster } from '../../sandbox/cluster/start.ts';

/** What a released Pilotboat left in a cluster. The README in each folder of fixtures/ describes it. */
export function readFixture(name: string) {
  const read = (file) => JSON.parse(readFileSync(join(import.meta.dirname, 'fixtures', name, file), 'utf8'));
  return { stored: read('stored.json'), live: read('live.json'), sources: read('sources.json') };
}

/** The JSON in a stored ConfigMap or Secret, read with none of Pilotboat's code. */
export function contentOf({ binaryData, data }) {
  const [packed] = Object.values<string>(binaryData ?? data);
  return JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString());
}

/**
 * Writes objects straight to etcd, so that they keep their UIDs, generations and field managers, as they do
 * when Pilotboat is upgraded. Creating them through the API server would be a restore, which is another case.
 */
export async function load({ etcdUrl }: LocalCluster, objects): Promise<void> {
  const base64 = (text) => Buffer.from(text).toString('base64');
  const puts = objects.map((object) => {
    const { kind, metadata } = object;
    const key = ['/registry', `${kind.toLowerCase()}s`, metadata.namespace ?? [], metadata.name].flat();
    const value = {
      ...object,
      metadata: { ...metadata, resourceVersion: undefined },
      // The pods are not in the fixture, so the controller has to start them and report again.
      status: kind === 'Deployment' ? undefined : object.status,
    };
    return { requestPut: { key: base64(key.join('/')), value: base64(JSON.stringify(value)) } };
  });
  // Together, because the cluster deletes a volume whose PVC it does not find. etcd takes 128 in a transaction.
  while (puts.length > 0) {
    const body = JSON.stringify({ success: puts.splice(0, 128) });
    const answer = await fetch(`${etcdUrl}/v3/kv/txn`, { method: 'POST', body });
    assert(answer.ok, await answer.text());
  }
}
