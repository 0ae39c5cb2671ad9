/** Compares an inbox with a ledger. */
import type { StreamSettings } from "../config/stream.ts";
import type { Cursor, Directive, LedgerEntry, Token } from "../model/token.ts";
import { beforeFloor } from "./floor.ts";
import type { KnownTables } from "./inbox.ts";
import { changesBeforeLoad } from "./loads.ts";
import { compareInLane, type ListedFile, type Order, type OrderedName, reachedBy } from "./order.ts";
import { assignLanes, type Tables, tablesOf } from "./tables.ts";

export type Standing =
  /** In the ledger, in this version. */
  | "applied"
  | "skipped"
  /** In the ledger in another version. Only reading it tells whether its content differs. */
  | "rewritten"
  | "empty"
  /** Not in the ledger, and before its lane's cursor. */
  | "late"
  | "pending";

export function standingOf(file: ListedFile, entry: LedgerEntry | undefined, late: boolean): Standing {
  if (entry?.version === file.version) return entry.outcome;
  if (entry && (entry.outcome === "applied" || entry.offset > 0)) return "rewritten";
  if (file.size === 0) return "empty";
  return late ? "late" : "pending";
}

/** Whether the cursor's file has more to give. One that an operator skipped has not. */
export const isUnfinished = (cursor: Cursor, entry: LedgerEntry | undefined): boolean =>
  !cursor.done && !(entry?.outcome === "skipped" && entry.offset >= cursor.offset);

/** The entries whose files are not in a whole listing. */
export function goneFrom<T extends { file: string }>(files: readonly ListedFile[], ledger: Iterable<T>): T[] {
  const listed = new Set(files.map((file) => file.name));
  return [...ledger].filter((entry) => !listed.has(entry.file));
}

/** For a file, one that the stream has already read and that belongs after it. Under order "arrival" there is none. */
export function overtakenBy(
  reached: ReadonlyMap<string, OrderedName>,
  tables: Tables,
  order: Order,
): (file: OrderedName) => string | undefined {
  if (order === "arrival") return () => undefined;
  const changesBefore = changesBeforeLoad(reached.values(), tables);
  return (file) => {
    const cursor = reached.get(file.path.lane);
    return changesBefore(file) ?? (cursor && compareInLane(file, cursor) < 0 ? cursor.name : undefined);
  };
}

export interface Finding {
  readonly file: string;
  readonly lane: string;
  /** `gone` is in the ledger or under a cursor, and no longer in the inbox. */
  readonly standing: Standing | "before-start" | "partly-applied" | "gone";
}

/** Where every file stands, given a whole listing and the whole ledger. It reads no file. */
export function auditFiles(
  listed: readonly ListedFile[],
  { lanes }: Pick<Token, "lanes">,
  ledger: readonly LedgerEntry[],
  { order, startAt }: StreamSettings,
  directives: readonly Directive[] = [],
  known?: KnownTables,
): Finding[] {
  const files = assignLanes(listed, lanes, ledger, known);
  const entries = new Map(ledger.map((entry) => [entry.file, entry]));
  const begun = new Map(
    [...lanes]
      .filter(([, cursor]) => isUnfinished(cursor, entries.get(cursor.file)))
      .map(([lane, { file }]) => [file, { file, lane }]),
  );
  const reached = reachedBy(lanes, order);
  const overtaken = overtakenBy(reached, tablesOf([...files, ...reached.values()], "", known), order);
  const early = beforeFloor(startAt, directives);
  const accepted = new Set(directives.flatMap(({ kind, file }) => (kind === "accept-late-file" ? file : [])));

  function standing(file: ListedFile): Finding["standing"] {
    const entry = entries.get(file.name);
    if (begun.has(file.name)) return "partly-applied";
    if (accepted.has(file.name) && (!entry || (entry.outcome === "skipped" && entry.offset === 0))) return "pending";
    return !entry && early(file.path) ? "before-start" : standingOf(file, entry, overtaken(file) !== undefined);
  }

  const gone = goneFrom(files, new Map([...entries, ...begun]).values());
  return [
    ...files
      .toSorted(compareInLane)
      .map((file) => ({ file: file.name, lane: file.path.lane, standing: standing(file) })),
    ...gone.map(({ file, lane }): Finding => ({ file, lane, standing: "gone" })),
  ];
}
