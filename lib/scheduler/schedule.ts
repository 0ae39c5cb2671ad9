/** What a checkpoint says is left to do, and when. Pure. */
import { groupBy } from "../model/collections.ts";
import type { Waiting } from "../model/events.ts";
import type { Checkpoint, Failure, LaneCheckpoint, Lanes } from "../state/checkpoint.ts";

export const TICK_MS = 60_000;
const FIRST_RETRY_MS = 5 * 60_000;
const LONGEST_RETRY_MS = 60 * 60_000;
const MOST_WAITS = 50;

export const isDue = (dueMs: number | undefined, nowMs: number): boolean => dueMs !== undefined && dueMs <= nowMs;

export const isWaitInListing = ({ reason }: Waiting): boolean => reason === "gap" || reason === "stragglers";

export const backoffMs = (stops: number): number => Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** stops);

export const failureAfter = (earlier: Failure | undefined, message: string, atMs: number): Failure => ({
  message,
  atMs,
  sinceMs: earlier?.sinceMs ?? atMs,
});

export const groupByLane = <T extends { readonly lane: string }>(items: readonly T[]): Map<string, T[]> =>
  groupBy(items, ({ lane }) => lane);

export const isUnmoved = (was: LaneCheckpoint | undefined, is: LaneCheckpoint): boolean =>
  was?.file === is.file && was?.line === is.line;

/** A wait is the same one as before for as long as its lane has not moved. */
export function withDatedWaits(
  lane: LaneCheckpoint,
  waiting: readonly Waiting[],
  was: LaneCheckpoint | undefined,
  nowMs: number,
): LaneCheckpoint {
  const earlier = isUnmoved(was, lane) ? was?.waits : undefined;
  const waits = waiting.map((wait) => ({
    ...wait,
    sinceMs: earlier?.find(({ reason }) => reason === wait.reason)?.sinceMs ?? nowMs,
  }));
  // Files that wait for another lane's load have no wait of their own to say when.
  const untimed = lane.held !== undefined && !waits.some(isWaitInListing);
  const retryMs = lane.halt ? lane.retryMs : untimed ? nowMs + TICK_MS : undefined;
  return { ...lane, waits: waits.length > 0 ? waits : undefined, retryMs };
}

/** The checkpoint with these lanes changed, and with its longest waits and held files counted again. */
export function withLanes(checkpoint: Checkpoint, changed: Iterable<readonly [string, LaneCheckpoint]>): Checkpoint {
  const entries = [...new Map([...Object.entries(checkpoint.lanes), ...changed])];
  const lanes: Lanes = Object.fromEntries(entries.filter(([, lane]) => Object.values(lane).some(Boolean)));
  const waits = entries.flatMap(([, lane]) => lane.waits ?? []);
  return {
    ...checkpoint,
    lanes,
    waiting: waits.sort((one, other) => one.sinceMs - other.sinceMs).slice(0, MOST_WAITS),
    heldFiles: entries.reduce((files, [, { held = 0 }]) => files + held, 0),
  };
}
