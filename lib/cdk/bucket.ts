/** The bucket that change files land in: a new one, one in this account, or one in another account. */
import { Duration, aws_iam as iam, aws_kms as kms, Stack, aws_s3 as s3, Token } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { UsageError } from "../model/errors.ts";
import type { Settings } from "./props.ts";
import { acknowledge, removalPolicy, warn } from "./support.ts";

/** A role's policies hold 10,240 characters in all, and each prefix comes with the bucket's ARN. */
const MAX_PREFIXES_LENGTH = 6000;
const BUCKET_ARN_LENGTH = 90;

export interface FileBucket {
  readonly bucket: s3.IBucket;
  /** The key that the functions may decrypt files with. */
  readonly key: kms.IKey;
  readonly isNew: boolean;
  /** The account that owns the bucket, if that is not the stack's. */
  readonly otherAccount?: string | undefined;
}

export function fileBucket(scope: Construct, settings: Settings, pipelineKey: kms.IKey): FileBucket {
  const { bucketName, bucketKeyArn } = settings.config;
  const bucket = bucketName ? s3.Bucket.fromBucketName(scope, "ExistingBucket", bucketName) : settings.existing.bucket;
  if (!bucket) return { bucket: newBucket(scope, settings, pipelineKey), key: pipelineKey, isNew: true };
  checkRegion(scope, bucket);
  const otherAccount = otherAccountOf(scope, bucket, settings);
  if (!otherAccount) turnOnEvents(bucket);
  const key = bucketKeyArn ? kms.Key.fromKeyArn(scope, "BucketKey", bucketKeyArn) : bucket.encryptionKey;
  return { bucket, key: key ?? pipelineKey, isNew: false, otherAccount };
}

/** What a function needs to list the bucket and read the streams' files. */
export function readStatements(bucket: s3.IBucket, { prefixes: byStream }: Settings): iam.PolicyStatement[] {
  const prefixes = [...byStream.values()];
  const length = prefixes.reduce((sum, prefix) => sum + BUCKET_ARN_LENGTH + prefix.length, 0);
  const readable = length <= MAX_PREFIXES_LENGTH ? prefixes : [prefixes.reduce(commonStart)];
  const objects = readable.map((prefix) => bucket.arnForObjects(`${prefix}*`));
  return [
    new iam.PolicyStatement({ actions: ["s3:GetObject"], resources: objects }),
    // Listing covers the whole bucket. Otherwise S3 answers 403 for a deleted file, which looks like a missing right.
    new iam.PolicyStatement({ actions: ["s3:ListBucket"], resources: [bucket.bucketArn] }),
  ];
}

function commonStart(one: string, other: string): string {
  const characters = [...one];
  while (!other.startsWith(characters.join(""))) characters.pop();
  return characters.join("");
}

function newBucket(scope: Construct, { config }: Settings, key: kms.IKey): s3.IBucket {
  const bucket = new s3.Bucket(scope, "Bucket", {
    encryptionKey: key,
    bucketKeyEnabled: true,
    blockPublicAccess: s3.BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    versioned: true,
    lifecycleRules: [
      {
        abortIncompleteMultipartUploadAfter: Duration.days(7),
        noncurrentVersionExpiration: Duration.days(30),
        // Delete markers that pile up make every listing slower.
        expiredObjectDeleteMarker: true,
      },
    ],
    removalPolicy: removalPolicy(config),
    autoDeleteObjects: config.removal === "destroy",
  });
  // The bucket's own `eventBridgeEnabled` would add a function to the stack just to set this.
  (bucket.node.defaultChild as s3.CfnBucket).notificationConfiguration = {
    eventBridgeConfiguration: { eventBridgeEnabled: true },
  };
  acknowledge(bucket, { S1: "The ledger records what became of each file. For access logs, pass your own bucket." });
  return bucket;
}

function checkRegion(scope: Construct, { env: { region } }: s3.IBucket): void {
  const own = Stack.of(scope).region;
  if (Token.isUnresolved(region) || region === own) return;
  const why = "A bucket's events and the S3 endpoint stay within one region.";
  if (!Token.isUnresolved(own)) {
    throw new UsageError(`\`bucket\` is in ${region}, but the stack is in ${own}. ${why} Deploy to ${region}.`);
  }
  warn(scope, `\`bucket\` is in ${region}, and the stack names no region. ${why} Set the stack's env.region.`);
}

function otherAccountOf(scope: Construct, bucket: s3.IBucket, { config }: Settings): string | undefined {
  const own = Stack.of(scope).account;
  const account = config.bucketAccountId ?? bucket.env.account;
  if (Token.isUnresolved(account) || account === own) return undefined;
  if (config.bucketAccountId || !Token.isUnresolved(own)) return account;
  warn(
    scope,
    `\`bucket\` is in account ${account}, which is taken to be the stack's own. ` +
      "Set the stack's env.account or, if they differ, bucketAccountId.",
  );
  return undefined;
}

function turnOnEvents(bucket: s3.IBucket): void {
  bucket.enableEventBridgeNotification();
  const handler = Stack.of(bucket).node.children.find(({ node }) => node.id.startsWith("BucketNotificationsHandler"));
  if (!handler) return;
  acknowledge(handler, {
    IAM4: "The CDK's own handler, which turns on a bucket's events, logs through the managed policy.",
    IAM5: "The CDK writes this handler's policy.",
  });
}
