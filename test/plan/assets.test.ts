import { assetOf, isBuiltIn } from '../../shared/kube/kinds.ts';
import { crd } from '../ops/cleanup/world.ts';
import { configMap, object } from '../support/objects.ts';
import { changesOf, Stage } from '../support/stage.ts';

test.each([
  ['rds.services.k8s.aws', 'DBInstance', 'a cloud resource'],
  ['s3.aws.m.upbound.io', 'Bucket', 'a cloud resource'],
  ['apiextensions.crossplane.io', 'CompositeResourceDefinition', 'a cloud resource'],
  ['storage.cnrm.cloud.google.com', 'StorageBucket', 'a cloud resource'],
  ['snapshot.storage.k8s.io', 'VolumeSnapshotContent', 'storage'],
  ['longhorn.io', 'Volume', 'storage'],
  ['example.com', 'EtcdBackup', 'a backup'],
  ['acid.zalan.do', 'postgresql', 'a database'],
  ['kafka.strimzi.io', 'KafkaTopic', 'a database'],
  ['kafka.strimzi.io', 'KafkaUser', undefined],
  ['postgresql.cnpg.io', 'ScheduledBackup', undefined],
  ['storage.k8s.io', 'StorageClass', undefined],
  ['elbv2.k8s.aws', 'TargetGroupBinding', undefined],
  ['apiextensions.crossplane.io', 'Composition', undefined],
  ['notlonghorn.io', 'Volume', undefined],
])('%s %s stands for %s', (group, kind, asset) => {
  expect(assetOf({ group, kind })).toBe(asset);
});

test('add-ons under k8s.io are not built in', () => {
  const groups = ['', 'apps', 'scheduling.k8s.io', 'gateway.networking.k8s.io', 'snapshot.storage.k8s.io'];
  expect(groups.filter(isBuiltIn)).toEqual(['', 'apps', 'scheduling.k8s.io']);
});

test('what stands for a cloud resource, or owns one, is pruned only if it is annotated', async () => {
  const stage = new Stage();
  const ack = `${stage.name}.services.k8s.aws`;
  const claims = crd(stage.group, 'Postgre');
  claims.spec.names.categories = ['claim'];
  const definitions = [crd(ack, 'Bucket'), crd(stage.group, 'Stack'), claims];
  const bucket = (name, metadata = {}) => ({
    apiVersion: `${ack}/v1`,
    kind: 'Bucket',
    metadata: { name, ...metadata },
  });
  const stack = (name, metadata = {}) => ({
    apiVersion: `${stage.group}/v1`,
    kind: 'Stack',
    metadata: { name, ...metadata },
  });
  const kro = (kinds) => ({
    finalizers: ['kro.run/finalizer'],
    annotations: { 'applyset.kubernetes.io/contains-group-kinds': kinds },
  });
  await stage.deployed([
    ...definitions,
    configMap('a'),
    bucket('kept'),
    bucket('scratch', { annotations: { 'pilotboat.dev/prune': 'true' } }),
    object(`${stage.group}/v1`, 'Postgre', 'claim'),
    stack('composite', { finalizers: ['composite.apiextensions.crossplane.io'] }),
    stack('kro-data', kro(`Deployment.apps,Bucket.${ack}`)),
    stack('kro-web', kro('Deployment.apps,Service')),
    stack('owner'),
    stack('plain'),
  ]);
  const { apiVersion, kind, metadata } = await stage.get('Stack', 'owner');
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
  await stage.kubectl('create -f -', [bucket('child', { ownerReferences })]);

  const result = await stage.deployed([...definitions, configMap('a')], { noWait: true });
  expect(changesOf(result).sort()).toEqual([
    'keep Bucket/kept',
    'keep Postgre/claim',
    'keep Stack/composite',
    'keep Stack/kro-data',
    'keep Stack/owner',
    'prune Bucket/scratch',
    'prune Stack/kro-web',
    'prune Stack/plain',
  ]);
  expect((await stage.get('Bucket', 'kept')).metadata.deletionTimestamp).toBeUndefined();
});
