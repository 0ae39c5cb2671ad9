/** Creates a template's bucket, table, queues, rules and secrets in moto, which cannot deploy the stack itself. */
import { randomBytes } from "node:crypto";
import { CreateTableCommand } from "@aws-sdk/client-dynamodb";
import {
  DeleteRuleCommand,
  PutRuleCommand,
  PutTargetsCommand,
  RemoveTargetsCommand,
} from "@aws-sdk/client-eventbridge";
import { CreateBucketCommand, PutBucketNotificationConfigurationCommand } from "@aws-sdk/client-s3";
import { CreateSecretCommand } from "@aws-sdk/client-secrets-manager";
import { CreateQueueCommand } from "@aws-sdk/client-sqs";
import type { Aws, Defer } from "./aws.ts";
import type { Json, Resolver } from "./template.ts";

export type Resources = Awaited<ReturnType<typeof createResources>>;

export async function createResources(aws: Aws, stack: Resolver, adminPassword: string, defer: Defer) {
  const [bucket] = stack.all("AWS::S3::Bucket");
  await aws.s3.send(new CreateBucketCommand({ Bucket: bucket.name }));
  if (bucket.NotificationConfiguration?.EventBridgeConfiguration?.EventBridgeEnabled) {
    const NotificationConfiguration = { EventBridgeConfiguration: {} };
    await aws.s3.send(
      new PutBucketNotificationConfigurationCommand({ Bucket: bucket.name, NotificationConfiguration }),
    );
  }

  const [{ name: table, KeySchema, AttributeDefinitions, BillingMode }] = stack.all("AWS::DynamoDB::Table");
  await aws.dynamodb.send(new CreateTableCommand({ TableName: table, KeySchema, AttributeDefinitions, BillingMode }));

  /** By ARN. */
  const queues = new Map<string, { url: string | undefined; batchSize: number }>();
  for (const { EventSourceArn, BatchSize } of stack.all("AWS::Lambda::EventSourceMapping")) {
    queues.set(EventSourceArn, { url: await createQueue(aws, stack, EventSourceArn), batchSize: BatchSize });
  }

  const rules = stack.all("AWS::Events::Rule");
  for (const rule of rules) await createRule(aws, rule, defer);
  await createSecrets(aws, stack, adminPassword);
  return { bucket: bucket.name as string, table: table as string, queues, rules };
}

/** Its delay is left out, so the function does the waiting for stragglers. */
async function createQueue({ sqs }: Aws, stack: Resolver, arn: string) {
  const queue = stack.all("AWS::SQS::Queue").find(({ name }) => arn.endsWith(`:${name}`));
  const Attributes = Object.fromEntries(
    ["FifoQueue", "ContentBasedDeduplication", "VisibilityTimeout"].map((key) => [key, String(queue[key])]),
  );
  return (await sqs.send(new CreateQueueCommand({ QueueName: queue.name, Attributes }))).QueueUrl;
}

async function createRule({ eventBridge }: Aws, { name, Targets, ScheduleExpression, ...rule }: Json, defer: Defer) {
  const EventPattern = JSON.stringify(rule.EventPattern);
  await eventBridge.send(new PutRuleCommand({ Name: name, EventPattern, ScheduleExpression }));
  await eventBridge.send(new PutTargetsCommand({ Rule: name, Targets }));
  // A moto that is shared tries every rule against every later event, so rules are removed after use.
  defer(async () => {
    await eventBridge.send(new RemoveTargetsCommand({ Rule: name, Ids: Targets.map(({ Id }: Json) => Id) }));
    await eventBridge.send(new DeleteRuleCommand({ Name: name }));
  });
}

async function createSecrets(aws: Aws, stack: Resolver, adminPassword: string) {
  const [attachment] = stack.all("AWS::SecretsManager::SecretTargetAttachment");
  for (const { id, name, GenerateSecretString } of stack.all("AWS::SecretsManager::Secret")) {
    const isAdmin = name === attachment.SecretId;
    const password = isAdmin ? adminPassword : randomBytes(12).toString("hex");
    const SecretString = JSON.stringify({ ...JSON.parse(GenerateSecretString.SecretStringTemplate), password });
    const { ARN = "" } = await aws.secrets.send(new CreateSecretCommand({ Name: name, SecretString }));
    stack.refs[id] = ARN;
    if (isAdmin) stack.refs[attachment.id] = ARN;
  }
}
