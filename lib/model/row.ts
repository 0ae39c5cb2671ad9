/** A change in the target's names, and the read-only catalog that it is bound to. */
import type { Cell, Change, ColumnType, Engine, FieldForm, Operation, TableName } from "./change.ts";

/** A value as the target reads it. `null` is NULL, and `undefined` is *not sent*. */
export type Value = string | null | undefined;

export interface Column {
  readonly name: string;
  readonly type: ColumnType;
  readonly nullable: boolean;
  /** Computed by the database, so never written. */
  readonly generated: boolean;
  /** `encode` would return any text that `isSmallInteger` as it is. */
  readonly keepsIntegers?: boolean;
  /** Dates and times that match are stored exactly as they are, so they skip the `values` options and `encode`. */
  readonly verbatim?: RegExp | undefined;
  /** A field of a load in this form needs no mapping. */
  readonly form?: FieldForm | undefined;
  /** Sees a decoded cell before any `values` option does. Throws `BadValue` to refuse it. */
  readonly screen?: (cell: NonNullable<Cell>) => void;
  /** A stream made it the key because of its name alone. */
  readonly guessedKey?: boolean;
  /** Formats a cell for this column. Throws `BadValue` if the column cannot hold it exactly. */
  encode(cell: NonNullable<Cell>): string;
}

/** A table in the target always has a schema. */
export interface TargetName extends TableName {
  readonly schema: string;
}

export interface Table extends TargetName {
  readonly columns: readonly Column[];
  /** Indexes into `columns` of the primary key, or else of a unique key without NULLs. Empty if there is none. */
  readonly key: readonly number[];
}

/** The tables that files may reach: none of Tidegate's own, and none of the system's. */
export interface Catalog {
  readonly engine: Engine;
  /** Differs whenever a table's definition does. */
  readonly version: string;
  readonly defaultSchema: string;
  readonly schemas: readonly string[];
  readonly tables: readonly Table[];
  /** The table under a key that the configuration declares. The same arguments give the same object. */
  withKey(table: Table, key: readonly number[]): Table;
}

/** A source column, as an expression reads it. */
export interface Field {
  /** Its index among the cells. */
  readonly from: number;
  /** The target column's type, or else the one that the file declares. */
  readonly type: ColumnType | undefined;
  /** The cell, decoded and with the stream's `values` options applied. Throws `BadValue`. */
  read(cells: readonly Cell[]): Cell;
}

/** One layout's columns, by source or target name in any letter case. */
export interface Fields {
  get(name: string): Field | undefined;
  /** Whether any table of the stream is known to have such a column. */
  inStream(name: string): boolean;
  /** False for a column that is known to be the target's own. */
  fromSource?(column: Column): boolean;
  /** The target's key is a guess, which neither the configuration nor the records bear out. */
  readonly keyIsGuessed?: boolean;
}

/** What a table holds, where that is more than the source's rows as they come. */
export interface TableMode {
  /** The column by which an older change is skipped. A delete gives its value in `old`. */
  readonly newerWins?: number | undefined;
  /** What a change may become. */
  readonly writes?: readonly Operation[];
  /** An update adds a row, so each row is updated only once. */
  readonly addsVersions?: boolean;
}

/** The changes of one source transaction share this object, wherever commits and chunks fall. */
export interface TransactionId {
  /** An earlier run committed part of it. */
  readonly resumed: boolean;
}

export interface Row {
  readonly op: Operation;
  readonly table: Table;
  /** One for each of the table's columns. Empty for a delete or a truncate. */
  readonly values: readonly Value[];
  /**
   * Finds the row to update or delete, again one value for each column: the whole key, or in a table without one all
   * that is known of the old row. Undefined for other operations, and for an update that keeps the very text of its key.
   */
  readonly old: readonly Value[] | undefined;
  /**
   * Set on an update or a delete when a `where` leaves it open whether the target has the row. Finding none is then
   * no conflict, under either `onConflict`: the change does nothing (`skip`), or its values are inserted (`insert`).
   */
  readonly ifMissing?: "skip" | "insert" | undefined;
  readonly change: Change;
  /** How expressions read `change.cells`. */
  readonly fields: Fields;
  readonly file: string;
  /** Under a mode, a delete or a truncate has `values` for the mode's columns. A truncate's `old` limits it to one source. */
  readonly mode?: TableMode;
  readonly transaction?: TransactionId;
  /** The same change in its source table's further targets. */
  readonly others?: readonly Row[];
}
