import type {
  aws_cloudwatch as cloudwatch,
  aws_dynamodb as dynamodb,
  aws_ec2 as ec2,
  aws_iam as iam,
  aws_kms as kms,
  aws_lambda as lambda,
  aws_rds as rds,
  aws_s3 as s3,
  aws_sns as sns,
  aws_sqs as sqs,
} from "aws-cdk-lib";
import { Duration, aws_logs as logs, Stack } from "aws-cdk-lib";
import { Construct } from "constructs";
import { configWarnings } from "../config/index.ts";
import { UsageError } from "../model/errors.ts";
import { OUTPUTS, type PipelineOutputs } from "../operations/remote/outputs.ts";
import type { MetricName } from "../report/metrics.ts";
import { Alarms, metricOf, type PipelineAlarms } from "./alarms.ts";
import { Bootstrap } from "./bootstrap.ts";
import { type FileBucket, fileBucket } from "./bucket.ts";
import { admitBucketOwner } from "./bucket-owner.ts";
import { Dashboard } from "./dashboard.ts";
import { Database, usesPassword } from "./database.ts";
import { environmentOf } from "./environment.ts";
import { configurationLayer, newFunction } from "./functions.ts";
import { Network } from "./network.ts";
import { type ApplyPipelineProps, readProps, type Settings } from "./props.ts";
import { existingRole, grantCheckpoints, grantReadFiles } from "./roles.ts";
import { checkpointTable, encryptionKey } from "./storage.ts";
import { addOutput, pathInStack, removalPolicy, warn } from "./support.ts";
import { unusedProps } from "./unused-props.ts";
import { WakeUps } from "./wake-ups.ts";

export interface PipelineMetricOptions extends cloudwatch.MetricOptions {
  /** Default: all streams together. */
  readonly stream?: string;
}

/** Applies the change files that land in a bucket to an Aurora cluster, exactly once. */
export class ApplyPipeline extends Construct {
  readonly bucket: s3.IBucket;
  readonly checkpoints: dynamodb.ITable;
  readonly encryptionKey: kms.IKey;
  readonly vpc: ec2.IVpc;
  /** The security group of the functions. */
  readonly connections: ec2.Connections;
  readonly cluster: rds.IDatabaseCluster;
  readonly logGroup: logs.ILogGroup;
  readonly applyFunction: lambda.Function;
  readonly adminFunction: lambda.Function;
  /** The FIFO queue of wake-ups, or of each stream's first partition. Its messages hold no changes. */
  readonly queue: sqs.IQueue;
  readonly deadLetterQueue: sqs.IQueue;
  readonly alarms: PipelineAlarms;
  readonly alarmTopic: sns.ITopic;
  readonly dashboard: cloudwatch.Dashboard;
  /** Its name in logs, metrics and saved queries. */
  readonly pipelineName = [Stack.of(this).stackName, ...pathInStack(this)].join("/");
  readonly #settings: Settings;
  readonly #files: FileBucket;

