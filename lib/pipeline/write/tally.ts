/** What a target transaction has taken in so far, from which its token, totals and log event are written. */
import type { Outcome, Totals } from "../../apply/target.ts";
import { cursorAt, type Position } from "../../commit/position.ts";
import type { Discarded, Ended, MappedEntry, RowEntry, Transaction } from "../../commit/transaction.ts";
import { homeLane } from "../../inbox/inbox.ts";
import { qualifiedName, type SourcePosition, type TableName } from "../../model/change.ts";
import type { Conflicts, RejectEvent } from "../../model/events.ts";
import type { Row } from "../../model/row.ts";
import type { Cursor, Json, LedgerEntry } from "../../model/token.ts";

export type Counted = keyof Totals;

export class Tally {
  readonly ledger = new Map<string, LedgerEntry>();
  readonly rejects: RejectEvent[] = [];
  /** By target table. */
  readonly conflicts = new Map<string, Conflicts>();
  sourceTransactions = 0;
  lastRow: Row | undefined;
  lastPosition: Position | undefined;
  sourcePosition: SourcePosition | undefined;
  ruleState: Json | undefined;
  private readonly positions = new Map<string, Position>();
  /** Tables are told apart by identity, which spares building a name for every row. */
  private readonly bySource = new Map<TableName, Totals>();
  private readonly byTarget = new Map<TableName, { rows: number }>();

  /** Counts the entries' rows `as` what became of them. */
  add(entries: readonly MappedEntry[], as: Counted): void {
    for (const entry of entries) {
      if (entry.position.crossed) for (const end of entry.position.crossed) this.addFile(end);
      const count = (entry.kind === "row" && entry.change.raw?.count) || 1;
      if (entry.kind === "file-end") this.addFile(entry.position);
      else this.totalsOf(entry.change.layout.table)[entry.kind === "row" ? as : entry.kind] += count;
      if (entry.kind !== "row") continue;
      this.sourcePosition = entry.change.position ?? this.sourcePosition;
      if (as !== "applied" || entry.row === undefined) continue;
      this.lastRow = entry.row;
      this.addToTarget(entry.row.table, count);
      if (entry.row.others) for (const { table } of entry.row.others) this.addToTarget(table, 1);
    }
  }

  /** For a row that was counted as applied with its transaction. */
  countAsRejected({ change, row }: RowEntry): void {
    const totals = this.totalsOf(change.layout.table);
    totals.applied--;
    totals.rejected++;
    if (row) this.addToTarget(row.table, -1);
  }

  /** Takes in the chunks of one transaction, which were counted as applied before its fate was known. */
  merge(chunks: Tally, as: Counted): void {
    for (const [table, { applied, filtered, repeated, rejected }] of chunks.bySource) {
      const totals = this.totalsOf(table);
      totals[as] += applied;
      totals[as === "applied" ? "rejected" : as] += rejected;
      totals.filtered += filtered;
      totals.repeated += repeated;
    }
    for (const [file, entry] of chunks.ledger) this.ledger.set(file, entry);
    this.sourcePosition = chunks.sourcePosition ?? this.sourcePosition;
    if (as !== "applied") return;
    for (const [table, { rows }] of chunks.byTarget) this.addToTarget(table, rows);
    this.addConflicts(chunks.conflicts);
    for (const reject of chunks.rejects) this.rejects.push(reject);
    this.lastRow = chunks.lastRow ?? this.lastRow;
  }

  /** Moves the token past a transaction. */
  movePast(
    { ruleState, sourceTransactions }: Pick<Transaction, "ruleState" | "sourceTransactions">,
    fate: Ended | Discarded,
    as: Counted,
  ): void {
    this.positions.set(fate.position.origin.lane.name, fate.position);
    this.lastPosition = fate.position;
    this.ruleState = ruleState;
    if (fate.kind === "ended") this.sourcePosition = fate.sourcePosition ?? this.sourcePosition;
    if (as === "applied") this.sourceTransactions += sourceTransactions;
  }

  addConflicts(conflicts: Outcome["conflicts"]): void {
    for (const [table, found] of conflicts) {
      const sum = this.conflicts.get(table) ?? { insertExists: 0, updateMissing: 0, deleteMissing: 0 };
      sum.insertExists += found.insertExists;
      sum.updateMissing += found.updateMissing;
      sum.deleteMissing += found.deleteMissing;
      if (found.older) sum.older = (sum.older ?? 0) + found.older;
      this.conflicts.set(table, sum);
    }
  }

  /** The cursors of the lanes that moved. A late file's own lane ends with it. */
  cursors(): Map<string, Cursor | undefined> {
    const isOver = ({ origin, done }: Position) => origin.lane.lateFor !== undefined && done;
    return new Map([...this.positions].map(([lane, at]) => [lane, isOver(at) ? undefined : cursorAt(at)]));
  }

  /** By source table. */
  totals(): Map<string, Totals> {
    const totals = new Map<string, Totals>();
    for (const [table, counts] of this.bySource) {
      const name = qualifiedName(table);
      totals.set(name, sumTotals([counts, totals.get(name) ?? sumTotals([])]));
    }
    return totals;
  }

  /** Rows applied, by target table. */
  tables(): Record<string, number> {
    const tables = new Map<string, number>();
    for (const [table, { rows }] of this.byTarget) {
      if (rows > 0) tables.set(qualifiedName(table), rows + (tables.get(qualifiedName(table)) ?? 0));
    }
    return Object.fromEntries(tables);
  }

  private totalsOf(table: TableName): Totals {
    let totals = this.bySource.get(table);
    if (totals === undefined) {
      totals = sumTotals([]);
      this.bySource.set(table, totals);
    }
    return totals;
  }

  private addToTarget(table: TableName, rows: number): void {
    const count = this.byTarget.get(table);
    if (count === undefined) this.byTarget.set(table, { rows });
    else count.rows += rows;
  }

  private addFile(end: Position): void {
    const { file, version, offset, checksum } = cursorAt(end);
    const lane = homeLane(end.origin.lane);
    this.ledger.set(file, { file, version, offset, checksum, lane, outcome: end.done ?? "applied" });
  }
}

export function sumTotals(all: Iterable<Totals>): Totals {
  const sum = { applied: 0, filtered: 0, repeated: 0, rejected: 0 };
  for (const totals of all) {
    sum.applied += totals.applied;
    sum.filtered += totals.filtered;
    sum.repeated += totals.repeated;
    sum.rejected += totals.rejected;
  }
  return sum;
}
