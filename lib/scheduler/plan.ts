/** Decides from the checkpoint, the events and at most one listing whether the database must be woken. */
import { isWithin } from "../inbox/key-ranges.ts";
import { EVERYTHING, LONGEST_SLEEP_MS, listSettled, settleMsOf } from "../inbox/listing.ts";
import { compareInLane, type OrderedName, orderedName } from "../inbox/order.ts";
import { isMetadataFile } from "../inbox/qlik.ts";
import { type Checkpoint, type LaneCheckpoint, type Lanes, ownHalt } from "../state/checkpoint.ts";
import { hintedFiles, inLanes } from "./hints.ts";
import { fromCursors, listLanes, recentRange } from "./listing.ts";
import type { WakeContext } from "./options.ts";
import { backoffMs, isDue, isWaitInListing, TICK_MS } from "./schedule.ts";
import { compareTallies, type Listed, tallyLanes, withWaits } from "./tallies.ts";

const AUDIT_EVERY_MS = 3_600_000;
/** Allows for the queue's clock being behind the function's. */
const CLOCK_SKEW_MS = 10_000;

export interface Plan {
  /** The checkpoint, having noted this wake-up's deployment, requests and audit. */
  readonly checkpoint: Checkpoint;
  /** What a run must list: the lanes that are `listed` and those tied to them, every lane from its cursor, or every file. */
  readonly run: "none" | "lanes" | "cursors" | "audit";
  /** Undefined if there was nothing to list, or a run was certain. */
  readonly listed: Listed | undefined;
  /** The files that events named, and the first of each lane whose wait is over. */
  readonly named: readonly OrderedName[];
  /** A person has acted, so a stream that was getting nowhere gets another try. */
  readonly prompted: boolean;
}

export async function planWake(options: WakeContext, before: Checkpoint, runRequests: number): Promise<Plan> {
  const { settings, clock, deployment, hintedMs = Number.POSITIVE_INFINITY } = options;
  const nowMs = clock.now();
  const requested = runRequests !== before.servedRequests;
  const redeployed = deployment !== before.deployment;
  const prompted = requested || redeployed;
  const halt = ownHalt(before);
  // The last audit saw the files of older events, so a long queue empties with no listing.
  const hinted = hintedMs + CLOCK_SKEW_MS < (before.auditedMs ?? 0) ? [] : hintedFiles(options, before.lanes);
  const lanes = withRetries(before.lanes, hinted, prompted, options);
  const due = halt ? [] : dueLanes(lanes, nowMs);
  const next = due.flatMap((lane) => (lane.next === undefined ? [] : orderedName(lane.next, settings.order)));
  const named = [...hinted, ...inLanes(next, lanes)];

  const retriesLane = due.some((lane) => lane.halt && isDue(lane.retryMs, nowMs));
  const auditDue = prompted || nowMs - (before.auditedMs ?? 0) >= AUDIT_EVERY_MS;
  const noted = { ...before, lanes, deployment, servedRequests: runRequests };
  const toRun = (run: Plan["run"], listed?: Listed, suspect = false): Plan => {
    const checkpoint = { ...noted, auditOwed: run === "audit" || suspect };
    return { checkpoint, run, listed, named, prompted };
  };
  const wasStuck = before.halt !== undefined || before.waiting.length > 0;
  if (requested || retriesLane || (redeployed && wasStuck)) return toRun("audit");
  if (isDue(before.dueMs, nowMs)) return toRun(auditDue || before.auditOwed ? "audit" : "cursors");

  const asleep: Plan = { checkpoint: noted, run: "none", listed: undefined, named, prompted };
  // Each try costs a whole invocation, so no event brings the next one forward. That try lists everything.
  if (halt?.code === "no-progress") return { ...asleep, checkpoint: { ...noted, auditOwed: true } };
  if (halt && hinted.length > 0) {
    const lane = laneOfHalt(before, options);
    const auditOwed = before.auditOwed || hinted.some((file) => isOutside(file, lanes, options));
    if (lane === undefined || hinted.some(({ path }) => path.lane === lane))
      return toRun(auditOwed || auditDue ? "audit" : "cursors");
    // Another lane's file may clear the halt, but hundreds of them a minute must not each cost a try.
    const dueMs = Math.min(before.dueMs ?? Number.POSITIVE_INFINITY, nowMs + TICK_MS);
    return { ...asleep, checkpoint: { ...noted, dueMs, auditOwed } };
  }

  const listed = await list(options, noted, named, auditDue);
  const files = listed ? compareTallies(lanes, tallyLanes(listed, settings, lanes)) : "same";
  // Only the ledger tells a late file from a second event for an applied one.
  const outside = new Set(named.filter((file) => !auditDue && isOutside(file, lanes, options)).map(({ name }) => name));
  const suspect = listed?.listing.files.some(({ name, size }) => size > 0 && outside.has(name)) ?? false;
  const timed = due.some((lane) => hasTimedRun(lane, nowMs));
  if (files === "same" && !suspect && !timed) {
    return { ...asleep, listed, checkpoint: { ...noted, auditedMs: auditDue ? nowMs : before.auditedMs } };
  }
  if (auditDue || before.auditOwed || files === "fewer") return toRun("audit", listed);
  return toRun(halt || !listed?.listing.lanes ? "cursors" : "lanes", listed, suspect);
}

