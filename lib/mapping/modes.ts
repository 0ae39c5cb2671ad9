/** Binds a table's `mode` and `newerWins` to its columns, and gives each row what `apply/modes` will need of it. */
import type { TableSettings } from "../config/mapping.ts";
import { commitTime } from "../expression/built-ins.ts";
import { type Change, qualifiedName } from "../model/change.ts";
import { Halt, type HaltCode, unlessHalt } from "../model/errors.ts";
import type { Row, Table, TableMode, TransactionId, Value } from "../model/row.ts";
import { plainUtcTime } from "../values/parse-dates.ts";
import { type Binding, Slot } from "./binding.ts";
import { mappingHalt } from "./halts.ts";
import { findColumn, targetColumnName } from "./names.ts";
import { missingKey } from "./old-row.ts";
import { modeColumns } from "./settings.ts";

const EPOCH = "1970-01-01 00:00:00";
const LONGEST_TIME = `${EPOCH}.000000`.length;

/** With no zone, and no more digits than it needs. Most files write it so already, which saves parsing it twice. */
function utcTimeOf(change: Change): string | undefined {
  const { time = "" } = change;
  const plain = time[10] === " " ? plainUtcTime(time) : undefined;
  const isAsStored = plain && plain.length <= LONGEST_TIME && (plain === time || time.endsWith("+00"));
  return isAsStored ? plain : commitTime(change)?.toString().replace(/000$/, "");
}

/** What some producers put in a delete's columns that may not be NULL. */
const FILLER = /^(?:|0(?:\.0*)?|1970-01-01(?:[ T]00:00:00[.0]*(?:Z|\+00(?::00)?)?)?)$/;

const TIME_SETTINGS =
  "include-timestamp in wal2json, TimestampColumnName in DMS, add.fields=source.ts_ms in flattened Debezium, " +
  '__$commit_time in SQL Server, format.timeColumn in a table of changes, "time" in Tidegate\'s JSON';

/** The key of the source's rows in a table that holds several versions of each. Empty if the table's own does not say. */
export function keyOfVersions(table: Table, settings: TableSettings): readonly number[] {
  const { validFrom = "", sequence = "" } = modeColumns(settings);
  const added = [validFrom, sequence].map((name) => findColumn(name, table));
  return table.key.some((at) => at === added[0]) ? table.key.filter((at) => !added.includes(at)) : [];
}

/** `table` has its own key, and `key` is that of the source's rows. */
export function refuseSingleVersion(table: Table, key: readonly number[], settings: TableSettings): void {
  if (table.key.length === 0 || !table.key.every((at) => key.includes(at))) return;
  const cause = `the key of ${qualifiedName(table)} allows only one version of a row, and its mode is "history"`;
  throw mappingHalt(table, cause, `Add "${modeColumns(settings).validFrom}" to its primary key.`);
}

function addedColumn(
  { table, settings, slots }: Binding,
  name: string,
  kinds: readonly string[],
  type: string,
): number {
  const at = findColumn(name, table);
  const subject = `column "${name}" of ${qualifiedName(table)}, which mode "${settings.mode}" writes,`;
  const refuse = (code: HaltCode, problem: string, remedy: string) =>
    new Halt({
      code,
      cause: `${subject} ${problem}`,
      remedy: `${remedy}, or name another in the table's "modeColumns".`,
      table: qualifiedName(table),
      column: name,
    });
  if (at < 0) throw refuse("unknown-column", "is not there", "Add it (`tidegate schema` prints the SQL)");
  if (slots.some(({ to }) => to === at)) throw refuse("mapping", "is also in the source", 'Rename that in "columns"');
  if (kinds.includes(table.columns[at]?.type.kind ?? "")) return at;
  throw refuse("mapping", `is not a ${type}`, "Change its type");
}

function newerWinsColumn({ table, settings }: Binding): number | undefined {
  const name = settings.newerWins;
  if (!name) return undefined;
  const found = [name, targetColumnName(name, settings) ?? name].map((each) => findColumn(each, table));
  const at = found.find((each) => each >= 0);
  if (at !== undefined) return at;
  const cause = `the "newerWins" column "${name}" is not in ${qualifiedName(table)}`;
  throw mappingHalt(table, cause, 'Correct the table\'s "newerWins", or set it to null.', name);
}

type KeyedMode = Exclude<TableMode, { kind: "append" }>;

