/** Does for the queues what AWS does and moto does not: fires the schedules, and delivers messages to the function. */
import { randomUUID } from "node:crypto";
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageBatchCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  type SQSClient,
} from "@aws-sdk/client-sqs";
import { parseGroup } from "../lambda/environment.ts";
import type { DeployedFunction } from "./function.ts";
import type { Invocation, InvokeOptions } from "./instance.ts";
import type { Resources } from "./resources.ts";
import type { Json } from "./template.ts";

export function queuePoller(sqs: SQSClient, { queues, rules }: Resources, apply: DeployedFunction) {
  const targets: Json[] = rules.flatMap((rule) => (rule.ScheduleExpression ? rule.Targets : []));
  const numbers = new Map(
    targets.map(({ Arn, SqsParameters }) => [Arn, parseGroup(SqsParameters.MessageGroupId).number]),
  );

  /** The next batch of that partition number's queue, or of the first queue that has one. */
  async function receive(partition?: number) {
    for (const [eventSourceARN, { url: QueueUrl, batchSize }] of queues) {
      if (partition !== undefined && numbers.get(eventSourceARN) !== partition) continue;
      const { Messages = [] } = await sqs.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: batchSize, MessageSystemAttributeNames: ["All"] }),
      );
      const Records = Messages.map((message) => ({
        messageId: message.MessageId,
        receiptHandle: message.ReceiptHandle,
        body: message.Body,
        attributes: message.Attributes,
        eventSourceARN,
      }));
      if (Records.length > 0) return { Records };
    }
    return { Records: [] };
  }

  /** Deletes the messages that an invocation dealt with. The rest come back at once, not after their timeout. */
  async function settle({ Records }: Awaited<ReturnType<typeof receive>>, { result, error }: Invocation) {
    const QueueUrl = queues.get(Records[0]?.eventSourceARN ?? "")?.url;
    const Entries = [];
    for (const { messageId: Id, receiptHandle: ReceiptHandle } of Records) {
      const failed = error || result.batchItemFailures.some(({ itemIdentifier }: Json) => itemIdentifier === Id);
      if (failed) await sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
      else Entries.push({ Id, ReceiptHandle });
    }
    if (Entries.length > 0) await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
  }

  /** Runs the apply function on the next batch of messages. Gives undefined if the queue is empty. */
  async function poll(options?: InvokeOptions) {
    const batch = await receive();
    if (batch.Records.length === 0) return undefined;
    const invocation = await apply.invoke(batch, options);
    await settle(batch, invocation);
    return { ...invocation, batch };
  }

  /** Fires the schedules of these streams, or of all streams. */
  async function tick(...streams: string[]) {
    for (const { Arn, SqsParameters } of targets) {
      const [QueueUrl, { MessageGroupId }] = [queues.get(Arn)?.url, SqsParameters];
      if (streams.length > 0 && !streams.includes(parseGroup(MessageGroupId).stream)) continue;
      const event = { id: randomUUID(), source: "aws.events", "detail-type": "Scheduled Event", detail: {} };
      await sqs.send(new SendMessageCommand({ QueueUrl, MessageGroupId, MessageBody: JSON.stringify(event) }));
    }
  }

  return { receive, settle, poll, tick };
}
