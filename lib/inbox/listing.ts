/** Lists an inbox, whole or from its lanes' cursors. */

import type { StreamSettings } from "../config/stream.ts";
import type { Clock } from "../model/clock.ts";
import type { ListableInbox, StoredFile } from "./inbox.ts";
import { historyRanges, type KeyRange, LAST, rangeBefore, rangeHolding } from "./key-ranges.ts";
import { isIgnored, parsePath } from "./names.ts";
import { compareBytes, justBefore } from "./natural.ts";
import { type ListedFile, orderedName } from "./order.ts";
import { isMetadataFile, metadataNameOf } from "./qlik.ts";

const PAGE = 1000;
/** Most gaps between two lanes' histories hold a file or two, and the rest of a page is wasted. */
const FIRST_PAGE = 50;
const PARALLEL_REQUESTS = 16;
/** A longer wait for stragglers is left to a later run. */
export const LONGEST_SLEEP_MS = 10_000;

export interface Listing {
  /** Without ignored names. */
  readonly files: readonly ListedFile[];
  /** Set when only these lanes were listed. */
  readonly lanes?: ReadonlySet<string> | undefined;
  /** A file that landed after this may still be overtaken by a straggler. */
  readonly settledMs: number;
}

export interface Scope {
  /** The files that lanes have reached. With none, everything is listed. */
  readonly cursors: readonly string[];
  /** Files to look for even among history. */
  readonly names: readonly string[];
  /** Lists these keys instead. */
  readonly only?: readonly KeyRange[];
}

export const EVERYTHING: Scope = { cursors: [], names: [] };

/** The names that events' keys may stand for: AWS does not say whether, or how, it encodes them. */
export function hintedNames({ prefix }: ListableInbox, keys: readonly string[]): string[] {
  const forms = keys.flatMap((key) => [key, decoded(key), decoded(key.replaceAll("+", " "))]);
  return [...new Set(forms)].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
}

function decoded(key: string): string {
  try {
    return decodeURIComponent(key);
  } catch {
    return key;
  }
}

export const settleMsOf = ({ kind }: ListableInbox, { order, settleSeconds }: StreamSettings): number =>
  kind === "bucket" && order === "name" ? settleSeconds * 1000 : 0;

/** Lists, and if files have only just landed, gives stragglers their moment and lists again. */
export async function listSettled(
  inbox: ListableInbox,
  settings: StreamSettings,
  scope: Scope,
  clock: Clock,
  longestSleepMs = LONGEST_SLEEP_MS,
): Promise<Listing> {
  const settleMs = settleMsOf(inbox, settings);
  const settledMs = settleMs === 0 ? Number.POSITIVE_INFINITY : clock.now() - settleMs;
  const files = await list(inbox, settings, scope);
  const newestMs = files.reduce((newest, file) => Math.max(newest, file.modifiedMs), 0);
  // The cap keeps a clock that is behind S3's from holding files for longer than was asked.
  const sleepMs = Math.min(settleMs, newestMs + settleMs - clock.now());
  if (newestMs <= settledMs || sleepMs > Math.min(longestSleepMs, LONGEST_SLEEP_MS)) return { files, settledMs };
  await clock.sleep(Math.max(0, sleepMs));
  return { files: await list(inbox, settings, scope), settledMs: newestMs };
}

