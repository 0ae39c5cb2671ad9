/**
 * Runs `applyFiles` in a thread, which is the only way for a running Node to get a larger young generation.
 * With one that holds the rows in flight, collecting garbage costs half as much. Lambda's runtime sets such a size itself.
 */
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { type MessagePort, parentPort, Worker, workerData } from "node:worker_threads";
import { TidegateError, UsageError } from "../model/errors.ts";
import type { LogEvent, Report, RunEvent } from "../model/events.ts";
import type { ApplyOptions } from "../pipeline/apply-files.ts";
import { tuneHeap } from "../pipeline/heap.ts";
import { mergeSummaries } from "../pipeline/partitions/merge.ts";
import { partitionNames } from "../pipeline/partitions/owners.ts";
import type { ReadProgress } from "../pipeline/progress.ts";

/** V8's young generation is three of these. */
const SEMI_SPACE_MB = 64;
/** So that the main thread is not woken for each small commit. */
const GATHER_EVENTS_MS = 10;
const ROLE = "tidegate apply";
/** A thread cannot load TypeScript. */
const IS_BUILT = !import.meta.url.endsWith(".ts");

type Job = Omit<ApplyOptions, "report" | "onProgress">;
type OnProgress = ApplyOptions["onProgress"];
type Message =
  | { readonly progress: ReadProgress }
  | { readonly events: readonly LogEvent[] }
  | { readonly halted: boolean }
  | { readonly error: string; readonly usage: boolean };

let waiting: Worker | undefined;

function startThread(): Worker {
  const resourceLimits = { maxYoungGenerationSizeMb: 3 * SEMI_SPACE_MB };
  return new Worker(new URL(import.meta.url), { workerData: ROLE, resourceLimits });
}

/** Lets the thread load the engine while the arguments and the configuration are being checked. */
export function startEarly(): void {
  if (!IS_BUILT) return;
  waiting = startThread();
  waiting.unref();
}

async function applyHere(job: Job, report: Report, onProgress: OnProgress): Promise<boolean> {
  const { applyFiles } = await import("../pipeline/apply-files.ts");
  tuneHeap();
  return (await applyFiles({ ...job, report, onProgress })).halt !== undefined;
}

/** Returns whether the stream halted. */
export async function applyInThread(job: Job, report: Report, onProgress?: OnProgress): Promise<boolean> {
  // The embedded database is too slow to gain.
  if (!IS_BUILT || typeof job.to !== "string") return await applyHere(job, report, onProgress);
  const parallel = job.settings?.parallel ?? 1;
  const threads = Math.min(parallel, availableParallelism());
  if (threads === 1) return await inOneThread(job, report, onProgress);
  const summaries: RunEvent[] = [];
  const gather: Report = (event) => (event.event === "run" ? void summaries.push(event) : report(event));
  const runs = Array.from({ length: threads }, (_, thread) => {
    const partitions = partitionNames(parallel).filter((_name, at) => at % threads === thread);
    return inOneThread({ ...job, partitions }, gather, onProgress);
  });
  await Promise.allSettled(runs);
  const halted = await Promise.all(runs);
  report(mergeSummaries(summaries.filter(({ outcome }) => outcome !== "fenced")));
  return halted.includes(true);
}

function inOneThread(job: Job, report: Report, onProgress: OnProgress): Promise<boolean> {
  const worker = waiting ?? startThread();
  waiting = undefined;
  worker.ref();
  worker.postMessage({ job, showsProgress: onProgress !== undefined });
  return new Promise((resolve, reject) => {
    worker.on("error", reject);
    worker.on("exit", () => reject(new Error("the applying thread ended without a result")));
    worker.on("message", (message: Message) => {
      if ("events" in message) for (const event of message.events) report(event);
      else if ("progress" in message) onProgress?.(message.progress);
      else if ("halted" in message) resolve(message.halted);
      else reject(message.usage ? new UsageError(message.error) : new TidegateError(message.error));
    });
  });
}

async function serve(port: MessagePort): Promise<void> {
  // Node 20 has none, so `pg` would load all of `fetch` to find out where it runs.
  if (!("navigator" in globalThis)) Object.assign(globalThis, { navigator: { userAgent: "Node.js/20" } });
  const events: LogEvent[] = [];
  const flush = () => events.length > 0 && port.postMessage({ events: events.splice(0) });
  const report: Report = (event) => {
    // The result is sent with the last events, so the thread need not outlive it for this timer.
    if (events.push(event) === 1) setTimeout(flush, GATHER_EVENTS_MS).unref();
  };
  const send = (message: Message) => {
    flush();
    port.postMessage(message);
  };
  const [[{ job, showsProgress }]] = await Promise.all([once(port, "message"), import("../pipeline/apply-files.ts")]);
  try {
    const onProgress: OnProgress = showsProgress ? (progress) => send({ progress }) : undefined;
    send({ halted: await applyHere(job, report, onProgress) });
  } catch (error) {
    flush();
    if (!(error instanceof TidegateError)) throw error;
    send({ error: error.message, usage: error instanceof UsageError });
  }
}

if (workerData === ROLE && parentPort) void serve(parentPort);
