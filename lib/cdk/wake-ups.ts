import { ArnFormat, Duration, aws_events as events, aws_iam as iam, Names, Stack, aws_sqs as sqs } from "aws-cdk-lib";
import { Construct } from "constructs";
import { groupOf, STRAY_GROUP } from "../lambda/environment.ts";
import type { FileBucket } from "./bucket.ts";
import type { Settings } from "./props.ts";
import { digest } from "./support.ts";

/** Well inside EventBridge's 2,048 characters for a whole pattern. */
const MAX_KEY_FILTER_LENGTH = 1500;

const MAX_TARGETS_OF_RULE = 5;
const MAX_DELAY_SECONDS = 900;

/**
 * The queues that wake the apply function, and the rules that fill them. Each partition hears of every file of its stream,
 * in a message group of its own. Lambda puts several groups of one queue into one invocation, so there is a queue for
 * each partition number.
 */
export class WakeUps extends Construct {
  readonly queues: readonly [sqs.IQueue, ...sqs.IQueue[]];
  readonly deadLetters: sqs.IQueue;
  readonly #ruleNameStart = `${Names.uniqueResourceName(this, { maxLength: 24 })}-`;

  constructor(scope: Construct, { config, prefixes }: Settings, { bucket, isNew }: FileBucket) {
    super(scope, "WakeUps");
    const common = { fifo: true, encryption: sqs.QueueEncryption.SQS_MANAGED, enforceSSL: true };
    this.deadLetters = new sqs.Queue(this, "DeadLetters", { ...common, retentionPeriod: Duration.days(14) });
    const streams = Object.values(config.streams);
    const newQueue = (number: number) => {
      const served = streams.filter(({ parallel }) => parallel >= number);
      const settle = served.map(({ order, settleSeconds }) => (order === "name" ? settleSeconds : 0));
      const delaySeconds = Math.min(MAX_DELAY_SECONDS, ...settle);
      const queue = new sqs.Queue(this, number === 1 ? "Queue" : `Queue${number}`, {
        ...common,
        // A rule cannot set a deduplication id. The body is the whole event, whose id makes it unique.
        contentBasedDeduplication: true,
        // The wait for stragglers is free here, and billed in the function.
        ...(delaySeconds > 0 && { deliveryDelay: Duration.seconds(delaySeconds) }),
        // A function that dies blocks its partition for this long, so it is barely more than the longest run.
        visibilityTimeout: Duration.seconds(config.timeoutSeconds + 30),
        deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: 5 },
      });
      this.#letRulesSend(queue);
      return queue;
    };
    const count = Math.max(...streams.map(({ parallel }) => parallel));
    this.queues = [newQueue(1), ...Array.from({ length: count - 1 }, (_, at) => newQueue(at + 2))];

    for (const [stream, prefix] of prefixes) {
      this.#addRules(stream, config.streams[stream]?.parallel ?? 1, {
        description: `Wakes stream ${stream} when a file lands, and every minute`,
        eventPattern: objectCreated(bucket.bucketName, [prefix]),
        scheduleExpression: "rate(1 minute)",
      });
    }
    const known = [...prefixes.values()].flatMap(encodings);
    if (isNew && !known.includes("")) {
      // With too many prefixes for one pattern every file matches, and the function tells which are stray.
      const filter = fits(known) ? [{ "anything-but": { prefix: known } }] : undefined;
      this.#addRules(STRAY_GROUP, 1, {
        description: "Reports files under no stream's prefix",
        eventPattern: pattern(bucket.bucketName, filter),
      });
    }
  }

  /** One statement for all the rules, since a queue's policy holds only 20. */
  #letRulesSend(queue: sqs.IQueue): void {
    const rules = Stack.of(this).formatArn({
      service: "events",
      resource: "rule",
      resourceName: `${this.#ruleNameStart}*`,
      arnFormat: ArnFormat.SLASH_RESOURCE_NAME,
    });
    queue.addToResourcePolicy(
      new iam.PolicyStatement({
        principals: [new iam.ServicePrincipal("events.amazonaws.com")],
        actions: ["sqs:SendMessage"],
        resources: [queue.queueArn],
        conditions: { ArnLike: { "aws:SourceArn": rules } },
      }),
    );
  }

  #addRules(stream: string, partitions: number, props: events.CfnRuleProps): void {
    const targets = this.queues.slice(0, partitions).map(({ node, queueArn: arn }, at) => {
      return { id: node.id, arn, sqsParameters: { messageGroupId: groupOf(stream, at + 1) } };
    });
    for (let at = 0; at < partitions; at += MAX_TARGETS_OF_RULE) {
      const group = groupOf(stream, at + 1);
      new events.CfnRule(this, `Rule-${group}`, {
        ...props,
        name: `${this.#ruleNameStart}${group.replace(/[^\w.-]/g, "").slice(0, 30)}-${digest(group).slice(0, 8)}`,
        targets: targets.slice(at, at + MAX_TARGETS_OF_RULE),
      });
    }
  }
}

const fits = (filter: readonly unknown[]): boolean => JSON.stringify(filter).length <= MAX_KEY_FILTER_LENGTH;

/** Matches new files under these prefixes, or in the whole bucket if the prefixes do not fit in a pattern. */
export function objectCreated(bucketName: string, prefixes: readonly string[]) {
  const filter = prefixes.flatMap(encodings).map((prefix) => ({ prefix }));
  return pattern(bucketName, prefixes.includes("") || !fits(filter) ? undefined : filter);
}

function pattern(bucketName: string, key: readonly object[] | undefined) {
  return {
    source: ["aws.s3"],
    "detail-type": ["Object Created"],
    detail: { bucket: { name: [bucketName] }, ...(key && { object: { key } }) },
  };
}

/** AWS does not say whether keys in these events are form-encoded, so a rule matches them either way. */
function encodings(prefix: string): string[] {
  const encoded = encodeURIComponent(prefix).replaceAll("%2F", "/").replaceAll("%20", "+");
  return [...new Set([prefix, encoded])];
}
