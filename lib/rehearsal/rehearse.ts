/** A rehearsal: one stream's files go through the stack's own queue and bundled handler, all on this machine. */
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type ConfigInput, parseConfig, prefixOf } from "../config/index.ts";
import type { StreamSettings } from "../config/stream.ts";
import { HASH_KEY } from "../expression/hashes.ts";
import { FolderInbox } from "../inbox/folder.ts";
import { S3Inbox } from "../inbox/s3.ts";
import type { Engine } from "../model/change.ts";
import { Unavailable, UsageError } from "../model/errors.ts";
import { counted } from "../report/words.ts";
import { isDue } from "../scheduler/schedule.ts";
import { type Checkpoint, ownHalt } from "../state/checkpoint.ts";
import { DynamoCheckpoints } from "../state/dynamo.ts";
import { readStream } from "../state/stream-checkpoint.ts";
import { awsAt, type Defer } from "./aws.ts";
import { type Deployment, deploy } from "./deploy.ts";
import { goOffline } from "./offline.ts";
import { findPrograms } from "./requirements.ts";
import { STAND_INS, startCluster } from "./servers/cluster.ts";
import { startMoto } from "./servers/moto.ts";
import type { Json } from "./template.ts";

export interface RehearsalOptions {
  readonly config: ConfigInput;
  readonly stream: string;
  /** The folder or file to upload under the stream's prefix. */
  readonly path: string;
  readonly defer: Defer;
  /** Gets each line that CloudWatch would: log events and embedded metrics. Any other line is `{ text }`. */
  log(line: Json): void;
  /** Gets a sentence about each step. */
  progress(text: string): void;
}

/**
 * Gives the checkpoint as DynamoDB holds it at the end. The servers run until the deferred work is done.
 * Takes this process's own environment offline first.
 */
export async function rehearse(options: RehearsalOptions): Promise<{ checkpoint: Checkpoint; databaseUrl: string }> {
  const { stream, path, defer, progress } = options;
  goOffline(process.env);
  const { database, streams, hashKeySecretArn } = parseConfig(options.config);
  const inbox = new FolderInbox(path);
  const { files } = await inbox.list("");
  if (files.length === 0) throw new UsageError(`${path} has no files. Give a folder of change files, or one file.`);
  const programs = findPrograms(database.engine);

  progress("Starting the servers, and synthesizing the stack.");
  const moto = await startMoto(programs.moto);
  defer(moto.stop);
  const { synthesize } = await import("./synthesize.ts");
  // A server's folder is deleted even after Ctrl-C, so the stack's files go there too.
  const synthesized = synthesize(
    join(moto.folder, "cdk.out"),
    withoutExistingResources(options.config, database.engine),
  );
  const cluster = await startCluster(database.engine, programs.database, defer);
  const databaseUrl = await cluster.createDatabase(database.name);

  const aws = awsAt(moto.url, defer);
  const deployment = await deploy(synthesized, { aws, cluster, database: database.name, defer });
  if (hashKeySecretArn) deployment.apply.env[HASH_KEY] = process.env[HASH_KEY] || "rehearsal";
  const { Status, Reason } = await deployment.runBootstrap();
  if (Status !== "SUCCESS") throw new Unavailable(`The deploy would fail: ${Reason}`);

  const { prefix } = new S3Inbox(aws.s3, deployment.bucket, prefixOf(stream, streams[stream] as StreamSettings));
  progress(`Uploading ${counted(files.length, "file")} to s3://${deployment.bucket}/${prefix}`);
  for (const file of files) await deployment.drop(prefix + file.name, await buffer(inbox.read(file)));

  const checkpoints = new DynamoCheckpoints(aws.dynamodb, deployment.table);
  for (;;) {
    await drainQueue(deployment, options);
    const { checkpoint, paused, runRequests } = await readStream(checkpoints, stream);
    if (!checkpoint) throw new Unavailable(`No upload woke stream ${stream}. Check its prefix, "${prefix}".`);
    const dueMs = paused ? undefined : nextRunMs(checkpoint, runRequests);
    if (dueMs === undefined) return { checkpoint, databaseUrl };
    const seconds = Math.max(1, Math.ceil((dueMs - Date.now()) / 1000));
    progress(`The stream has more to do. Waking it in ${counted(seconds, "second")}.`);
    await sleep(seconds * 1000);
    await deployment.tick(stream);
  }
}

/** Leaves out every setting that names a real resource, so that the stack makes a local one in its place. */
function withoutExistingResources(config: ConfigInput, engine: Engine): ConfigInput {
  const { bucketName, bucketAccountId, bucketKeyArn, kmsKeyArn, hashKeySecretArn, network, alarms, removal, ...kept } =
    config;
  const { existing, secretArn, name, ...database } = config.database ?? {};
  const login = secretArn || !STAND_INS[engine].takesIam ? "password" : database.login;
  return { ...kept, database: { ...database, login } };
}

/** Stops at the first failure, which on AWS would be tried again. */
async function drainQueue({ poll }: Deployment, { log }: RehearsalOptions): Promise<void> {
  for (let run = await poll({ onLog: log }); run; run = await poll({ onLog: log })) {
    for (const line of run.metrics) log(line);
    if (run.error) throw new Unavailable(`The apply function crashed: ${run.error.errorMessage}`);
    if (run.logs.some(({ event }) => event === "failure"))
      throw new Unavailable("The run failed. The log above says why.");
  }
}

/** When the schedule alone would take the stream further. Undefined if only new files or a person can. */
function nextRunMs(checkpoint: Checkpoint, runRequests: number): number | undefined {
  if (checkpoint.servedRequests !== runRequests || isDue(checkpoint.dueMs, Date.now())) return 0;
  if (ownHalt(checkpoint)) return undefined;
  const times = checkpoint.waiting.flatMap(({ untilMs }) => untilMs ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}
