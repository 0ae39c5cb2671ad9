/** The checkpoint that follows a run. Pure. */
import type { StreamSettings } from "../config/stream.ts";
import { homeLane } from "../inbox/inbox.ts";
import { groupBy } from "../model/collections.ts";
import type { HaltCode, HaltDetails } from "../model/errors.ts";
import type { RunResult } from "../pipeline/options.ts";
import type { Checkpoint, LaneCheckpoint, Lanes } from "../state/checkpoint.ts";
import { backoffMs, groupByLane, isUnmoved, withDatedWaits, withLanes } from "./schedule.ts";
import { type Listed, tallyLanes, withCursors } from "./tallies.ts";

/** Halts that a change in the database can clear, of which no event tells. */
const FIXED_IN_DATABASE: ReadonlySet<HaltCode> = new Set([
  "unknown-table",
  "unknown-column",
  "ddl",
  "mapping",
  "no-key",
  "bad-value",
  "conflict",
  "constraint",
  "target",
  "target-behind",
  "no-progress",
]);

interface Finished {
  readonly result: RunResult;
  /** The last listing. */
  readonly listed: Listed | undefined;
  /** The lanes when the wake-up began. */
  readonly before: Lanes;
  /** The lanes that were still halted because they were not tried. */
  readonly untried: ReadonlyMap<string, unknown>;
  readonly paused: ReadonlyMap<string, true>;
  readonly nowMs: number;
}

export function conclude(checkpoint: Checkpoint, finished: Finished, settings: StreamSettings): Checkpoint {
  const { result, listed, before, nowMs } = finished;
  const { work, halts, summary } = result;
  const halt = halts.find(({ lane }) => lane === undefined);
  const lanes = work ? withCursors(withOwners(checkpoint.lanes, result.othersLanes), result.token) : checkpoint.lanes;
  const tallied = listed ? tallyLanes(listed, settings, before, lanes) : new Map<string, LaneCheckpoint>();
  // Lanes that halted count as read to their end.
  const isThrough = summary.outcome === "halted" ? !halt : ["caught-up", "waiting"].includes(summary.outcome);
  const changed = work ? lanesAfter(lanes, tallied, finished, isThrough) : tallied;
  const next = withLanes({ ...checkpoint, lanes }, changed);

  const all = Object.entries(next.lanes);
  const backlogs = all.flatMap(([, { backlog }]) => backlog ?? []);
  const oldestMs = backlogs.length > 0 ? backlogs.reduce((ms, { sinceMs }) => Math.min(ms, sinceMs), nowMs) : undefined;
  const schedule = isThrough ? { dueMs: undefined, auditOwed: false, stops: 0 } : nextTry(result, halt, next, nowMs);
  // This partition has been dropping the events of a lane that has now come to it.
  const gained = Object.keys(before).some((name) => before[name]?.foreign && !lanes[name]?.foreign);
  return {
    ...next,
    ...schedule,
    ...(gained && { auditOwed: true, dueMs: isThrough ? nowMs : schedule.dueMs }),
    outcome: summary.outcome,
    halt: halt ? withoutValue(halt) : all.find(([, lane]) => lane.halt)?.[1].halt,
    failure: undefined,
    ...(work && { backlogFiles: backlogs.reduce((sum, { files }) => sum + files, 0), backlogSinceMs: oldestMs }),
  };
}

/** When and how a partition that did not get through its files runs next, if no file changes. */
function nextTry({ summary, work }: RunResult, halt: HaltDetails | undefined, before: Checkpoint, nowMs: number) {
  // A listing from the cursors may miss a late file, and a lane that has no cursor yet.
  const placeless = work?.lanes.some(({ name }) => before.lanes[name]?.file === undefined) ?? true;
  const auditOwed = placeless || work?.halt !== undefined || work?.settled.length !== 0;
  if (summary.outcome !== "halted" && summary.outcome !== "paused") return { dueMs: nowMs, auditOwed, stops: 0 };
  const retries = halt === undefined || FIXED_IN_DATABASE.has(halt.code);
  return { dueMs: retries ? nowMs + backoffMs(before.stops) : undefined, auditOwed, stops: before.stops + 1 };
}

const withoutValue = (halt: HaltDetails): HaltDetails => ({ ...halt, sensitive: undefined });

const withOwners = (lanes: Lanes, others: readonly string[]): Lanes =>
  Object.fromEntries([
    ...Object.entries(lanes).filter(([, { foreign }]) => !foreign),
    ...others.map((name) => [name, lanes[name]?.foreign ? lanes[name] : { foreign: true }]),
  ]);

/** The lanes that the run had to do with, each with its backlog, its waits and its halt. */
function lanesAfter(lanes: Lanes, tallied: ReadonlyMap<string, LaneCheckpoint>, run: Finished, isThrough: boolean) {
  const { result, before, untried, paused, nowMs } = run;
  const left = new Set(result.backlog);
  const worked = groupBy(result.work?.lanes ?? [], homeLane);
  const waits = groupByLane(result.waiting);
  const halts = new Map(result.halts.flatMap((halt) => (halt.lane === undefined ? [] : [[halt.lane, halt] as const])));

  const changed = new Map<string, LaneCheckpoint>();
  for (const name of new Set([...Object.keys(lanes), ...paused.keys()])) {
    if (!lanes[name]?.foreign && lanes[name]?.paused !== paused.get(name))
      changed.set(name, { ...lanes[name], paused: paused.get(name) });
  }
  for (const name of new Set([...tallied.keys(), ...waits.keys(), ...halts.keys()])) {
    const listed = tallied.get(name);
    if (!listed && untried.has(name)) continue;
    const lane = { ...(listed ?? lanes[name]), paused: paused.get(name) };
    const files = worked.get(name)?.flatMap((each) => each.files.filter((file) => left.has(file))) ?? [];
    const sinceMs = files.reduce((ms, file) => Math.min(ms, file.modifiedMs), nowMs);
    const backlog = files.length > 0 ? { files: files.length, sinceMs } : undefined;
    const next = files[0]?.name ?? (lane.held ? lane.next : undefined);
    // A run that was cut short has not shown that the halt is over.
    const stays = untried.has(name) || (!halts.has(name) && !isThrough && isUnmoved(before[name], lane));
    const halt = stays ? {} : haltOf(halts.get(name), lane, nowMs);
    changed.set(name, withDatedWaits({ ...lane, backlog, next, ...halt }, waits.get(name) ?? [], before[name], nowMs));
  }
  return changed;
}

/** Whatever its code, since a listing for a later file may have hidden a corrected one whose event was lost. */
function haltOf(halt: HaltDetails | undefined, { stops = 0 }: LaneCheckpoint, nowMs: number): LaneCheckpoint {
  if (!halt) return { halt: undefined, stops: undefined };
  return { halt: withoutValue(halt), stops: stops + 1, retryMs: nowMs + backoffMs(stops) };
}
