import type { Logger } from "@aws-lambda-powertools/logger";
import type { Context, SQSBatchResponse, SQSEvent } from "aws-lambda";
import { hintedNames } from "../inbox/listing.ts";
import type { Clock } from "../model/clock.ts";
import { LoginRefused, Transient } from "../model/errors.ts";
import { CloudWatchReporter, PUBLISH_EVERY_MS, writeEvent } from "../report/cloudwatch.ts";
import { failureOf } from "../report/logged.ts";
import { healthOf, worstLanes } from "../scheduler/health.ts";
import type { WakeOptions } from "../scheduler/options.ts";
import { wake } from "../scheduler/wake.ts";
import { evolvesSchema } from "../schema/defaults.ts";
import type { PipelineContext } from "./context.ts";
import { parseGroup, STRAY_GROUP } from "./environment.ts";
import { serveAll, type WakeUp, wakeUpsOf } from "./wake-ups.ts";

/** What one run needs at most. */
const MEMORY_PER_RUN_MB = 512;
/** A run that started later would be too short to show whether a transaction fits in an invocation. */
const LATEST_START_SHARE = 0.2;
const MOST_LANES_LOGGED = 10;

interface Surroundings extends PipelineContext {
  readonly logger: Logger;
  readonly clock: Clock;
}

/** Wakes each partition that the batch names. One that finds no time, or cannot note its failure, goes back to the queue. */
export async function applyBatch(event: SQSEvent, lambda: Context, around: Surroundings): Promise<SQSBatchResponse> {
  const timeoutMs = lambda.getRemainingTimeInMillis();
  const deadlineMs = around.clock.now() + timeoutMs;
  const unserved = await serveAll(wakeUpsOf(event.Records), {
    slots: Math.max(1, Math.floor(Number(lambda.memoryLimitInMB) / MEMORY_PER_RUN_MB)),
    hasTime: () => lambda.getRemainingTimeInMillis() > timeoutMs * (1 - LATEST_START_SHARE),
    serve: async (wakeUp) =>
      wakeUp.group === STRAY_GROUP ? reportStrays(wakeUp, around) : wakePartition(wakeUp, deadlineMs, around),
  });
  return { batchItemFailures: unserved.map((itemIdentifier) => ({ itemIdentifier })) };
}

async function wakePartition({ group, keys, hintedMs }: WakeUp, deadlineMs: number, around: Surroundings) {
  const { streams, deployment, logger, clock } = around;
  const { stream, number } = parseGroup(group);
  const context = streams.get(stream);
  if (!context || number > context.settings.parallel) {
    const message = `A wake-up for stream ${group}, which is not deployed, was dropped.`;
    writeEvent(logger, { event: "warning", code: "unknown-stream", message });
    return true;
  }
  const partition = context.settings.parallel > 1 ? String(number) : undefined;
  const reporter = new CloudWatchReporter({ ...around, stream, partition });
  const { report } = reporter;
  const watch: WakeOptions["watch"] = (current) => {
    reporter.sample = () => {
      const { checkpoint, paused } = current();
      const { halted, lagMs, waitedMs, stalledMs } = healthOf(checkpoint, paused, clock.now());
      return { Halted: Number(halted), Lag: lagMs / 1000, Waiting: waitedMs / 1000, Stalled: stalledMs / 1000 };
    };
  };
  // The alarms must hear of a run that is silent, as one that waits for the database is.
  const timer = setInterval(() => reporter.flush(), PUBLISH_EVERY_MS);
  try {
    const connect = () => context.connect().catch(retryRefusedLogin);
    const options = { ...context, connect, partition, hints: keys, hintedMs, deadlineMs, deployment, clock, report };
    const evolving = evolvesSchema(context.settings) ? (await import("../pipeline/evolve.ts")).evolving(options) : {};
    const { checkpoint, summary, failure } = await wake({ ...options, ...evolving, watch });
    if (failure) report(failureOf(failure));
    if (keys.length === 0 || summary?.outcome === "deadline") {
      for (const lane of worstLanes(checkpoint, MOST_LANES_LOGGED, clock.now())) report({ event: "behind", ...lane });
    }
    // A message that went back would block the partition for a whole timeout, where the next tick is a minute away.
    return true;
  } catch (error) {
    report(failureOf(error));
    // The checkpoint does not know of these files, so their events must come again. A tick need not.
    return keys.length === 0;
  } finally {
    clearInterval(timer);
    reporter.flush();
  }
}

/** A password that is being rotated is refused for a while. Each login reads the secret again. */
function retryRefusedLogin(error: Error): never {
  throw error instanceof LoginRefused ? new Transient(error.message, { cause: error }) : error;
}

function reportStrays({ keys }: WakeUp, { streams, logger }: Surroundings): boolean {
  for (const file of keys) {
    const placed = [...streams.values()].some(({ inbox }) => hintedNames(inbox, [file]).length > 0);
    if (!placed && !file.endsWith("/")) writeEvent(logger, { event: "stray-file", file });
  }
  return true;
}
