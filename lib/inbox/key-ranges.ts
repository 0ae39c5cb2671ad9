/** The ranges of a bucket's keys that hold only history, and that a wake-up need not list. */
import { findTime } from "./dates.ts";
import { parsePath, titleOf } from "./names.ts";
import { compareBytes, justBefore, NUMBER } from "./natural.ts";
import type { Order } from "./order.ts";

/** The names after `from`, up to and including `to`. */
export interface KeyRange {
  readonly from: string;
  readonly to: string;
}

export const isWithin = ({ from, to }: KeyRange, name: string): boolean =>
  compareBytes(from, name) < 0 && compareBytes(name, to) <= 0;

/** Sorts after any other character. */
export const LAST = "\u{10FFFF}";

/** The start of the name, up to the part with that index. */
const foldersUpTo = (name: string, index: number): string => [...name.split("/").slice(0, index), ""].join("/");

/**
 * The keys of this file's lane that are not history once the lane has reached it or, if `whole`, all of them.
 * A load file has no history, since its table's changes sort before it.
 */
export function laneRange(name: string, order: Order, whole = false): KeyRange {
  const path = parsePath(name);
  const { date, stem, kind } = path;
  const history = order === "sequence" ? rangeBefore(sixteenBefore(name)) : rangeBefore(name, path);
  const series = history.from.slice(0, -1);
  const isSeries = !date && stem !== "" && kind !== "load" && name.startsWith(series) && name !== series;
  const prefix = isSeries ? series : foldersUpTo(name, date?.start ?? -1);
  const isWhole = whole || order === "arrival" || kind === "load" || compareBytes(history.to, prefix) < 0;
  return { from: isWhole ? prefix : history.to, to: prefix + LAST };
}

/** Sorted and apart. `cursors` are the files that the lanes have reached, which stay outside the ranges. */
export function historyRanges(cursors: readonly string[], numbered: boolean): KeyRange[] {
  const ranges: KeyRange[] = [];
  const sorted = cursors
    .map((name) => rangeBefore(numbered ? sixteenBefore(name) : name))
    .sort((a, b) => compareBytes(a.from, b.from) || compareBytes(a.to, b.to));
  for (const range of sorted) {
    const last = ranges.at(-1);
    // Lanes under the same date folders share their history only as far as the one that is furthest behind.
    if (last?.from === range.from) continue;
    if (last && compareBytes(range.from, last.to) < 0) ranges[ranges.length - 1] = { from: last.from, to: range.from };
    ranges.push(range);
  }
  return ranges.filter(({ from, to }) => compareBytes(from, to) < 0);
}

/** `00000019` may be decimal or hexadecimal. Listing the sixteen names before it shows which. */
function sixteenBefore(name: string): string {
  return name.replace(/(?<![\da-z])(?:[\da-f]{8}){1,2}(?=\.[^/]*$)/i, (number) => {
    const earlier = BigInt(`0x${number}`) - 16n;
    // Capital letters sort first, so they suit names in either case.
    return (earlier < 0n ? 0n : earlier).toString(16).toUpperCase().padStart(number.length, "0");
  });
}

export function rangeHolding(ranges: readonly KeyRange[], name: string): KeyRange | undefined {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (compareBytes(ranges[middle]?.to ?? "", name) < 0) low = middle + 1;
    else high = middle;
  }
  const range = ranges[low];
  return range && compareBytes(range.from, name) < 0 ? range : undefined;
}

/** From where the lane's names start to count, to as much of this name as every later one must sort after. */
export function rangeBefore(name: string, { date, stem } = parsePath(name)): KeyRange {
  const parts = name.split("/");
  const title = titleOf(parts.at(-1) ?? "");
  const folder = foldersUpTo(name, -1);
  const counting = title.slice(stem.length);
  const fixed = folder + stem + counting.slice(0, fixedWidthLength(counting));
  const to = fixed === name ? justBefore(name) : fixed;
  if (!date) return { from: `${folder}${stem}${/^\D*/.exec(counting)?.[0]}0`, to };

  const from = `${foldersUpTo(name, date.start)}${/^\D*/.exec(parts[date.start] ?? "")?.[0]}0`;
  if (!date.sortable) return { from, to: from };
  // Where the lane is named below the date, a new lane may appear anywhere in the date's folder.
  const shared = stem !== "" || date.end < parts.length - 1;
  return { from, to: shared ? foldersUpTo(name, date.end) : to };
}

/** A number is of fixed width if it is padded, part of a time, or too long to gain a digit soon. */
function fixedWidthLength(text: string): number {
  const time = findTime(text);
  let length = 0;
  for (const { 0: number, index } of text.matchAll(NUMBER)) {
    const inTime = time !== undefined && index >= time.start && index < time.end;
    if (!inTime && !/^0|^[1-8].{9}/.test(number)) break;
    length = index + number.length;
  }
  return length;
}
