/** Counts and hashes a listing lane by lane, so that a later listing shows what is new without the ledger. */
import { createHash } from "node:crypto";
import type { StreamSettings } from "../config/stream.ts";
import { beforeFloor } from "../inbox/floor.ts";
import { isWithin } from "../inbox/key-ranges.ts";
import type { Listing } from "../inbox/listing.ts";
import { isLoad } from "../inbox/loads.ts";
import { lateLane } from "../inbox/names.ts";
import { type ListedFile, reachedBy } from "../inbox/order.ts";
import { byLane, findWaits, type Waits } from "../inbox/waits.ts";
import type { Token } from "../model/token.ts";
import type { LaneCheckpoint, Lanes, Tally } from "../state/checkpoint.ts";
import { inLanes } from "./hints.ts";
import { recentRange } from "./listing.ts";

const HASH_BYTES = 6;

/** A listing, and which of its files must wait. */
export interface Listed extends Waits {
  readonly listing: Listing;
  /** It is of every file, and not only those from the cursors on. */
  readonly isAudit: boolean;
}

/** What the checkpoint alone makes of a listing. */
export function withWaits(all: Listing, isAudit: boolean, lanes: Lanes, settings: StreamSettings): Listed {
  const files = inLanes(all.files, lanes).filter(({ path }) => !lanes[path.lane]?.foreign);
  const cursors = new Map<string, { file: string }>();
  for (const lane of all.lanes ?? Object.keys(lanes)) {
    const file = lanes[lane]?.file;
    if (file !== undefined) cursors.set(lane, { file });
  }
  return { listing: all, isAudit, ...findWaits({ ...all, files }, reachedBy(cursors, settings.order), settings) };
}

/** The same lanes under the token's cursors. */
export function withCursors(lanes: Lanes, token: Token): Lanes {
  const moved = { ...lanes };
  for (const name of new Set([...Object.keys(lanes), ...token.lanes.keys()])) {
    const { file, line } = token.lanes.get(name) ?? {};
    const lane = lanes[name];
    if (lane?.foreign || (file === lane?.file && line === lane?.line) || (file && name === lateLane(file))) continue;
    moved[name] = { ...lane, file, line, floor: undefined };
  }
  return moved;
}

/**
 * The listed lanes of this partition, with their new tallies and the cursors of `now`. The history that was not listed
 * is carried over from `before`.
 */
export function tallyLanes({ listing, isAudit, held }: Listed, settings: StreamSettings, before: Lanes, now = before) {
  const early = beforeFloor(settings.startAt);
  // Only the target knows whether a reload has lifted the floor from a load file.
  const counts = (file: ListedFile) =>
    (isLoad(file) || !early(file.path)) && !held.has(file.name) && (file.size > 0 || settings.order === "sequence");
  const recentAmong = (files: ListedFile[], lane: LaneCheckpoint | undefined) => {
    const range = files.length > 0 && recentRange(lane, settings);
    return range ? files.filter(({ name }) => isWithin(range, name)) : files;
  };

  const listed = byLane(inLanes(listing.files, now));
  const lanes = new Map<string, LaneCheckpoint>();
  for (const name of new Set([...(listing.lanes ?? Object.keys(now)), ...listed.keys()])) {
    const [lane = {}, files = []] = [now[name], listed.get(name)];
    if (lane.foreign) continue;
    const firstRead = files.findIndex((each) => !early(each.path));
    const floor = lane.file ? undefined : files[(firstRead < 0 ? files.length : firstRead) - 1]?.name;
    const counted = files.filter(counts);
    const recent = new Set(recentAmong(counted, { ...lane, floor }));
    const older = counted.filter((file) => !recent.has(file));
    const waiting = files.filter((file) => held.has(file.name));
    lanes.set(name, {
      ...lane,
      floor,
      recent: tally(recent),
      older: isAudit ? tally(older) : tally(recentAmong(older, before[name]), before[name]?.older),
      held: waiting.length || undefined,
      next: lane.backlog ? lane.next : waiting[0]?.name,
    });
  }
  return lanes;
}

/** How the files differ from those that were seen. */
export function compareTallies(seen: Lanes, found: ReadonlyMap<string, LaneCheckpoint>): "same" | "changed" | "fewer" {
  const total = (lane: LaneCheckpoint | undefined) => {
    const [recent, older] = [parseTally(lane?.recent), parseTally(lane?.older)];
    return { count: recent.count + older.count, hash: (recent.hash + older.hash) % 256 ** HASH_BYTES };
  };
  const pairs = [...found].map(([name, lane]) => [total(seen[name]), total(lane)] as const);
  if (pairs.some(([was, is]) => is.count < was.count)) return "fewer";
  return pairs.every(([was, is]) => was.count === is.count && was.hash === is.hash) ? "same" : "changed";
}

/** The hash is a sum, so that files can be added to it in any order and at any time. */
function tally(files: Iterable<ListedFile>, earlier?: Tally): Tally | undefined {
  let { count, hash } = parseTally(earlier);
  for (const { name, version } of files) {
    const digest = createHash("sha256").update(`${name}\0${version}`).digest();
    hash = (hash + digest.readUIntBE(0, HASH_BYTES)) % 256 ** HASH_BYTES;
    count++;
  }
  return count === 0 ? undefined : `${count}:${hash.toString(16)}`;
}

function parseTally(text: Tally | undefined): { count: number; hash: number } {
  const [count = "0", hash = "0"] = text?.split(":") ?? [];
  return { count: Number(count), hash: Number.parseInt(hash, 16) };
}