async function list(inbox: ListableInbox, settings: StreamSettings, scope: Scope): Promise<ListedFile[]> {
  const { order } = settings;
  // Under order "arrival" any name may be new.
  const ranges =
    inbox.kind === "bucket" && order !== "arrival" ? historyRanges(scope.cursors, order === "sequence") : [];
  const found = new Map<string, ListedFile>();
  const metadata = new Map<string, StoredFile>();
  const keep = (file: StoredFile) => {
    if (isMetadataFile(file.name)) metadata.set(file.name, file);
    if (inbox.kind === "file" || !isIgnored(file.name))
      found.set(file.name, { ...file, ...orderedName(file.name, order) });
  };

  const between = [...ranges, undefined].map((range, index) => ({
    from: ranges[index - 1]?.to ?? "",
    to: range?.from,
  }));
  const sought = scope.names.filter((name) => rangeHolding(ranges, name)).map(rangeAround);
  await listRanges(inbox, scope.only ?? [...between, ...sought], keep);

  // A lane with no cursor may have earlier files among another lane's history.
  const known = new Set(scope.cursors.map((name) => parsePath(name).lane));
  const strangers = ranges.length === 0 ? [] : [...found.values()].filter((file) => !known.has(file.path.lane));
  const shared = strangers.flatMap(({ name, path }) => rangeHolding(ranges, `${rangeBefore(name, path).from}0`) ?? []);
  await listRanges(inbox, shared, keep);
  return [...found.values()].map((file) =>
    metadata.size === 0 ? file : { ...file, metadata: metadata.get(metadataNameOf(file.name)) },
  );
}

/** One file, and its metadata file if that may be needed. */
export function rangeAround(name: string): KeyRange {
  if (!/\.(?:csv|parquet)(?:\.gz)?$/.test(name)) return { from: justBefore(name), to: name };
  const [first = name, last = name] = [name, metadataNameOf(name)].sort(compareBytes);
  return { from: justBefore(first), to: last };
}

interface OpenRange {
  readonly from: string;
  readonly to: string | undefined;
}

const reaches = ({ to }: OpenRange, name: string) => to === undefined || compareBytes(name, to) <= 0;

/** Sorted, with those that overlap made one. */
function joined(ranges: readonly OpenRange[]): OpenRange[] {
  const apart: OpenRange[] = [];
  for (const range of ranges.toSorted((one, other) => compareBytes(one.from, other.from))) {
    const last = apart.at(-1);
    if (!last || !reaches(last, range.from)) apart.push(range);
    else if (last.to !== undefined && reaches(range, last.to)) apart[apart.length - 1] = { ...last, to: range.to };
  }
  return apart;
}

function commonPrefix(one: string, other = ""): string {
  const [first, second] = [[...one], [...other]];
  const length = first.findIndex((character, at) => character !== second[at]);
  return length < 0 ? one : first.slice(0, length).join("");
}

/**
 * A request is billed whatever it returns, so where ranges lie close together one page serves several. Where they lie
 * far apart, each takes a short page, and those are asked for side by side.
 */
async function listRanges(inbox: ListableInbox, wanted: readonly OpenRange[], keep: (file: StoredFile) => void) {
  const ranges = joined(wanted);
  async function walk(start: number, end: number, workers: number): Promise<void> {
    let [at, after, limit] = [start, "", FIRST_PAGE];
    for (let range = ranges[at]; range && at < end; range = ranges[at]) {
      if (compareBytes(after, range.from) < 0) after = range.from;
      const prefix = commonPrefix(after, ranges[end - 1]?.to);
      // Nothing of a whole page is wasted when the prefix ends where the range does.
      const isTight = at === end - 1 && (range.to === undefined || range.to === prefix + LAST);
      const page = await inbox.list(after, isTight ? PAGE : limit, prefix);
      const first = at;
      for (const file of page.files) {
        while (at < end && !reaches(ranges[at] as OpenRange, file.name)) at++;
        if (at < end && compareBytes((ranges[at] as OpenRange).from, file.name) < 0) keep(file);
      }
      if (!page.more) return;
      after = page.files.at(-1)?.name ?? after;
      limit = at === first + 1 ? FIRST_PAGE : PAGE;
      if (at === first + 1 && workers > 1 && end - at > 1) {
        const middle = (at + end) >>> 1;
        await Promise.all([walk(at, middle, workers / 2), walk(middle, end, workers / 2)]);
        return;
      }
    }
  }
  await walk(0, ranges.length, PARALLEL_REQUESTS);
}