  constructor(scope: Construct, id: string, props: ApplyPipelineProps = {}) {
    super(scope, id);
    const settings = readProps(this, props);
    const { config } = settings;
    for (const warning of [...configWarnings(config), ...unusedProps(settings)]) warn(this, warning);
    this.#settings = settings;

    const key = encryptionKey(this, settings);
    const network = new Network(this, settings, usesPassword(settings) || config.hashKeySecretArn !== undefined);
    const database = new Database(this, settings, network, key);
    this.#files = fileBucket(this, settings, key);
    this.encryptionKey = key;
    this.bucket = this.#files.bucket;
    this.checkpoints = checkpointTable(this, config, key);
    this.vpc = network.vpc;
    this.connections = network.securityGroup.connections;
    this.cluster = database.cluster;
    this.logGroup = new logs.LogGroup(this, "Log", {
      retention: config.logRetentionDays,
      removalPolicy: removalPolicy(config),
    });

    const { apply, admin, applyRole } = this.#addFunctions(network, database);
    this.applyFunction = apply;
    this.adminFunction = admin;

    const { queues, deadLetters } = new WakeUps(this, settings, this.#files);
    this.queue = queues[0];
    this.deadLetterQueue = deadLetters;
    // A run holds one connection, and its watchdog may open a second. Lambda takes no limit below 2.
    const mostRuns = Math.floor(config.maxConnections / 2);
    const partitions = Object.values(config.streams).reduce((sum, { parallel }) => sum + parallel, 0);
    const limit = partitions > mostRuns && { maxConcurrency: Math.max(2, Math.floor(mostRuns / queues.length)) };
    const mappings = queues.map((queue, at) => {
      queue.grantConsumeMessages(applyRole);
      const mapping = apply.addEventSourceMapping(at === 0 ? "WakeUps" : `WakeUps${at + 1}`, {
        eventSourceArn: queue.queueArn,
        batchSize: 10,
        reportBatchItemFailures: true,
        ...limit,
      });
      // Start wake-ups only once the function can reach its endpoints and the cluster.
      mapping.node.addDependency(network, database);
      return mapping;
    });

    const pipeline = this.pipelineName;
    const { byName, topic } = new Alarms(this, settings, key, { pipeline, applyFunction: apply, deadLetters });
    this.alarms = byName;
    this.alarmTopic = topic;
    const alarms = Object.values(byName);
    // Otherwise a first deploy would report no heartbeat for as long as the cluster takes to create.
    for (const alarm of alarms) alarm.node.addDependency(...mappings);
    const streams = Object.keys(config.streams);
    this.dashboard = new Dashboard(this, { pipeline, streams, logGroup: this.logGroup, alarms }).dashboard;
    this.#addOutputs(database);
  }

  /** The `s3://` address under which a stream's files go. */
  streamUrl(stream: string): string {
    return `s3://${this.bucket.bucketName}/${this.#prefixOf(stream)}`;
  }

  /** Lets a producer write one stream's files. AWS DMS also needs `bucket.grantDelete` and `bucket.grantRead`. */
  grantProduce(grantee: iam.IGrantable, stream: string): iam.Grant {
    return this.bucket.grantPut(grantee, `${this.#prefixOf(stream)}*`).combine(
      // A multipart upload reads its own data key back.
      this.#files.key.grant(grantee, "kms:GenerateDataKey", "kms:Decrypt"),
    );
  }

  /** One of the pipeline's metrics. `options` may be just a stream's name. */
  metric(name: MetricName, options: string | PipelineMetricOptions = {}): cloudwatch.Metric {
    const { stream, ...rest } = typeof options === "string" ? { stream: options } : options;
    if (stream !== undefined) this.#prefixOf(stream);
    return metricOf(name, this.pipelineName, stream).with(rest);
  }

  /** Wake-ups, idle ones included. */
  metricRuns(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Runs", options);
  }

  /** Wake-ups that ended in an error. */
  metricFailures(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Failures", options);
  }

  /** Commits in the target. */
  metricCommits(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Commits", options);
  }

  /** Rows applied. */
  metricRows(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Rows", options);
  }

  /** Rejects recorded. */
  metricRejects(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Rejects", options);
  }

  /** Changes that found a row missing, or already there. */
  metricConflicts(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Conflicts", options);
  }

  /** Seconds that the target is behind the source. */
  metricLag(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Lag", options);
  }

  /** Files that are not yet wholly applied. */
  metricBacklogFiles(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("BacklogFiles", options);
  }

  /** 1 while a stream is halted. */
  metricHalted(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Halted", options);
  }

  /** Seconds that a lane has waited at a gap or for a commit record. */
  metricWaiting(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Waiting", options);
  }

  /** Seconds that runs have kept failing, or that files have waited for a pause to end. */
  metricStalled(options?: PipelineMetricOptions): cloudwatch.Metric {
    return this.metric("Stalled", options);
  }

  #prefixOf(stream: string): string {
    const { prefixes } = this.#settings;
    const prefix = prefixes.get(stream);
    if (prefix !== undefined) return prefix;
    throw new UsageError(`There is no stream "${stream}". The streams are ${[...prefixes.keys()].join(", ")}.`);
  }

  #addFunctions(network: Network, database: Database) {
    const settings = this.#settings;
    const { config, existing } = settings;
    const names = { pipeline: this.pipelineName, bucket: this.bucket.bucketName, table: this.checkpoints.tableName };
    const inVpc = {
      network,
      logGroup: this.logGroup,
      layers: [configurationLayer(this, settings)],
      environment: {
        ...environmentOf(settings, database, names),
        ...network.environment,
        POWERTOOLS_LOG_LEVEL: config.logLevel,
      },
      memorySize: config.memoryMb,
    };
    const apply = newFunction(this, "Apply", {
      ...inVpc,
      role: existing.role,
      handler: "apply",
      description: "Applies change files to Aurora",
      timeout: Duration.seconds(config.timeoutSeconds),
    });
    const admin = newFunction(this, "Admin", {
      ...inVpc,
      role: existing.role,
      handler: "admin",
      description: "Runs Tidegate's operator commands",
      timeout: Duration.minutes(15),
    });

    const roles = [...new Set([apply.role, admin.role])] as [iam.IRole, ...iam.IRole[]];
    const grantees: typeof roles = existing.role ? [existingRole(this, existing.role, inVpc)] : roles;
    for (const role of grantees) {
      grantReadFiles(role, this.#files, settings);
      grantCheckpoints(role, this.checkpoints, this.encryptionKey);
      database.grantLogin(role);
    }
    // Lambda checks the role's network rights when it creates a function.
    if (existing.role) for (const { node } of [apply, admin]) node.addDependency(...grantees);
    if (this.#files.otherAccount) admitBucketOwner(this, settings, this.#files, roles);

    const { adminSecret } = database;
    // A halted stream tries again once the function changes, and must then find the new schema in place.
    if (adminSecret) apply.node.addDependency(new Bootstrap(this, { settings, database, adminSecret, inVpc }));
    return { apply, admin, applyRole: grantees[0] };
  }

  #addOutputs({ adminSecret }: Database): void {
    const { database } = this.#settings.config;
    const values: PipelineOutputs = {
      LogGroup: this.logGroup.logGroupName,
      Dashboard: this.dashboard.dashboardName,
      Bucket: this.bucket.bucketName,
      CheckpointTable: this.checkpoints.tableName,
      AdminFunction: this.adminFunction.functionName,
      AlarmTopic: this.alarmTopic.topicArn,
      ClusterArn: this.cluster.clusterArn,
      Engine: database.engine,
      DatabaseName: database.name,
      AdminSecretArn: adminSecret?.secretArn,
    };
    for (const [name, description] of Object.entries(OUTPUTS)) {
      const value = values[name as keyof PipelineOutputs];
      if (value !== undefined) addOutput(this, name, description, value);
    }
  }
}
