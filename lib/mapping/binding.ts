/** One layout bound to one target table: all that can be settled before the first row. */

import type { ValueSettings } from "../config/mapping.ts";
import { type Cell, type Engine, type Layout, qualifiedName, type SourceColumn } from "../model/change.ts";
import { BadValue, Halt } from "../model/errors.ts";
import type { Column, Field, Fields, Table, Value } from "../model/row.ts";
import { modeOf } from "../modes/index.ts";
import { decoderFor } from "../values/conversions.ts";
import { isSmallInteger } from "../values/numbers.ts";
import { findColumn, sourceColumnName, targetColumnName } from "./names.ts";
import { isModeColumn, sameName, setColumns, type TargetSettings } from "./settings.ts";
import { allDeclaredColumns } from "./source-columns.ts";
import { type Cleaner, cleanerFor } from "./values.ts";

export interface Route {
  readonly table: Table;
  readonly settings: TargetSettings;
}

export interface BindingContext {
  /** Undefined without a target, whose tables are then made up and untyped. */
  readonly engine: Engine | undefined;
  readonly values: ValueSettings;
  readonly stream?: string | undefined;
  inStream(name: string): boolean;
}

/** A source column and its way into the target. */
export class Slot implements Field {
  readonly type;
  readonly keepsIntegers: boolean;
  private readonly decode: ((cell: Cell) => Cell) | undefined;
  private readonly screen: Column["screen"];
  private readonly verbatim: Column["verbatim"];
  private readonly clean: Cleaner | undefined;

  constructor(
    readonly source: SourceColumn,
    readonly from: number,
    /** Undefined, and `to` is -1, if the column is dropped or the target lacks it. */
    readonly column: Column | undefined,
    readonly to: number,
    { engine, values }: BindingContext,
  ) {
    this.type = (engine && column?.type) ?? source.type;
    this.decode = decoderOf(source, this.type);
    this.screen = column?.screen;
    this.verbatim = column?.verbatim;
    this.keepsIntegers = column?.keepsIntegers === true && this.decode === undefined && this.screen === undefined;
    // An expression writes its numbers in one way, whatever the files do.
    const options = source.computed
      ? { ...values, decimalSeparator: "." as const, thousandsSeparator: undefined }
      : values;
    this.clean = this.type && cleanerFor(this.type, column && engine, options);
  }

  decoded(cells: readonly Cell[]): Cell {
    const cell = cells[this.from];
    return this.decode === undefined || cell === null || cell === undefined ? cell : this.decode(cell);
  }

  read(cells: readonly Cell[]): Cell {
    const cell = this.screened(cells);
    return this.clean === undefined || cell === null || cell === undefined ? cell : this.clean(cell);
  }

  /** The cell as the target reads it. */
  encoded(cells: readonly Cell[]): Value {
    let cell = this.screened(cells);
    if (typeof cell === "string" && this.verbatim?.test(cell)) return cell;
    if (this.clean !== undefined && cell !== null && cell !== undefined) cell = this.clean(cell);
    return cell === null || cell === undefined ? cell : this.column?.encode(cell);
  }

  private screened(cells: readonly Cell[]): Cell {
    const cell = this.decoded(cells);
    if (cell !== null && cell !== undefined) this.screen?.(cell);
    return cell;
  }
}

/** A decoder may refuse a type outright. That matters only once a value of the column is needed. */
function decoderOf(source: SourceColumn, type: Field["type"]): ((cell: Cell) => Cell) | undefined {
  try {
    return decoderFor(source, type ?? { kind: "other" });
  } catch (error) {
    return () => {
      throw error;
    };
  }
}

export class Binding implements Fields {
  readonly table: Table;
  readonly settings: TargetSettings;
  readonly mode;
  readonly slots: readonly Slot[];
  /** Source columns that the target lacks, by the name that it would need. */
  readonly unknown: readonly string[];
  /** A row before any cell is written: not sent, or NULL where the producer leaves NULLs out. */
  readonly blank: readonly Value[];
  /** The slot of each key column, in the key's order. */
  readonly key: readonly (Slot | undefined)[];
  readonly written: readonly Slot[];
  /** The table was made up for a plan without a target, so nothing needs to find a row in it. */
  readonly madeUp: boolean;
  private readonly filled = new Map<Column, boolean>();

