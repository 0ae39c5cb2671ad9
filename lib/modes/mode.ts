import type { BoundMode } from "../apply/modes/expansion.ts";
import type { TableSettings } from "../config/mapping.ts";
import type { Change, ColumnType } from "../model/change.ts";
import type { Table, Value } from "../model/row.ts";

export type ColumnNames = NonNullable<TableSettings["modeColumns"]>;

/** How a table differs from a mirror. */
export interface Mode {
  /** The columns that it adds, as `schema` drafts them. */
  readonly columns: readonly { readonly name: string; readonly kind: ColumnType["kind"] }[];
  /** The one by which the database numbers the rows. */
  readonly sequence?: string;
  /** The one that is NULL or false in the source's current rows. `verify` compares only those. */
  readonly past?: string;
  /** Those that tell one source row's versions apart. A table that has versions cannot be repaired. */
  readonly versionKey?: readonly [required: string, ...optional: string[]];
  /** It keeps rows that the source has removed, so it cannot be reloaded, and DDL drops nothing from it. */
  readonly keepsRemoved?: boolean;
  /** Each change is inserted as a row, so it needs no key and has no current rows. */
  readonly logsChanges?: boolean;
  /** A reject must keep its commit time. */
  readonly needsTime?: boolean;
  /** Throws a `Halt` if the table does not suit it. */
  bind?(target: ModeTarget): BoundMode;
}

/** What the mapping hands a mode, for one layout and one table. */
export interface ModeTarget {
  readonly table: Table;
  readonly newerWins: number | undefined;
  /** Finds an added column, and halts unless it is of one of these kinds. */
  column(name: string, kinds: readonly ColumnType["kind"][]): number;
  /** Formats text for a column, under the stream's `values` options. */
  encoder(column: number): (text: string) => Value;
  /** Fills in the `set` columns that describe the change itself, such as `$OP`. */
  stamp(values: Value[], change: Change): void;
}
