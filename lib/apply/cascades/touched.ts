/** The values that some changes touch at one end of a foreign key, which are all that need checking. Pure. */
import type { Row } from "../../model/row.ts";
import type { KeyValues, Values } from "../dialect.ts";
import type { TargetTable } from "../facts.ts";
import { detachedValues, sendsKey } from "../keys.ts";
import type { Result } from "../session.ts";
import { type KeyEnd, mayRemoveKey } from "./foreign-keys.ts";

/** A transaction in chunks that touches more values than this has the whole child table checked instead. */
const MOST_VALUES_KEPT = 50_000;

export interface Touch {
  readonly values: Values;
  /** The change to blame. */
  readonly row: Row;
  /** It is from an earlier chunk, and holds only what the check and its message need. */
  readonly isReduced?: true;
}

export interface Lookup {
  readonly end: KeyEnd;
  readonly touches: readonly Touch[];
  readonly values: KeyValues;
}

const writesAnyColumn = ({ op, table, values }: Row) =>
  op !== "delete" && (table as TargetTable).columns.some(({ fixed }, at) => !fixed && values[at] !== undefined);

const NO_CELLS = { cells: [], oldLayout: undefined, oldCells: undefined, tx: undefined, time: undefined, record: "" };

/** Its row keeps only its place in the file and its key, which a halt reads from `old`. */
function reduced({ values, row }: Touch, columns: readonly number[]): Touch {
  const { op, table, fields, file } = row;
  const { kind, layout, line, end } = row.change;
  const change = { kind, op, layout, line, end, ...NO_CELLS };
  const old = detachedValues(row.old ?? row.values, table.key);
  return {
    values: detachedValues(values, columns),
    row: { op, table, values: [], old, change, fields, file },
    isReduced: true,
  };
}

export class Touched {
  /** Parents whose changes leave out the old value, which has to be read before they are written. */
  readonly unread: Touch[] = [];
  /** The values of the parent rows that the changes write, and so lock. */
  readonly written = new Set<string>();
  readonly #byValue = new Map<string, Touch>();
  /** Children whose changes leave out part of the value, which the check reads from the table. */
  #byKey: Touch[] = [];
  /** Set once the values cannot all be listed. */
  #unlisted: Row | undefined;
  /** The parents' values that an action would have followed since `takeRemoved`, or "unknown". */
  #removed: Touch[] | "unknown" = [];

  constructor(readonly end: KeyEnd) {}

  add(row: Row): void {
    if (this.end.side === "child") this.#addChild(row);
    else this.#addParent(row);
  }

  /** Works out which values the `unread` changes remove, from the rows that were `found` before the writes. `found` is undefined if that could not be read. */
  learn(found: Result["rows"] | undefined): void {
    const { table, columns } = this.end;
    const keyOf = (values: Values) => JSON.stringify(table.key.map((at) => values[at]));
    const held = new Map<string, Values>();
    for (const [place, ...cells] of found ?? []) {
      const { values } = this.unread[Number(place) - 1] as Touch;
      held.set(
        keyOf(values),
        table.columns.map((_, at) => cells[columns.indexOf(at)]),
      );
    }
    for (const { values: key, row } of this.unread.splice(0)) {
      const old = held.get(keyOf(key));
      held.delete(keyOf(key));
      if (!found || (old && mayRemoveKey({ ...row, old }, columns)))
        this.#remove(old && this.#sends(old) ? old : undefined, row);
      if (row.op === "delete") continue;
      const next = row.values.map((value, at) => (value === undefined ? (key[at] ?? old?.[at]) : value));
      held.set(keyOf(next), next);
    }
  }

  get hasRemoved(): boolean {
    return this.#removed === "unknown" || this.#removed.length > 0;
  }

  /** The removed values to look for in a child table that the stream does not write, and that so relies on the key's action. */
  takeRemoved(): Lookup[] {
    const removed = this.#removed;
    this.#removed = [];
    return removed === "unknown" ? this.#wholeTable() : this.#lookup(removed, "values");
  }