function modeOf(binding: Binding): KeyedMode {
  const { deleted, validFrom, validTo } = modeColumns(binding.settings);
  const newerWins = newerWinsColumn(binding);
  if (deleted) {
    const at = addedColumn(binding, deleted, ["boolean", "integer", "bits"], "boolean");
    const [yes = "", no = ""] = [true, false].map((flag) => binding.table.columns[at]?.encode(flag));
    return { kind: "soft-delete", newerWins, deleted: at, yes, no };
  }
  if (!validFrom || !validTo) return { kind: "mirror", newerWins };
  const time = (name: string) => addedColumn(binding, name, ["timestamp", "timestamptz"], "timestamp");
  return { kind: "history", newerWins, validFrom: time(validFrom), validTo: time(validTo) };
}

export class ModeBinding {
  private readonly mode: KeyedMode;
  private readonly timeSlot: Slot | undefined;
  private lastTime: { readonly given: string | undefined; readonly value: Value } | undefined;

  constructor(private readonly binding: Binding) {
    const { table, context, settings } = binding;
    const mode = modeOf(binding);
    this.mode = mode;
    if (mode.kind === "history")
      this.timeSlot = new Slot({ name: "" }, 0, table.columns[mode.validFrom], mode.validFrom, context);
    if (table.key.length > 0) return;
    const setting = mode.kind === "mirror" ? "newerWins" : `mode "${settings.mode}"`;
    const cause = `${setting} needs the key of the source's rows, and none is known for ${qualifiedName(table)}`;
    throw new Halt({ code: "no-key", cause, remedy: 'Declare its "key" under "tables".', table: qualifiedName(table) });
  }

  /** Undefined where rows go to the table as they are. */
  static of(binding: Binding): ModeBinding | undefined {
    const { mode = "mirror", newerWins } = binding.settings;
    return binding.madeUp || mode === "append" || (mode === "mirror" && !newerWins)
      ? undefined
      : new ModeBinding(binding);
  }

  mark(row: Row, inLoad: boolean, transaction: TransactionId): Row {
    const { mode, binding } = this;
    const { op, table, ifMissing, change, fields, file } = row;
    const removes = op === "delete" || op === "truncate";
    const values = removes ? this.stamps(change) : (row.values as Value[]);
    if (mode.kind === "soft-delete") values[mode.deleted] = removes ? mode.yes : mode.no;
    if (mode.kind === "history") {
      values[mode.validFrom] = this.timeOf(change, inLoad);
      values[mode.validTo] = null;
    }
    if (!removes && mode.kind !== "mirror") {
      for (const at of table.key) if (typeof values[at] !== "string") throw missingKey(binding, change, at);
    }
    const old = op === "delete" ? this.withVersion(row) : row.old;
    return { op, table, values, old, ifMissing, change, fields, file, mode, transaction };
  }

  /** A soft delete keeps the row's values, but for the `set` columns that describe the change itself. */
  private stamps({ cells }: Change): Value[] {
    const { binding } = this;
    const values: Value[] = binding.table.columns.map(() => undefined);
    if (this.mode.kind !== "soft-delete") return values;
    for (const slot of binding.written) {
      if (slot.source.computed?.reads.length === 0 && !binding.key.includes(slot))
        values[slot.to] = binding.value(slot, cells);
    }
    return values;
  }

  /** The key of a delete, and its value for `newerWins` if it has one. */
  private withVersion({ old, change }: Row): Row["old"] {
    const slot = this.binding.written.find(({ to }) => to === this.mode.newerWins);
    if (!slot || this.binding.key.includes(slot)) return old;
    const value = unlessHalt(() => this.binding.value(slot, change.cells));
    return FILLER.test(value ?? "") ? old : old?.with(slot.to, value);
  }

  private timeOf(change: Change, inLoad: boolean): Value {
    if (change.time !== undefined && change.time === this.lastTime?.given) return this.lastTime.value;
    const { table } = this.binding;
    const time = utcTimeOf(change) ?? (inLoad || change.op === "upsert" ? EPOCH : undefined);
    if (time === undefined) {
      const cause = `the ${change.op} has no commit time, which the history in ${qualifiedName(table)} needs`;
      throw mappingHalt(table, cause, `Have the producer write it: ${TIME_SETTINGS}.`);
    }
    const value = this.binding.value(this.timeSlot as Slot, [time]);
    this.lastTime = { given: change.time, value };
    return value;
  }
}
