/** Joins a listing with what the target knows, and says what to read next. */

import type { StreamSettings } from "../config/stream.ts";
import type { Clock } from "../model/clock.ts";
import { Halt } from "../model/errors.ts";
import type { Report } from "../model/events.ts";
import type { Cursor, LedgerEntry } from "../model/token.ts";
import { actionChooser, type Context, hasDirective } from "./actions.ts";
import { goneFrom, isUnfinished } from "./audit.ts";
import { beforeFloor } from "./floor.ts";
import {
  type FindWork,
  type History,
  homeLane,
  type Lane,
  type LaneFile,
  type ListableInbox,
  type Work,
} from "./inbox.ts";
import { EVERYTHING, hintedNames, type Listing, listSettled, type Scope } from "./listing.ts";
import { isLoad, unreadLoadWarnings } from "./loads.ts";
import { everyFileGone, missingFile, newestFileGone, severalLanes, unfinishedFile, type Warning } from "./messages.ts";
import { lateLane } from "./names.ts";
import { compareAcrossLanes, type ListedFile, rankOf, reachedBy } from "./order.ts";
import { Sequence } from "./sequence.ts";
import { assignLanes, tablesOf } from "./tables.ts";
import { byLane, findWaits } from "./waits.ts";

export interface FinderOptions {
  readonly clock: Clock;
  readonly report: Report;
  /** The keys that events named, as they came. They reveal late and changed files ahead of an audit. */
  readonly hints?: readonly string[] | undefined;
  /** List everything and compare it with the whole ledger, instead of listing from the cursors. */
  readonly audit?: boolean | undefined;
}

export function workFinder(inbox: ListableInbox, settings: StreamSettings, options: FinderOptions): FindWork {
  return async (history) => {
    const scope = options.audit ? EVERYTHING : scopeOf(history, hintedNames(inbox, options.hints ?? []));
    return planWork(inbox, await listSettled(inbox, settings, scope, options.clock), history, settings, options);
  };
}

export function scopeOf({ cursors, directives }: History, hinted: readonly string[]): Scope {
  const own = [...cursors].flatMap(([lane, { file }]) => (lane === lateLane(file) ? [] : file));
  const late = [...cursors].flatMap(([lane, { file }]) => (lane === lateLane(file) ? file : []));
  const directed = directives.flatMap(({ kind, file }) => (kind === "reload" ? [] : file));
  return { cursors: own, names: [...hinted, ...late, ...directed] };
}

/** The listing must be whole for an audit, and no older than the token. */
export async function planWork(
  inbox: ListableInbox,
  listing: Listing,
  history: History,
  settings: StreamSettings,
  { audit = false, report }: Pick<FinderOptions, "audit" | "report">,
): Promise<Work> {
  const cursors = [...history.cursors].filter(([lane]) => listing.lanes?.has(lane) ?? true);
  const names = [...listing.files.map(({ name }) => name), ...cursors.map(([, { file }]) => file)];
  const entries = await history.ledger.read(audit ? undefined : [...new Set(names)]);
  const ledger = new Map(entries.map((entry) => [entry.file, entry]));
  const files = assignLanes(listing.files, history.cursors, entries, history.tables);
  const reached = reachedBy(history.cursors, settings.order);
  const tables = tablesOf([...files, ...reached.values()], inbox.prefix, history.tables);
  const laneFile = (file: ListedFile): LaneFile => {
    const { name, version, size, modifiedMs, metadata } = file;
    const [table, rank] = [tables.tableOf(file.path), rankOf(file, settings.order)];
    return { name, version, size, modifiedMs, table, load: isLoad(file), metadata, rank };
  };
  const context = { inbox, files, settings, history, ledger, reached, tables, laneFile };
  const { held, waiting } = findWaits({ ...listing, files }, reached, settings, history.directives);
  try {
    const missing = findMissing(cursors, context);
    const { lanes, settled, halts, warnings } = await sortFiles(held, context);
    const ofStream = checkLaneCount(lanes, context);
    if (ofStream) return { lanes, waiting, settled: [], pruned: [], halt: ofStream };
    const haltsByLane = new Map([...missing.halts, ...[...halts].filter(([lane]) => !missing.halts.has(lane))]);
    const [halt] = haltsByLane.values();
    const heldLoads = files
      .filter((file) => isLoad(file) && held.has(file.name))
      .map((file) => ({ name: file.path.lane, files: [laneFile(file)] }));
    const work = { lanes, waiting, heldLoads, settled: [...missing.settled, ...settled] };
    if (halt) return { ...work, pruned: [], halt, haltsByLane };
    for (const warning of [...warnings, ...floorWarnings(context, audit)]) report(warning);
    return { ...work, pruned: audit && inbox.kind !== "file" ? prune(context, report) : [] };
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    return { lanes: [], waiting, settled: [], pruned: [], halt: error };
  }
}

