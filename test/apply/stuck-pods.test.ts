import { isStuck } from '../../shared/apply/stuck-pods.ts';
import { eventually } from '../support/eventually.ts';
import { statefulSet } from '../support/objects.ts';
import { Stage } from '../support/stage.ts';

function db(image) {
  const set = statefulSet('db', '1Gi', { podManagementPolicy: 'OrderedReady' });
  set.spec.template.spec.containers[0].image = image;
  return [set];
}

test.concurrent('a fix replaces a pod that never became ready, and keeps its PVC', async () => {
  const stage = new Stage();
  await stage.deployed(db('db:1'));
  const pvc = await stage.uid('PersistentVolumeClaim', 'data-db-0');
  await stage.deploy(db('db:does-not-exist'), { noWait: true });
  await eventually(async () =>
    expect(JSON.stringify((await stage.get('Pod', 'db-0')).status)).toContain('ImagePullBackOff'),
  );
  const { notes } = await stage.deployed(db('db:2'), { timeoutMs: 40_000 });
  expect(notes).toEqual([expect.stringContaining('db-0 was deleted: it was never ready')]);
  expect((await stage.get('Pod', 'db-0')).spec.containers[0].image).toBe('db:2');
  expect(await stage.uid('PersistentVolumeClaim', 'data-db-0')).toBe(pvc);
});

describe('which pod is stuck', () => {
  const [START, LATER] = ['2027-01-01T10:00:00Z', '2027-01-01T10:00:01Z'];
  const judge = ({
    revision = 'old',
    changed = START,
    reason = 'CrashLoopBackOff',
    owner = 'u',
    spec = {},
  }) =>
    isStuck(
      {
        metadata: {
          name: 'db-1',
          creationTimestamp: START,
          labels: { 'controller-revision-hash': revision },
          ownerReferences: [{ uid: owner, controller: true }],
        },
        status: {
          startTime: START,
          conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: changed }],
          containerStatuses: [{ name: 'db', state: { waiting: { reason } } }],
        },
      },
      { metadata: { uid: 'u' }, spec: { replicas: 2, ...spec }, status: { updateRevision: 'new' } },
      Date.parse(LATER),
    );

  test('one that was never ready, on a replaced revision', () => expect(judge({})).toBe(true));
  test.each([
    ['was ready once', { changed: LATER }],
    ['is of the newest revision', { revision: 'new' }],
    ['is only starting', { reason: 'ContainerCreating' }],
    ['belongs to something else', { owner: 'other' }],
    ['is below the partition', { spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } }],
    ['is being scaled away', { spec: { replicas: 1 } }],
  ])('not one that %s', (_, facts) => expect(judge(facts)).toBe(false));
});
