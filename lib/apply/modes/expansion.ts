/** How a mode turns its changes into the plain rows that the applier writes, and what it is handed to do so. */
import type { Conflicts } from "../../model/events.ts";
import type { Catalog, Row, TableMode, TransactionId, Value } from "../../model/row.ts";
import type { Dialect, Values } from "../dialect.ts";
import type { TargetTable } from "../facts.ts";
import { incompleteRow, missingRow, rowExists } from "../halts.ts";
import { addConflicts, insertsIfMissing } from "../planning/conflicts.ts";
import type { Statement } from "../session.ts";
import type { Profiles } from "../tables/profile.ts";
import type { ApplyPolicy } from "../target.ts";
import type { StoredRows } from "./stored.ts";

/** A `Row.mode` in full. What it leaves out is done as for a mirror. Columns are indexes. */
export interface BoundMode extends TableMode {
  /** The mapping calls this to fill in the mode's columns. */
  mark?(values: Value[], row: Row, inLoad: boolean): void;
  /** Whether the change's stored row must be read first. */
  needsStored?(row: Row, onConflict: ApplyPolicy["onConflict"]): boolean;
  /** What to read: this column, and if `unsent`, those that the change leaves out. */
  readonly reads?: { readonly column: number; readonly whereNull?: number; unsent(row: Row): boolean };
  expand?(row: Row, stored: Values | undefined, expansion: Expansion): Row[];
  /** In place of `expand`, for a mode that needs all of a table's changes before it gives any row. */
  collect?(table: TargetTable, stored: StoredRows, own: OwnRows | undefined, expansion: Expansion): Collector;
  truncate?(row: Row, dialect: Dialect, own: OwnRows | undefined): Statement[];
}

export interface Collector {
  add(row: Row): void;
  rows(catalog: Catalog): Row[];
  /** To call once the rows are written. */
  ownRows(): OwnRows;
}

/** The rows that a source transaction has written. It may go on in a later chunk or commit, and replace them. */
export interface OwnRows {
  readonly transaction: TransactionId | undefined;
  readonly keys: Map<string, Values>;
}

export class Expansion {
  readonly conflicts = new Map<string, Conflicts>();

  constructor(
    readonly onConflict: ApplyPolicy["onConflict"],
    readonly profiles: Profiles,
  ) {}

  count(row: Row, kind: keyof Conflicts): void {
    addConflicts(this.conflicts, this.profiles(row.table).name, kind, 1);
  }

  /** `onConflict`, for a change whose row is known to be `there` or not. False if it does nothing. Throws a `Halt`. */
  admits(row: Row, there: boolean): boolean {
    if (row.op === "upsert" || there !== (row.op === "insert")) return true;
    if (row.ifMissing) return row.ifMissing === "insert";
    const profile = this.profiles(row.table);
    if (this.onConflict === "halt" || (there && row.fields.keyIsGuessed))
      throw (there ? rowExists : missingRow)(row, profile);
    if (row.op === "update" && !insertsIfMissing(row, this.onConflict)) throw incompleteRow(row, profile);
    this.count(row, there ? "insertExists" : row.op === "update" ? "updateMissing" : "deleteMissing");
    return row.op !== "delete";
  }
}

/** A plain row that stands for the same change. */
export function derived(row: Row, op: Row["op"], values: Values, table = row.table, ifMissing?: "skip"): Row {
  const { change, fields, file } = row;
  if (op === "delete") return { op, table, values: [], old: values, ifMissing, change, fields, file };
  return { op, table, values, old: undefined, ifMissing, change, fields, file };
}

/** The key of `values` alone. */
export function keyOnly({ table }: Row, values: Values): Values[number][] {
  const key = new Array(table.columns.length).fill(undefined);
  for (const at of table.key) key[at] = values[at];
  return key;
}

/** NULL where leaving a column out would give the same, so that inserts share one statement. */
export const withNulls = ({ table, fields }: Row, values: Values): Values =>
  values.includes(undefined)
    ? values.map((value, at) => {
        const column = (table as TargetTable).columns[at];
        const isNull = value === undefined && column?.omitted === "null" && column.nullable && !column.generated;
        return isNull && fields.fromSource?.(column) !== false ? null : value;
      })
    : values;
