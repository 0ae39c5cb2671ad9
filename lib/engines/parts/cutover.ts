/** What `tidegate cutover` needs of an engine. */
import type { TargetTable } from "../../apply/facts.ts";
import type { Database } from "../database.ts";

export interface CounterState {
  /** `unused` feeds no number column directly, so only its user knows where it should stand. */
  readonly outcome: "advanced" | "ahead" | "unused" | "failed";
  /** The value that it gives next. */
  readonly next?: string;
  readonly problem?: string;
}

/** A sequence, identity or auto-increment. Changes bring their own keys, so the target's counters never moved. */
export interface TargetCounter {
  readonly name: string;
  readonly columns: readonly string[];
  /** Moves it past its columns' values, and never back. */
  advance(dryRun: boolean): Promise<CounterState>;
}

export interface CutoverPart {
  findCounters(database: Database, tables: readonly TargetTable[]): Promise<TargetCounter[]>;
  /**
   * Gives a row for each column of each foreign key, in order: the table's schema and name, the key's name, the parent's
   * schema and name, what precedes the parent after FROM, 1 for MATCH FULL, both columns, and a COLLATE clause.
   */
  readonly FOREIGN_KEYS: string;
}
