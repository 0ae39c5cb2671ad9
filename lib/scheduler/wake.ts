/** One wake-up of one partition: read the checkpoint, list what events name, and wake the database only if there is work. */
import { isDeepStrictEqual } from "node:util";
import type { Target } from "../apply/target.ts";
import { describeHalt, TidegateError } from "../model/errors.ts";
import type { RunEvent } from "../model/events.ts";
import { NO_SUMS } from "../pipeline/summary.ts";
import { type Checkpoint, FIRST_CHECKPOINT, type StreamRecord } from "../state/checkpoint.ts";
import { haltsOf } from "../state/stream-checkpoint.ts";
import { hintedFiles } from "./hints.ts";
import type { WakeContext, WakeOptions } from "./options.ts";
import { type Plan, planWake } from "./plan.ts";
import { ConnectedWake } from "./run.ts";
import { failureAfter, groupByLane, isWaitInListing, withDatedWaits, withLanes } from "./schedule.ts";
import { tallyLanes } from "./tallies.ts";

interface WakeResult {
  readonly checkpoint: Checkpoint;
  /** The last event logged, unless the wake-up ended in a `failure`. */
  readonly summary?: RunEvent;
  readonly failure?: TidegateError;
}

/**
 * A halt is returned. So is a fault that outlasted its retries, once the checkpoint has it and has made the next wake-up a run.
 * It throws for a bug, and when the checkpoint cannot be reached: its events must then come again.
 */
export async function wake<T extends Target>(options: WakeOptions<T>): Promise<WakeResult> {
  const { partition, settings, clock, report } = options;
  const startedMs = clock.now();
  const record = await readRecord(options);
  const paused = record.paused ?? settings.paused;
  const before = record.checkpoint ?? { ...FIRST_CHECKPOINT, token: { ...FIRST_CHECKPOINT.token, partition } };
  const save = saverOf(options, record);
  let current: { readonly checkpoint: Checkpoint } = { checkpoint: before };
  options.watch?.(() => ({ checkpoint: current.checkpoint, paused }));

  let ran: RunEvent | undefined;
  try {
    const plan = paused ? undefined : await planWake(options, before, record.runRequests);
    if (!plan) current = { checkpoint: whilePaused(options, before) };
    else if (plan.run === "none") current = { checkpoint: withoutRun(options, plan) };
    else {
      const run = new ConnectedWake(options, plan, startedMs, save);
      current = run;
      ran = await run.run();
    }
  } catch (error) {
    const failure = failureAfter(current.checkpoint.failure, (error as Error).message, clock.now());
    // The audit stands in for the events, which are not sent again.
    current = { checkpoint: { ...current.checkpoint, failure, dueMs: clock.now(), auditOwed: true } };
    await save(current.checkpoint).catch(() => Promise.reject(error));
    if (!(error instanceof TidegateError)) throw error;
    return { checkpoint: current.checkpoint, failure: error };
  }

  const { checkpoint } = current;
  const summary = { ...(ran ?? summaryOf(checkpoint, paused)), durationMs: clock.now() - startedMs };
  try {
    if (ran || !isSame(checkpoint, record.checkpoint)) await save(checkpoint);
  } finally {
    report(summary);
  }
  return { checkpoint, summary };
}

/** The first wake-up under a new `parallel` has every partition run, to learn which lanes it has. */
async function readRecord({ stream, partition, settings, checkpoints }: WakeContext): Promise<StreamRecord> {
  const record = await checkpoints.read(stream, partition);
  const parallel = partition === undefined ? 1 : settings.parallel;
  if ((record.parallel ?? 1) === parallel) return record;
  await checkpoints.setParallel(stream, parallel, settings.paused);
  return await checkpoints.read(stream, partition);
}

/**
 * When two runners overlap, only one's checkpoint lasts, and the other may have spent the event of a file that it alone
 * knows of. So whoever finds that another has saved requests an audit first.
 */
function saverOf({ stream, settings, checkpoints }: WakeContext, record: StreamRecord) {
  let [saves, hasOverlapped] = [record.saves ?? 0, false];
  return async (checkpoint: Checkpoint): Promise<void> => {
    if (!hasOverlapped && (await checkpoints.save(stream, checkpoint, settings.paused, saves))) {
      saves++;
      return;
    }
    if (!hasOverlapped) await checkpoints.requestRun(stream);
    hasOverlapped = true;
    await checkpoints.save(stream, checkpoint, settings.paused);
  };
}

/** Only notes that files wait. Resuming requests an audit, which finds them. */
function whilePaused(options: WakeContext, before: Checkpoint): Checkpoint {
  if (before.backlogSinceMs !== undefined || hintedFiles(options, before.lanes).length === 0) return before;
  return { ...before, backlogSinceMs: options.hintedMs ?? options.clock.now() };
}

/** Nothing has changed but the gaps and stragglers. A tick says again what the last run said. */
function withoutRun(options: WakeContext, { checkpoint: before, listed }: Plan): Checkpoint {
  const { settings, clock, hints, report } = options;
  const waits = groupByLane(listed?.waiting ?? []);
  const lanes = [...(listed ? tallyLanes(listed, settings, before.lanes) : [])].map(([name, lane]) => {
    const waiting = [...(lane.waits ?? []).filter((wait) => !isWaitInListing(wait)), ...(waits.get(name) ?? [])];
    return [name, withDatedWaits(lane, waiting, before.lanes[name], clock.now())] as const;
  });
  const checkpoint = lanes.length === 0 ? before : withLanes(before, lanes);
  if (hints.length > 0 && !listed) return checkpoint;
  for (const { sinceMs: _, ...wait } of checkpoint.waiting) report({ event: "waiting", ...wait });
  for (const halt of haltsOf(checkpoint)) report({ event: "halt", ...halt, message: describeHalt(halt) });
  return checkpoint;
}

function summaryOf(checkpoint: Checkpoint, paused: boolean): RunEvent {
  const { token, lanes, halt, waiting, backlogFiles, heldFiles } = checkpoint;
  const cursors = Object.values(lanes).flatMap(({ file, line = 0 }) => (file ? [{ file, line }] : []));
  const stopped = paused || checkpoint.outcome === "paused" ? "paused" : halt ? "halted" : undefined;
  return {
    event: "run",
    outcome: stopped ?? (waiting.length > 0 ? "waiting" : "idle"),
    ...NO_SUMS,
    durationMs: 0,
    token,
    backlogFiles: backlogFiles + heldFiles,
    restart1: cursors.length === 1 ? cursors[0] : undefined,
  };
}

/** As stored: the order of keys, and keys with no value, do not count. Most lanes are the very same object. */
function isSame(one: Checkpoint, other: Checkpoint | undefined): boolean {
  if (other === undefined) return false;
  const stored = (each: Checkpoint, beside: Checkpoint) => {
    const lanes = Object.entries(each.lanes).filter(([name, lane]) => lane !== beside.lanes[name]);
    return JSON.parse(JSON.stringify({ ...each, lanes: Object.fromEntries(lanes) }));
  };
  return isDeepStrictEqual(stored(one, other), stored(other, one));
}
