import {
  DescribeSecretCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { clientOptions, regionOf } from '../../shared/providers/aws/clients.ts';
import type { GitHubCredentials } from '../../shared/providers/aws/contract.ts';

const clientFor = (id: string): SecretsManagerClient => new SecretsManagerClient(clientOptions(regionOf(id)));

/** Whether anything is stored in a secret, found without reading it. */
export async function hasValue(SecretId: string): Promise<boolean> {
  const { VersionIdsToStages = {} } = await clientFor(SecretId).send(new DescribeSecretCommand({ SecretId }));
  return Object.keys(VersionIdsToStages).length > 0;
}

export async function storeSecret(SecretId: string, SecretString: string): Promise<void> {
  await clientFor(SecretId).send(new PutSecretValueCommand({ SecretId, SecretString }));
}

export function storeCredentials(id: string, credentials: GitHubCredentials): Promise<void> {
  return storeSecret(id, JSON.stringify(credentials));
}