/** A halted lane is tried at once when a person has acted, or a file comes that is not simply behind the halt. */
function withRetries(lanes: Lanes, hinted: readonly OrderedName[], all: boolean, { settings, clock }: WakeContext) {
  const mayClear = (file: OrderedName) => {
    const at = lanes[file.path.lane]?.halt?.file;
    return at && (isMetadataFile(file.name) || compareInLane(file, orderedName(at, settings.order)) <= 0);
  };
  const halted = Object.entries(lanes).filter(([, { halt }]) => halt);
  const dueBy = (ms: number) => halted.flatMap(([name, { retryMs }]) => (isDue(retryMs, ms) ? name : []));
  // A try takes an audit, so the lanes that will soon be due share it.
  const soon = dueBy(clock.now()).length > 0 ? dueBy(clock.now() + backoffMs(0)) : [];
  const names = new Set([...soon, ...hinted.filter(mayClear).map(({ path }) => path.lane)]);
  const retried = halted.filter(([name]) => all || names.has(name));
  return { ...lanes, ...Object.fromEntries(retried.map(([name, lane]) => [name, { ...lane, retryMs: clock.now() }])) };
}

const dueLanes = (lanes: Lanes, nowMs: number): LaneCheckpoint[] =>
  Object.values(lanes).filter(
    ({ retryMs, waits }) => isDue(retryMs, nowMs) || waits?.some(({ untilMs }) => isDue(untilMs, nowMs)),
  );

/** Whether time has ended a wait of which a listing shows nothing. */
const hasTimedRun = ({ retryMs, waits = [] }: LaneCheckpoint, nowMs: number): boolean =>
  isDue(retryMs, nowMs) || waits.some((wait) => !isWaitInListing(wait) && isDue(wait.untilMs, nowMs));

function isOutside({ name, path }: OrderedName, lanes: Lanes, { settings }: WakeContext): boolean {
  const range = recentRange(lanes[path.lane], settings);
  return range !== undefined && !isWithin(range, name);
}

function laneOfHalt(checkpoint: Checkpoint, { settings }: WakeContext): string | undefined {
  const file = ownHalt(checkpoint)?.file;
  return file === undefined ? undefined : inLanes([orderedName(file, settings.order)], checkpoint.lanes)[0]?.path.lane;
}

async function list(options: WakeContext, checkpoint: Checkpoint, named: readonly OrderedName[], isAudit: boolean) {
  const { inbox, settings, clock, hints, hintedMs, deadlineMs } = options;
  const { lanes } = checkpoint;
  if (!isAudit && hints.length > 0 && named.length === 0) return undefined;

  let longestSleepMs = Math.min(LONGEST_SLEEP_MS, (deadlineMs - clock.now()) / 2);
  if (hintedMs !== undefined && named.length > 0) {
    // Waiting first saves a second listing. Files that land meanwhile have events of their own.
    const sleepMs = hintedMs + settleMsOf(inbox, settings) - clock.now();
    if (sleepMs > 0 && sleepMs <= longestSleepMs) await clock.sleep(sleepMs);
    longestSleepMs = -1;
  }
  const count = Object.keys(lanes).length;
  // The tables of a stream's only lane may be any, so a run would go on to list all the rest.
  const isSmall = count === 0 || (count === 1 && named.length > 0 && options.partition === undefined);
  if (isAudit || isSmall) {
    const names = named.map(({ name }) => name);
    const scope = isAudit ? EVERYTHING : fromCursors(lanes, names);
    return withWaits(await listSettled(inbox, settings, scope, clock, longestSleepMs), isAudit, lanes, settings);
  }
  const wanted = { named, lanes: named.length > 0 ? [] : laneInTurn(checkpoint, options) };
  return withWaits(await listLanes(options, lanes, wanted, longestSleepMs), false, lanes, settings);
}

/** A tick lists one lane, each in turn, so that a small stream does not need the audit to find a lost event's file. */
function laneInTurn(checkpoint: Checkpoint, options: WakeContext): string[] {
  const listable = Object.entries(checkpoint.lanes).filter(([, { file, floor, next }]) => file ?? floor ?? next);
  const names = listable.map(([name]) => name).sort();
  const halted = laneOfHalt(checkpoint, options);
  const turn = names[Math.floor(options.clock.now() / TICK_MS) % names.length];
  return [halted !== undefined && names.includes(halted) ? halted : turn].filter((name) => name !== undefined);
}
