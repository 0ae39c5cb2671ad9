/** Which file goes first, in a lane and among lanes. Each order is a text key, made once for a file. */
import type { StreamSettings } from "../config/stream.ts";
import { findTime } from "./dates.ts";
import type { LaneFile, StoredFile } from "./inbox.ts";
import { isLoad, phaseOf } from "./loads.ts";
import { type FilePath, lateLane, parsePath } from "./names.ts";
import { compareBytes, NUMBER, naturalKey } from "./natural.ts";

export type Order = StreamSettings["order"];

/** A name, with the key that sorts it in its lane. */
export interface OrderedName {
  readonly name: string;
  readonly path: FilePath;
  readonly key: string;
}

export interface ListedFile extends OrderedName, StoredFile {
  readonly metadata?: StoredFile | undefined;
}

const keyOf = (path: FilePath, ...parts: string[]): string => [phaseOf(path), ...parts].join("\0");

export function orderedName(name: string, order: Order): OrderedName {
  const path = parsePath(name);
  const [date, title] = [path.date?.digits ?? "", naturalKey(path.title)];
  // A DMS timestamp or a Kafka offset is the order itself, whichever date folder the file is in.
  const parts = path.kind === "other" ? [date, title] : ["", title, date];
  if (order === "sequence") parts.unshift(naturalKey(lastNumber(path) ?? ""));
  return { name, path, key: keyOf(path, ...parts, name) };
}

/** The file that each lane has reached, leaving out the lanes of late files. */
export function reachedBy(cursors: ReadonlyMap<string, { file: string }>, order: Order): Map<string, OrderedName> {
  const own = [...cursors].filter(([lane, { file }]) => lane !== lateLane(file));
  return new Map(own.map(([lane, { file }]) => [lane, orderedName(file, order)]));
}

export const compareInLane = (one: OrderedName, other: OrderedName): number => compareBytes(one.key, other.key);

const lastNumber = ({ title }: FilePath): string | undefined => title.match(NUMBER)?.at(-1);

/** Whether the name alone shows that its last number is hexadecimal, as a load's is, or a WAL segment's of 24 digits. */
export const isHexadecimal = (path: FilePath): boolean => isLoad({ path }) || /\D|^.{24}$/.test(lastNumber(path) ?? "");

/** The last number in the name. */
export function sequenceNumber(path: FilePath, inHexadecimalLane = false): bigint | undefined {
  const last = lastNumber(path);
  return last === undefined ? undefined : BigInt(inHexadecimalLane || isHexadecimal(path) ? `0x${last}` : last);
}

/** The time in the name, or else its date folders. */
export const timeOf = (path: FilePath): string | undefined => findTime(path.title)?.digits ?? path.date?.digits;

export function rankOf({ name, path, modifiedMs }: ListedFile, order: Order): string {
  const arrival = order === "arrival" ? naturalKey(String(Math.round(modifiedMs))) : "";
  return keyOf(path, arrival, timeOf(path) ?? "", naturalKey(path.title), naturalKey(name), name);
}

/** Negative if `one` goes first: load files, then the earliest name or, with order "arrival", the first to land. */
export const compareAcrossLanes = (one: LaneFile, other: LaneFile): number => compareBytes(one.rank, other.rank);
