/** What an engine implements so that tables can be drafted on it, and a source's schema changes followed. */
import type { Statement } from "../apply/session.ts";
import type { ColumnType, PartitionBound, TypeKind } from "../model/change.ts";
import type { Column, Table, TargetName } from "../model/row.ts";

/** What the engine's types can hold. */
export interface TypeLimits {
  readonly maxPrecision: number;
  readonly maxScale: number;
  /** It has a decimal with no precision, which keeps each value's own scale. Its numbers also take NaN and Infinity. */
  readonly unconstrainedDecimal: boolean;
  /** Those of `boolean`, `uuid`, `json` and `timestamptz` that give a text back with nothing lost. */
  readonly lossless: readonly TypeKind[];
  readonly storesNul: boolean;
  /** Match the dates and the times that are in range. */
  readonly dates: RegExp;
  readonly times: RegExp;
}

/** What a column's type depends on besides its values. */
export interface Widths {
  /** The number of columns in the key, if this is one of them, and otherwise 0. */
  readonly keyWidth: number;
  readonly tableWidth: number;
}

export const widthsIn = ({ key, columns }: Pick<Table, "key" | "columns">, column: Column): Widths => ({
  keyWidth: key.includes(columns.indexOf(column)) ? key.length : 0,
  tableWidth: columns.length,
});

export interface ColumnDefinition {
  /** Quoted. */
  readonly name: string;
  readonly type: string;
  readonly nullable: boolean;
  /** Tidegate's own text, with no quote in it. */
  readonly comment?: string | undefined;
}

export type NameKind = "table" | "column";

/**
 * No text from a file gets into a statement except through `quote` or `literal`. A table or column is the catalog's,
 * or a copy under a later name, or one that a waiting change would make.
 */
export interface DdlDialect {
  readonly limits: TypeLimits;
  readonly maxColumns: number;
  /** Whether two columns of a table may differ in letter case alone. */
  readonly caseSensitive: boolean;
  /** A schema is another database on the server, which a stream cannot see unless it lists it. */
  readonly schemasAreDatabases: boolean;
  /** Its DDL commits the open transaction. */
  readonly commitsDdl: boolean;
  /** What follows a new table's columns. */
  readonly tableOptions: string;
  /** The type of a column that numbers a table's rows, and may stand anywhere in its key. */
  readonly sequenceType: string;
  quote(name: string): string;
  /** SQL for a value, given as a source writes it. */
  literal(text: string, type: ColumnType): string;
  /** The name to create, which the mapping will find for this one. */
  normalize(name: string, kind: NameKind): string;
  /** Why no table or column can have this name, as in "is longer than 63 bytes". */
  nameProblem(name: string, kind: NameKind): string | undefined;
  /** Whether a column can join a primary key without a change of type. */
  canBeKey(column: Column): boolean;
  /** Built from the type's numbers and from names that the engine lists, never from `native.name`. */
  type(type: ColumnType, widths: Widths): string;
  /** A column, as CREATE TABLE lists it. */
  column(column: ColumnDefinition): string;
  /** `fill` is SQL for what the old rows get. */
  addColumn(table: string, column: ColumnDefinition, fill?: string): string[];
  changeType(table: string, column: ColumnDefinition): string[];
  /** What `to` leaves out stays as it is. */
  changeColumn(table: Table, column: Column, to: { readonly type?: string; readonly nullable: boolean }): string[];
  /** Undefined unless it is an enum. */
  labelsOf(column: Column): readonly string[] | undefined;
  /** `labels` are all that it must have, in order. */
  addLabels(table: Table, column: Column, labels: readonly string[]): string[];
  renameTable(from: TargetName, to: TargetName): string[];
  copyTable(from: TargetName, to: TargetName): string;
  /** The clause of ALTER TABLE that drops its primary key, if it has one. */
  dropKey(table: Table): string | undefined;
  /** Only where each partition is a table. */
  readonly partitions?: {
    isPartitioned(table: Table): boolean;
    isPartition(table: Table): boolean;
    bound(bound: PartitionBound): string;
  };
  /** Stores the comment, where `column` and `addColumn` cannot. */
  setComment(table: string, column: ColumnDefinition): string[];
  /** Gives schema, table, column and comment, for the comments that start with `prefix`. */
  readComments(prefix: string, schemas: readonly string[]): Statement;
  /** Waits a short while for the lock that all of Tidegate's DDL takes. It gives 1 if it got it. */
  readonly lock: string;
  readonly unlock: string;
}

export const tableSql = ({ schema, name }: TargetName, { quote }: DdlDialect): string =>
  `${quote(schema)}.${quote(name)}`;

export const isCount = (number: number | undefined, max: number): number is number =>
  Number.isInteger(number) && Number(number) >= 1 && Number(number) <= max;

/** Whether the engine has a decimal of just that precision and scale. */
export const hasDecimal = ({ precision, scale = -1 }: ColumnType, limits: TypeLimits): boolean =>
  isCount(precision, limits.maxPrecision) && scale >= 0 && scale <= Math.min(precision, limits.maxScale);