async function sortFiles(held: ReadonlySet<string>, context: Context) {
  const { settings, reached, laneFile } = context;
  const actionFor = actionChooser(context);
  const [lanes, settled, warnings]: [Lane[], LedgerEntry[], Warning[]] = [[], [], []];
  const halts = new Map<string, Halt>();
  for (const [lane, files] of byLane(context.files)) {
    const sequence = settings.order === "sequence" ? new Sequence(files, reached.get(lane), settings) : undefined;
    const [resumed, next]: [LaneFile[], LaneFile[]] = [[], []];
    for (const file of files.filter(({ name }) => !held.has(name))) {
      const action = await actionFor(file, sequence);
      if (action.warning) warnings.push(action.warning);
      if (action.kind === "resume") resumed.push(laneFile(file));
      else if (action.kind === "read") next.push(laneFile(file));
      else if (action.kind === "settle") settled.push(action.entry);
      else if (action.kind === "halt") halts.set(lane, halts.get(lane) ?? action.halt);
      else if (action.kind === "read-late")
        lanes.push({ name: lateLane(file.name), files: [laneFile(file)], lateFor: lane });
    }
    if (settings.order === "arrival") next.sort(compareAcrossLanes);
    if (resumed.length + next.length > 0) lanes.push({ name: lane, files: [...resumed, ...next] });
  }
  return { lanes, settled, halts, warnings };
}

function floorWarnings({ files, settings, history, reached, ledger, tables }: Context, audit: boolean): Warning[] {
  const early = beforeFloor(settings.startAt, history.directives);
  const unread = files.filter(({ name, path }) => early(path) && !ledger.has(name));
  if (unread.length === 0) return [];
  const listedCursors = files.filter(({ name, path }) => reached.get(path.lane)?.name === name);
  return unreadLoadWarnings(unread, [...reached.values(), ...listedCursors], tables, audit);
}

/** Files that left the inbox while a cursor was inside them. */
function findMissing(cursors: Iterable<[string, Cursor]>, { inbox, files, history, ledger }: Context) {
  const listed = new Set(files.map(({ name }) => name));
  const settled: LedgerEntry[] = [];
  const halts = new Map<string, Halt>();
  for (const [lane, cursor] of cursors) {
    const { file, version, offset, checksum } = cursor;
    if (listed.has(file) || !isUnfinished(cursor, ledger.get(file))) continue;
    if (inbox.kind === "file" && files[0]?.path.lane !== lane) continue;
    if (hasDirective(history, "skip-file", file))
      settled.push({ file, version, offset, checksum, lane, outcome: "skipped" });
    else halts.set(lane, inbox.kind === "file" ? unfinishedFile(file) : missingFile(file));
  }
  return { settled, halts };
}

function checkLaneCount(lanes: readonly Lane[], { files, settings, reached }: Context): Halt | undefined {
  if (settings.commit.rule !== "transaction-control") return undefined;
  const begun = files.map(({ path }) => path.lane).filter((lane) => reached.has(lane));
  const names = new Set([...begun, ...lanes.map(homeLane)]);
  return names.size > 1 ? severalLanes([...names]) : undefined;
}

function prune({ inbox, files, history, ledger }: Context, report: Report): string[] {
  const cursors = new Map([...history.cursors.values()].map((cursor) => [cursor.file, cursor]));
  // The entry of a skipped file that a cursor is still inside is all that says to go on without it.
  const gone = goneFrom(files, ledger.values()).filter(({ file }) => cursors.get(file)?.done !== false);
  const newest = gone.filter(({ file, outcome }) => cursors.has(file) && outcome === "applied");
  // A mistyped prefix or an unmounted disk looks like this, and the ledger is all that keeps files from coming twice.
  if (!files.some(({ name }) => ledger.has(name))) {
    if (newest[0]) report(everyFileGone(newest[0].file, inbox.location));
    return [];
  }
  for (const { file, lane } of newest) report(newestFileGone(file, lane));
  return gone.map(({ file }) => file);
}