  constructor(
    readonly layout: Layout,
    { table, settings }: Route,
    readonly context: BindingContext,
  ) {
    const unknown: string[] = [];
    this.table = table;
    this.madeUp = context.engine === undefined;
    this.settings = settings;
    this.mode = modeOf(settings);
    this.slots = layout.columns.map((source, from) => {
      const name = source.computed?.name ?? targetColumnName(source.name, settings);
      const to = name === null ? -1 : findColumn(name, table);
      if (to < 0 && name !== null && !source.optional) unknown.push(name);
      return new Slot(source, from, table.columns[to], to, context);
    });
    this.unknown = unknown;
    const byTarget = this.slotsByTarget();
    this.written = this.slots.filter((slot) => slot.column?.generated === false);
    this.key = table.key.map((index) => byTarget.get(index));
    this.blank = table.columns.map((column, index) =>
      layout.omitsNulls && !byTarget.has(index) && column.nullable && this.fromSource(column) ? null : undefined,
    );
  }

  /** One value for each of the table's columns. */
  values(cells: readonly Cell[]): Value[] {
    const values = this.blank.slice();
    for (const slot of this.written) values[slot.to] = this.value(slot, cells);
    return values;
  }

  value(slot: Slot, cells: readonly Cell[]): Value {
    const given = cells[slot.from];
    if (given === null || (slot.keepsIntegers && typeof given === "string" && isSmallInteger(given))) return given;
    try {
      return slot.encoded(cells);
    } catch (error) {
      throw error instanceof BadValue ? this.badValue(error, slot, cells[slot.from]) : error;
    }
  }

  get(name: string): Slot | undefined {
    const folded = name.toLowerCase();
    return (
      this.slots.find((slot) => slot.source.name === name) ??
      this.slots.find((slot) => slot.source.name.toLowerCase() === folded) ??
      this.slots.find((slot) => slot.column?.name.toLowerCase() === folded)
    );
  }

  get keyIsGuessed(): boolean {
    return !this.settings.key && !this.layout.key?.length && this.key.some((slot) => slot?.column?.guessedKey);
  }

  inStream(name: string): boolean {
    return this.context.inStream(name);
  }

  /** Whether the source fills this column. Only `sourceColumns` can say that the target has one of its own. */
  fromSource(column: Column): boolean {
    const known = this.filled.get(column) ?? this.fills(column);
    this.filled.set(column, known);
    return known;
  }

  private fills(column: Column): boolean {
    const { settings } = this;
    if (column.generated || isModeColumn(column.name, settings)) return false;
    if (setColumns(settings).some(({ name }) => sameName(name, column.name))) return true;
    if (settings.only?.every((name) => findColumn(targetColumnName(name, settings) ?? "", { columns: [column] }) < 0))
      return false;
    const declared = allDeclaredColumns(this.settings);
    if (declared.length === 0) return true;
    const name = sourceColumnName(column.name, this.settings).toLowerCase();
    return declared.some((each) => each.toLowerCase() === name);
  }

  private slotsByTarget(): Map<number, Slot> {
    const byTarget = new Map<number, Slot>();
    for (const slot of this.slots) {
      if (!slot.column) continue;
      const rival = byTarget.get(slot.to);
      byTarget.set(slot.to, slot);
      if (!rival) continue;
      const table = qualifiedName(this.table);
      throw new Halt({
        code: "mapping",
        cause: `the columns "${rival.source.name}" and "${slot.source.name}" would both be written to "${slot.column.name}" of ${table}`,
        remedy: 'Rename or drop one of them in the table\'s "columns".',
        table,
        column: slot.column.name,
      });
    }
    return byTarget;
  }

  private badValue({ problem, remedy }: BadValue, slot: Slot, cell: Cell): Halt {
    const table = qualifiedName(this.table);
    const column = slot.column?.name;
    const sensitive = typeof cell === "string" ? cell.slice(0, 200) : undefined;
    return new Halt({
      code: "bad-value",
      cause: `column "${column}" of ${table} ${problem}`,
      remedy,
      table,
      column,
      sensitive,
    });
  }
}
