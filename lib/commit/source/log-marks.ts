/**
 * Recognises resends by the changes' entries in the source's log.
 *
 * A position that goes back does not prove a resend, because a lane may merge the partitions of a queue. So a lane
 * keeps fingerprints of its latest changes, and goes by position alone only where it is known to be in order.
 * Applying an old change again and then skipping a later one would leave a stale row. So whenever a change that may be
 * old is applied, the lane forgets what it has seen, and the rest of that resend is applied too.
 */
import { type Boundary, type Change, JsonText, type LogEntry } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { LogMark } from "../../model/token.ts";
import { HASH_SEED, hash } from "../../values/hash.ts";

type Logs = readonly LogMark[] | undefined;

export interface Recognised {
  /**
   * - `new`: apply it.
   * - `repeat`: skip it.
   * - `unordered`: apply it, and warn with `UNORDERED`.
   * - `reset`: the source has started counting again. Halt, unless an operator has accepted that.
   * - `unknown`: halt with `unknownResend`.
   */
  readonly outcome: "new" | "repeat" | "unordered" | "reset" | "unknown";
  /** What the lane remembers once the change is applied or skipped. */
  readonly logs: Logs;
}

export const UNORDERED =
  "This lane's changes are not in the order of the source's log, so changes that are sent again are applied again. Give each of the queue's partitions its own folder, or accept this by setting format.resends to \"apply\".";

export const unknownResend = (file: string, line: number): Halt =>
  new Halt({
    code: "ambiguous-format",
    file,
    line,
    cause: "this change is far behind others in the source's log, so it is either sent again or out of order",
    remedy:
      'If each lane is in the order that the producer wrote, set format.resends to "skip". If a lane merges shards, partitions or topics, set it to "apply".',
  });

/** Whether this begin or commit is the marker on a repeated row, and so is skipped with it. A commit follows its row. */
export function marksRepeat({ kind, first }: Boundary, logs: Logs): boolean {
  if (kind === "commit") return logs?.[0]?.repeatsLeft !== undefined;
  return first !== undefined && recognise(first, logs).outcome === "repeat";
}

const MAX_LOGS = 8;
/** A lane keeps between this many fingerprints and twice as many. */
const RECENT = 200;
/** A fingerprint is a space, the hash of a change's id, and the hash of its values. */
const ID_WIDTH = 6;
const WIDTH = 11;

export function recognise(change: Change, logs: Logs): Recognised {
  const entry = change.logEntry;
  if (entry === undefined || "readAt" in entry) {
    const isNewer = entry !== undefined && logs?.every(({ newest = "" }) => entry.readAt > newest);
    return { outcome: "new", logs: isNewer ? logs : forgotten(logs) };
  }
  const mark = logs?.find(({ log }) => log === entry.log);
  if (mark?.unordered && !entry.inOrder) return { outcome: "new", logs: forgotten(logs) };
  const print = fingerprint(change, entry);
  if (!mark || mark.unordered || entry.order > mark.order) {
    return { outcome: "new", logs: leading(advanced(mark?.unordered ? undefined : mark, change, entry, print), logs) };
  }
  if (entry.order === mark.order) {
    if (isBehindStep(mark, entry, print)) {
      const isProved = entry.inOrder || mark.repeatsLeft !== undefined || mark.recent.includes(print);
      if (!isProved) return { outcome: "unknown", logs };
      return { outcome: "repeat", logs: leading({ ...mark, repeatsLeft: 0 }, logs) };
    }
    const next = atMark(mark, change, entry, print);
    return { outcome: next.repeatsLeft === undefined ? "new" : "repeat", logs: leading(next, logs) };
  }
  const outcome = behindMark(mark, change, entry, print);
  if (outcome === "repeat") return { outcome, logs: leading({ ...mark, repeatsLeft: mark.ties }, logs) };
  const first = advanced(undefined, change, entry, print);
  return { outcome, logs: leading(outcome === "unordered" ? { ...first, unordered: true } : first, forgotten(logs)) };
}

function behindMark(mark: LogMark, { tx }: Change, entry: LogEntry, print: string): Recognised["outcome"] {
  if (mark.recent.includes(print)) return "repeat";
  const isSameTransaction = tx === mark.tx && (tx !== undefined || entry.time === mark.newest);
  if (entry.base === "" || (isSameTransaction && entry.base !== mark.base)) return "new";
  const isNewer = entry.time !== undefined && mark.newest !== undefined && entry.time > mark.newest;
  if (isNewer) return entry.rises && entry.namesServer ? "reset" : "new";
  if (entry.order < mark.first) return "new";
  const wouldBeRemembered = mark.floor === undefined || entry.order > mark.floor;
  if (wouldBeRemembered) return entry.inOrder ? "new" : "unordered";
  // Without times, a source that was reset could not be told from a resend.
  if (!entry.rises || entry.time === undefined) return "new";
  return entry.inOrder ? "repeat" : "unknown";
}

