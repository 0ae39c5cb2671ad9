/** What each engine writes in its own SQL. Every row here has one value for each of its table's columns. */
import type { RawRows } from "../model/change.ts";
import type { Value } from "../model/row.ts";
import type { Reference, TargetCatalog, TargetTable } from "./facts.ts";
import type { Session, Statement, Text } from "./session.ts";
import type { ApplyPolicy } from "./target.ts";

export type Values = readonly Value[];

export interface SetUpdate {
  /** The columns to set. A row that does not send one keeps its value. */
  readonly columns: readonly number[];
  /** A row that would change one of these must not be matched. */
  readonly frozen: readonly number[];
  /** Nor must a row whose new value of one of these unique keys was held by another row. */
  readonly uniques: readonly (readonly number[])[];
}

export interface ForeignKey {
  readonly name: string;
  readonly child: TargetTable;
  readonly columns: readonly number[];
  readonly parent: TargetTable;
  readonly parentColumns: readonly number[];
  readonly actsOn: Reference["actsOn"];
}

/** Values of a foreign key, in `columns` of a table at either end of it. */
export interface KeyValues {
  readonly table: TargetTable;
  readonly columns: readonly number[];
  readonly rows: readonly Values[];
  /** The values are those in `rows`, those stored under the keys of `rows`, or all that the child table holds. */
  readonly by: "values" | "key" | "table";
}

/** Statements that change a setting for the rest of the transaction, and that change it back. */
export interface Toggle {
  readonly enter: Statement;
  readonly leave: Statement;
}

/** In a table without a key, `where` matches one row at most, by all that it sends. */
export interface RowStatements {
  insert(table: TargetTable, values: Values): Statement;
  update(table: TargetTable, where: Values, columns: readonly number[], values: Values): Statement;
  delete(table: TargetTable, where: Values): Statement;
  /** Counts the matches. */
  find(table: TargetTable, where: Values): Statement;
  /** Counts the matches in which the column has another value. */
  findOther(table: TargetTable, where: Values, column: number, value: Text): Statement;
  truncate(tables: readonly TargetTable[]): Statement;
}

/** Rows are matched by key, and no key holds a NULL. */
export interface SetStatements {
  /** In order. All the rows send the same columns. */
  insert(table: TargetTable, rows: readonly Values[]): Statement;
  update(table: TargetTable, rows: readonly Values[], update: SetUpdate): Statement;
  delete(table: TargetTable, rows: readonly Values[]): Statement;
  /** Returns the index, from 1, of each row that has at least so many matches. */
  find(table: TargetTable, rows: readonly Values[], matches: number): Statement;
  /** Returns the index of each row that has a match, and then these columns of the match. */
  read(table: TargetTable, rows: readonly Values[], columns: readonly number[], locks?: boolean): Statement;
  /** Deletes the rows that have all the values in `where`, NULLs too, and are at or past any `floor`. */
  deleteWhere(
    table: TargetTable,
    where: Values,
    floor?: { readonly column: number; readonly value: string },
  ): Statement;
  /** Sets what `values` sends in such rows. With `atLeast`, no value is set lower than the row's in that column. */
  updateWhere(table: TargetTable, where: Values, values: Values, atLeast?: number): Statement;
  /** Returns the index of the first value that a child refers to. */
  referred(key: ForeignKey, values: KeyValues): Statement;
  /** Returns the index of the first value that a child refers to and no parent has. Locks the parents that it finds. */
  orphaned(key: ForeignKey, values: KeyValues): Statement;
  /** Fails if the column's type refuses one of the values. */
  vetValues(table: TargetTable, column: number, values: readonly Text[]): Statement;
  /** Counts the rows that one of the table's checks refuses. */
  vetRows(table: TargetTable, rows: readonly Values[]): Statement;
}

/** A write to one of Tidegate's own tables, for rows that may be there already. */
export interface Merge {
  readonly table: string;
  readonly key: readonly string[];
  readonly columns: readonly string[];
  /** What becomes of the `columns` of a row that is there. */
  readonly existing: "replace" | "add" | "keep";
}

/** For an engine whose transaction refuses every statement after one has failed. */
export interface AheadStatements {
  /** The same statement, made to fail at any other count. */
  expecting(statement: Statement, count: number): Statement;
  /** Starts a trip. It fails unless the trip named `last`, if any, has succeeded on this connection. */
  follow(last: string | undefined, trip: string): Statement;
}

export interface Dialect {
  readonly row: RowStatements;
  readonly set: SetStatements;
  readonly ahead?: AheadStatements;
  /** Starts a transaction in which each statement sees all that was committed before it. */
  readonly begin: Statement;
  /** Turns foreign keys off, with their actions. */
  readonly withoutForeignKeys: Toggle;
  /** Gives users' code the server's own settings, where the session has changed them for speed. */
  readonly forUserCode?: Toggle;
  /** Gives up a wait for a lock after two seconds. */
  readonly briefLockWaits: Toggle;
  /** Inserts rows of one file, for an engine that reads delimited text exactly. */
  copy?(table: TargetTable, rows: readonly RawRows[]): Statement;
  /** Puts off every constraint that can wait. */
  readonly defer: readonly Statement[];
  /** Checks what was put off, and goes on deferring. */
  readonly checkDeferred: readonly Statement[];
  /** Checks what was put off in these tables alone, since a table cannot be truncated while checks on it wait. */
  beforeTruncate?(tables: readonly TargetTable[]): readonly Statement[];
  /** For an engine whose truncate costs more than deleting a few rows. */
  deleteAll?(table: TargetTable): Statement;
  /** The SQL for one of Tidegate's own tables, such as `streams`. */
  ownTable(name: string): string;
  /** The `state` of the error for a table that does not exist. */
  readonly noSuchTable: string;
  /** Each row holds the key and then the columns. */
  merge(merge: Merge, rows: readonly (readonly Text[])[]): Statement;
  /** Counts 1 while the tables are as the catalog has them. Runs after the writes, whose locks then keep them so. */
  unchanged(tables: readonly TargetTable[]): Statement;
}

/** An open connection to one engine. Each folder of `engines/` implements it. */
export interface Driver {
  readonly session: Session;
  readonly dialect: Dialect;
  readCatalog(schemas?: readonly string[], inTransaction?: boolean): Promise<TargetCatalog>;
  /** The `version` that `readCatalog` would give, at less cost. It may be asked inside a transaction. */
  catalogVersion(): Promise<string>;
  /** Brings Tidegate's tables up to date. When they are, it needs no right to create anything. */
  migrate(): Promise<void>;
  prepareToWrite(constraints: ApplyPolicy["constraints"]): Promise<void>;
  runScript(sql: string): Promise<void>;
}
