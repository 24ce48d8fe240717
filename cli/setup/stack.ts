import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { Failure, messageOf } from '../../shared/core/problem.ts';
import { clientOptions } from '../../shared/providers/aws/clients.ts';
import type { Outputs } from '../../shared/providers/aws/contract.ts';

/** Finds an installation by its stack, in the account and region that the AWS CLI would use. */
export async function readOutputs(stack: string): Promise<Outputs> {
  const { Stacks } = await new CloudFormationClient(clientOptions())
    .send(new DescribeStacksCommand({ StackName: stack }))
    .catch((error: unknown) => {
      throw new Failure({
        step: 'fetch',
        cause: `cannot read the stack ${stack}: ${messageOf(error)}`,
        remedy: 'Check --stack, AWS_PROFILE and AWS_REGION, and that `cdk deploy` has finished.',
      });
    });
  const pairs = (Stacks?.[0]?.Outputs ?? []).map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]);
  const outputs = Object.fromEntries(pairs) as Outputs;
  if (outputs.DriftFunction) return outputs;
  throw new Failure({
    step: 'fetch',
    cause: `the stack ${stack} (${Stacks?.[0]?.StackStatus}) does not hold a Pilotboat`,
    remedy: 'Name the stack that does with --stack, or wait until `cdk deploy` has finished.',
  });
}
