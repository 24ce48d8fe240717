import { extname } from 'node:path';
import { Aws, Duration, Fn, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { CfnPermission, type IFunction } from 'aws-cdk-lib/aws-lambda';
import * as s3 from 'aws-cdk-lib/aws-s3';
import { LambdaDestination } from 'aws-cdk-lib/aws-s3-notifications';
import { Construct } from 'constructs';
import { statusKeyOf } from '../shared/providers/aws/contract.ts';
import { acknowledge, allow } from './permissions.ts';

/** Past this many, naming each key of our own bucket would use up the room in a role's policies. */
const MAX_NAMED_KEYS = 20;

/** The bucket of the S3 targets, which tells the upload function of each new object. */
export class Uploads extends Construct {
  readonly bucket: s3.IBucket;
  readonly bucketName: string;
  readonly #keys: string[];

  constructor(scope: Construct, keys: string[], existing: string | undefined, upload: IFunction) {
    super(scope, 'Uploads');
    // The bucket refers to the function, so the function cannot refer to the bucket: it needs a name that
    // is known first. The stack's ID keeps it clear of a bucket that outlived an earlier stack.
    this.bucketName = existing ?? `pilotboat-${Fn.select(2, Fn.split('/', Aws.STACK_ID))}`;
    this.bucket = existing ? this.#watch(keys, upload) : this.#create(upload);
    this.#keys = existing || keys.length <= MAX_NAMED_KEYS ? keys : ['*'];
  }

  allowReading(reader: IFunction): void {
    const keys = this.#keys.flatMap((key) => [key, statusKeyOf(key)]);
    this.#allow(reader, ['s3:GetObject', 's3:GetObjectVersion'], keys);
    // Without this, a key that does not exist yet reads as a refusal.
    allow(reader, ['s3:ListBucket'], [this.#arn()]);
  }

  allowReporting(writer: IFunction): void {
    this.#allow(writer, ['s3:PutObject'], this.#keys.map(statusKeyOf));
  }

  #allow(grantee: IFunction, actions: string[], keys: string[]): void {
    const reason = keys[0]?.startsWith('*') ? "The bucket holds only the targets' uploads." : undefined;
    allow(
      grantee,
      actions,
      keys.map((key) => `${this.#arn()}/${key}`),
      reason,
    );
  }

  #arn(): string {
    return `arn:${Stack.of(this).partition}:s3:::${this.bucketName}`;
  }

  #create(upload: IFunction): s3.Bucket {
    const bucket = new s3.Bucket(this, 'Bucket', {
      bucketName: this.bucketName,
      versioned: true,
      encryption: s3.BucketEncryption.S3_MANAGED,
      blockPublicAccess: s3.BlockPublicAccess.BLOCK_ALL,
      enforceSSL: true,
      removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
      lifecycleRules: [{ abortIncompleteMultipartUploadAfter: Duration.days(7) }],
    });
    acknowledge(bucket, 'AwsSolutions-S1', 'Every upload is kept as a version, and every deploy is logged.');
    const permission = new CfnPermission(this, 'Permission', {
      action: 'lambda:InvokeFunction',
      functionName: upload.functionArn,
      principal: 's3.amazonaws.com',
      sourceAccount: Stack.of(this).account,
      sourceArn: this.#arn(),
    });
    // Set here, and not by the CDK's addEventNotification, which would add a function of its own.
    const resource = bucket.node.defaultChild as s3.CfnBucket;
    resource.notificationConfiguration = {
      lambdaConfigurations: [{ event: 's3:ObjectCreated:*', function: upload.functionArn }],
    };
    resource.node.addDependency(permission);
    return bucket;
  }

  #watch(keys: string[], upload: IFunction): s3.IBucket {
    const bucket = s3.Bucket.fromBucketName(this, 'Existing', this.bucketName);
    // S3 refuses filters that overlap, as those of a.json and a.json.old.json would.
    const covered = (key: string): boolean =>
      keys.some((other) => other !== key && key.startsWith(other) && extname(other) === extname(key));
    for (const key of keys.filter((key) => !covered(key))) {
      // A filter is matched against the key as an event spells it.
      const prefix = encodeURIComponent(key).replaceAll('%2F', '/').replaceAll('%20', '+');
      bucket.addObjectCreatedNotification(new LambdaDestination(upload), { prefix, suffix: extname(key) });
    }
    const helper = Stack.of(this).node.children.find(({ node }) =>
      node.id.startsWith('BucketNotificationsHandler'),
    );
    acknowledge(helper!, 'AwsSolutions-IAM4', "The CDK's own helper logs through AWS's basic policy.");
    return bucket;
  }
}
