import { ArnFormat, Fn, Stack, Validations } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IConstruct } from 'constructs';
import { holdsToken, type Settings, type Target } from '../shared/config/settings.ts';
import { ecrRegistryOf } from '../shared/providers/aws/contract.ts';

/** The CDK moves whole statements out of a policy that is too large for IAM, so each must be small. */
const RESOURCES_PER_STATEMENT = 12;

/** Records why a cdk-nag rule does not apply. It costs nothing where cdk-nag is not used. */
export function acknowledge(scope: IConstruct, id: string, reason: string): void {
  Validations.of(scope).acknowledge({ id, reason });
}

/** Lets a function do these things to these resources. A wildcard among them needs its reason. */
export function allow(grantee: IFunction, actions: string[], resources: string[], wildcard?: string): void {
  const unique = [...new Set(resources)];
  for (let start = 0; start < unique.length; start += RESOURCES_PER_STATEMENT) {
    const part = unique.slice(start, start + RESOURCES_PER_STATEMENT);
    grantee.addToRolePolicy(new PolicyStatement({ actions, resources: part }));
  }
  if (wildcard && unique.length > 0) acknowledge(grantee.role!, 'AwsSolutions-IAM5', wildcard);
}

/** Lets a function read secrets that the operator named. */
export function allowSecrets(grantee: IFunction, ids: (string | undefined)[]): void {
  const named = (resourceName: string): string =>
    Stack.of(grantee).formatArn({
      service: 'secretsmanager',
      resource: 'secret',
      resourceName,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
  // A secret's whole ARN ends in six random characters, which its name and its short ARN lack.
  const arnsOf = (id: string): string[] => {
    if (!id.startsWith('arn:') && !holdsToken(id)) return [named(`${id}-??????`)];
    // A token can turn out to be a name or an ARN. Padded so, the seventh field is the name in either.
    const arn = id.startsWith('arn:') ? id : named(Fn.select(6, Fn.split(':', `${id}::::::${id}`)));
    return [arn, `${arn}-??????`];
  };
  allow(
    grantee,
    ['secretsmanager:GetSecretValue'],
    ids.flatMap((id) => (id ? arnsOf(id) : [])),
  );
}

/** What the targets' renders may read: SOPS keys, hosts' passwords, and charts in ECR. */
export function allowRendering(deploy: IFunction, targets: Target[]): void {
  const hosts = targets.flatMap((target) => target.hosts);
  allowSecrets(deploy, [...targets.map(({ sops }) => sops.ageSecret), ...hosts.map(({ secret }) => secret)]);
  allow(
    deploy,
    ['kms:Decrypt'],
    targets.flatMap(({ sops }) => sops.kmsKeys),
  );

  const repositories = hosts.flatMap(({ host, secret }) => {
    const registry = secret ? undefined : ecrRegistryOf(host);
    return registry
      ? Stack.of(deploy).formatArn({ ...registry, service: 'ecr', resource: 'repository/*' })
      : [];
  });
  if (repositories.length === 0) return;
  const reason = 'A target is granted a whole registry, and an ECR login belongs to no resource.';
  // Listing the tags, to meet a version constraint, is ListImages.
  allow(deploy, ['ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer', 'ecr:ListImages'], repositories, reason);
  allow(deploy, ['ecr:GetAuthorizationToken'], ['*'], reason);
}

/** Lets the operator's keys be used through the services that they encrypt, and never directly. */
export function allowEncryptionKeys(grantee: IFunction, { encryptionKeys }: Settings): void {
  if (encryptionKeys.length === 0) return;
  const services = ['secretsmanager', 's3', 'sns'].map((service) => `${service}.*.amazonaws.com`);
  grantee.addToRolePolicy(
    new PolicyStatement({
      actions: ['kms:Decrypt', 'kms:GenerateDataKey'],
      resources: encryptionKeys,
      conditions: { StringLike: { 'kms:ViaService': services } },
    }),
  );
}
