import type { aws_lambda as lambda, aws_sqs as sqs } from "aws-cdk-lib";
import {
  aws_cloudwatch_actions as actions,
  aws_cloudwatch as cloudwatch,
  Duration,
  aws_iam as iam,
  aws_kms as kms,
  RemovalPolicy,
  Stack,
  aws_sns as sns,
} from "aws-cdk-lib";
import { Construct } from "constructs";
import type { Config } from "../config/index.ts";
import { METRICS, type MetricName, NAMESPACE, SERVICE } from "../report/metrics.ts";
import type { Settings } from "./props.ts";

export function metricOf(name: MetricName, pipeline: string, stream?: string): cloudwatch.Metric {
  return new cloudwatch.Metric({
    namespace: NAMESPACE,
    metricName: name,
    statistic: METRICS[name].statistic,
    dimensionsMap: { service: SERVICE, pipeline, ...(stream !== undefined && { stream }) },
  });
}

/** `Conflicts` exists only when `alarms.conflicts` is set. */
export type PipelineAlarms = Readonly<
  Record<
    "Halted" | "Lag" | "Waiting" | "Stalled" | "Rejects" | "Failures" | "DeadLetters" | "NoHeartbeat",
    cloudwatch.Alarm
  >
> & { readonly Conflicts?: cloudwatch.Alarm };

interface Watched {
  readonly pipeline: string;
  readonly applyFunction: lambda.IFunction;
  readonly deadLetters: sqs.IQueue;
}

type AlarmProps = Omit<cloudwatch.AlarmProps, "evaluationPeriods"> & { readonly evaluationPeriods?: number };
type Definitions = { [Name in keyof PipelineAlarms]: AlarmProps };

/** One alarm for each kind of trouble, over all streams. The log says which stream it is. */
export class Alarms extends Construct {
  readonly topic: sns.ITopic;
  readonly byName: PipelineAlarms;

  constructor(scope: Construct, { config, existing }: Settings, key: kms.IKey, watched: Watched) {
    super(scope, "Alarms");
    const { topicArn, email } = config.alarms;
    const given = topicArn ? sns.Topic.fromTopicArn(this, "ExistingTopic", topicArn) : existing.alarmTopic;
    this.topic = given ?? this.#newTopic(existing.encryptionKey || config.kmsKeyArn ? undefined : key);
    if (email) {
      new sns.Subscription(this, "Email", {
        topic: this.topic,
        protocol: sns.SubscriptionProtocol.EMAIL,
        endpoint: email,
      });
    }
    const notify = new actions.SnsAction(this.topic);
    const alarms = Object.entries(definitions(config, watched)).map(([id, props]) => {
      const alarm = new cloudwatch.Alarm(this, id, {
        evaluationPeriods: 1,
        treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
        ...props,
      });
      alarm.addAlarmAction(notify);
      alarm.addOkAction(notify);
      return [id, alarm];
    });
    this.byName = Object.fromEntries(alarms);
  }

  /** The key's policy must name CloudWatch. The stack cannot edit an existing key's policy, so it then makes a key. */
  #newTopic(ownKey: kms.IKey | undefined): sns.ITopic {
    const key = ownKey ?? new kms.Key(this, "Key", { enableKeyRotation: true, removalPolicy: RemovalPolicy.DESTROY });
    const topic = new sns.Topic(this, "Topic", { masterKey: key, enforceSSL: true });
    const principals = [new iam.ServicePrincipal("cloudwatch.amazonaws.com")];
    const conditions = { StringEquals: { "aws:SourceAccount": Stack.of(this).account } };
    topic.addToResourcePolicy(
      new iam.PolicyStatement({ principals, conditions, actions: ["sns:Publish"], resources: [topic.topicArn] }),
    );
    key.addToResourcePolicy(
      new iam.PolicyStatement({ principals, actions: ["kms:Decrypt", "kms:GenerateDataKey*"], resources: ["*"] }),
    );
    return topic;
  }
}

function definitions({ alarms, timeoutSeconds }: Config, watched: Watched): Definitions {
  const metric = (name: MetricName) => metricOf(name, watched.pipeline);
  // A partition says nothing for a whole timeout after its function has died, which must not clear an alarm.
  const periodsPastTimeout = Math.ceil(timeoutSeconds / 300) + 2;
  return {
    Halted: {
      alarmDescription: "A stream has halted. The saved query `halts` gives the cause and the remedy.",
      metric: metric("Halted"),
      threshold: 1,
      evaluationPeriods: periodsPastTimeout,
      datapointsToAlarm: 1,
    },
    Lag: {
      alarmDescription: "Commits have been far behind the source for 15 minutes. See the saved query `lag`.",
      metric: metric("Lag"),
      threshold: alarms.lagSeconds,
      evaluationPeriods: 3,
    },
    Waiting: {
      alarmDescription: "A lane waits too long at a gap or for a commit record. The `waiting` events name it.",
      metric: metric("Waiting"),
      threshold: alarms.waitingMinutes * 60,
    },
    Stalled: {
      alarmDescription: "Runs keep failing, or files wait for a pause to end. `tidegate status` says which.",
      metric: metric("Stalled").with({ period: Duration.minutes(1) }),
      threshold: alarms.stalledMinutes * 60,
      // It outlasts the gap between a run that gives up and the next.
      evaluationPeriods: 3,
      datapointsToAlarm: 1,
    },
    Rejects: {
      alarmDescription: "Changes were rejected. `tidegate rejects` lists them.",
      metric: metric("Rejects"),
      threshold: alarms.rejects,
    },
    ...(alarms.conflicts !== undefined && {
      Conflicts: {
        alarmDescription: "The target differs from what changes expect. See the saved query `conflicts-and-rejects`.",
        metric: metric("Conflicts"),
        threshold: alarms.conflicts,
      },
    }),
    Failures: {
      alarmDescription: "Runs keep failing, timing out or running out of memory. See the saved query `problems`.",
      metric: new cloudwatch.MathExpression({
        expression: "FILL(failures, 0) + FILL(crashes, 0)",
        usingMetrics: { failures: metric("Failures"), crashes: watched.applyFunction.metricErrors() },
        period: Duration.hours(1),
      }),
      threshold: alarms.failures,
    },
    DeadLetters: {
      alarmDescription: "Wake-ups failed five times. No change is lost: fix the cause, then purge this queue.",
      metric: watched.deadLetters.metricApproximateNumberOfMessagesVisible(),
      threshold: 1,
    },
    NoHeartbeat: {
      alarmDescription: "The apply function no longer runs, though it is woken every minute.",
      metric: metric("Runs"),
      threshold: 1,
      comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: periodsPastTimeout,
      treatMissingData: cloudwatch.TreatMissingData.BREACHING,
    },
  };
}