  /** Where to look for orphans, given the values that are known to have a parent. */
  lookups(withParent?: ReadonlySet<string>): Lookup[] {
    const doubtful: Touch[] = [];
    for (const [value, touch] of this.#byValue) if (!withParent?.has(value)) doubtful.push(touch);
    return [...this.#lookup(doubtful, "values"), ...this.#lookup(this.#byKey, "key"), ...this.#wholeTable()];
  }

  /** Bounds what is kept for a transaction's later chunks. */
  endChunk(): void {
    this.written.clear();
    if (this.#byValue.size + this.#byKey.length > MOST_VALUES_KEPT) {
      this.#unlisted ??= (this.#byKey[0] ?? this.#byValue.values().next().value)?.row;
      this.#byValue.clear();
      this.#byKey = [];
    }
    const { table, columns } = this.end;
    this.#byKey = this.#byKey.map((touch) => (touch.isReduced ? touch : reduced(touch, table.key)));
    for (const [value, touch] of this.#byValue) {
      if (touch.isReduced) continue;
      const kept = reduced(touch, columns);
      // A Map keeps the first string that it was given for a key, which is a slice of the file.
      this.#byValue.delete(value);
      this.#byValue.set(this.#valueOf(kept.values), kept);
    }
  }

  #addParent(row: Row): void {
    const { old, values } = row;
    const removes = mayRemoveKey(row, this.end.columns);
    if (this.#sends(values) && writesAnyColumn(row)) this.written.add(this.#valueOf(values));
    if (old && this.#sends(old)) {
      if (removes) this.#remove(old, row);
    } else if (!sendsKey(this.end.table, old ?? values)) {
      if (removes && old) this.#remove(undefined, row);
    } else if (removes || old) this.unread.push({ values: old ?? values, row });
  }

  /** `old` is undefined if the value cannot be known. */
  #remove(old: Values | undefined, row: Row): void {
    const acts = this.end.key.actsOn[row.op === "delete" ? "delete" : "update"];
    if (!old) {
      this.#unlisted = row;
      if (acts) this.#removed = "unknown";
    } else if (this.#keep(old, row) && acts && this.#removed !== "unknown") this.#removed.push({ values: old, row });
  }

  #addChild(row: Row): void {
    const { op, old, values, ifMissing } = row;
    if (op === "delete") return;
    const { table, columns } = this.end;
    if (columns.every((at) => values[at] === undefined && table.columns[at]?.omitted === "null")) return;
    const known = old ? values.map((value, at) => (value === undefined ? old[at] : value)) : values;
    // The values of a change that may be skipped are never tried against their types, and might fail the check itself.
    if (this.#sends(known) && ifMissing !== "skip") this.#keep(known, row);
    else if (sendsKey(table, known)) this.#byKey.push({ values: known, row });
    else this.#unlisted = row;
  }

  #sends(values: Values): boolean {
    for (const at of this.end.columns) if (values[at] === undefined) return false;
    return true;
  }

  /** False for a value with a NULL, which refers to nothing. */
  #keep(values: Values, row: Row): boolean {
    for (const at of this.end.columns) if (values[at] === null) return false;
    this.#byValue.set(this.#valueOf(values), { values, row });
    return true;
  }

  #valueOf(values: Values): string {
    const { columns } = this.end;
    return columns.length === 1
      ? (values[columns[0] as number] as string)
      : JSON.stringify(columns.map((at) => values[at]));
  }

  #wholeTable(): Lookup[] {
    return this.#lookup(this.#unlisted ? [{ values: [], row: this.#unlisted }] : [], "table");
  }

  #lookup(touches: readonly Touch[], by: KeyValues["by"]): Lookup[] {
    const { end } = this;
    const values = { table: end.table, columns: end.columns, rows: touches.map((touch) => touch.values), by };
    return touches.length === 0 ? [] : [{ end, touches, values }];
  }
}