/** A large transaction outgrows the fingerprints, so a resend of its earlier changes is recognised by their `step`. */
function isBehindStep(mark: LogMark, { order, step }: LogEntry, print: string): boolean {
  if (step === undefined || step > (mark.step ?? "") || mark.ties * WIDTH <= mark.recent.length) return false;
  return (!mark.deleted && order + step <= (mark.floor ?? "")) || mark.recent.includes(print);
}

/** An equal order proves nothing. It takes a resend that is under way, or an id that cannot come again. */
function atMark(mark: LogMark, change: Change, entry: LogEntry, print: string): LogMark {
  const { recent, repeatsLeft = 0 } = mark;
  const tiesStart = recent.length - mark.ties * WIDTH;
  const isUnique = !entry.shared && !mark.sharesIds;
  if (repeatsLeft > 0 && (tiesStart < 0 || recent.includes(print, tiesStart))) {
    return { ...mark, repeatsLeft: isUnique && recent.endsWith(print) ? 0 : repeatsLeft - 1 };
  }
  const find = (text: string) => (tiesStart < 0 ? -1 : recent.indexOf(text, tiesStart));
  const repeatFrom = (at: number) => ({ ...mark, repeatsLeft: (recent.length - at) / WIDTH - 1 });
  if (!isUnique) {
    // Of equal rows, the first to be sent again could be any.
    const at = entry.shared && mark.id !== undefined && entry.id !== mark.id ? find(print) : -1;
    return at >= 0 && at === recent.lastIndexOf(print) ? repeatFrom(at) : advanced(mark, change, entry, print);
  }
  const at = find(print.slice(0, ID_WIDTH));
  const rowStep = (entry.row ?? Number.NaN) - (mark.row ?? Number.NaN);
  if (at >= 0 && recent.startsWith(print, at) && !(rowStep > 0)) return repeatFrom(at);
  const isAnotherStatement = rowStep <= 0 && !endsKeyChange(recent, change, entry, print);
  const next = advanced(mark, change, entry, print);
  return at >= 0 || isAnotherStatement ? { ...next, sharesIds: true } : next;
}

/** Whether this inserts other values than the change before it deleted, under the same id. */
function endsKeyChange(recent: string, change: Change, entry: LogEntry, print: string): boolean {
  const deleted = fingerprint({ ...change, op: "delete" }, entry).slice(0, ID_WIDTH);
  return change.op !== "delete" && recent.slice(-WIDTH).startsWith(deleted) && !recent.endsWith(print.slice(ID_WIDTH));
}

/** Every change makes one of these, so it is written out in full: a spread costs several times more. */
function advanced(mark: LogMark | undefined, { tx, op }: Change, entry: LogEntry, print: string): LogMark {
  const { log, order, base, time, step, row } = entry;
  const rises = mark?.order !== order || (mark.step !== undefined && (step ?? "") > mark.step);
  const all = (mark?.recent ?? "") + print;
  const isFull = all.length === 2 * RECENT * WIDTH;
  const recent = isFull ? all.slice(RECENT * WIDTH) : all;
  return {
    log,
    order,
    base,
    tx,
    ties: mark?.order === order ? mark.ties + 1 : 1,
    step: rises ? step : undefined,
    deleted: (step !== undefined && (op === "delete" || (mark?.order === order && mark.deleted))) || undefined,
    row,
    id: entry.shared ? entry.id : undefined,
    first: mark?.first ?? order,
    newest: time !== undefined && time > (mark?.newest ?? "") ? time : mark?.newest,
    recent,
    floor: isFull ? mark?.nextFloor : mark?.floor,
    nextFloor: recent.length === RECENT * WIDTH ? order + (step ?? "") : mark?.nextFloor,
    sharesIds: mark?.sharesIds,
  };
}

function leading(mark: LogMark, logs: Logs): Logs {
  if (logs === undefined || (logs.length === 1 && logs[0]?.log === mark.log)) return [mark];
  return [mark, ...logs.filter(({ log }) => log !== mark.log)].slice(0, MAX_LOGS);
}

const forgotten = (logs: Logs): Logs => logs?.filter(({ unordered }) => unordered);

/** Stored in tokens. The record's own text would not do: it holds the time at which the producer sent it. */
function fingerprint({ op, layout, cells }: Change, { id }: LogEntry): string {
  let values = HASH_SEED;
  for (const cell of cells) {
    values = hash(values, cell instanceof JsonText ? cell.text : cell instanceof Uint8Array ? cell : String(cell));
  }
  return ` ${printable(hash(hash(hash(HASH_SEED, id), op), layout.table.name))}${printable(values)}`;
}

const digit = (sum: number, shift: number): number => 0x30 + ((sum >>> shift) & 0x3f);

const printable = (sum: number): string =>
  String.fromCharCode(digit(sum, 2), digit(sum, 8), digit(sum, 14), digit(sum, 20), digit(sum, 26));
