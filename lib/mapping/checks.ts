/** Compares the columns that files give with those that the target and the configuration name. */
import type { StreamSettings } from "../config/stream.ts";
import { unknownName } from "../expression/columns.ts";
import { type Cell, qualifiedName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import type { Catalog } from "../model/row.ts";
import type { Binding } from "./binding.ts";
import type { Filter } from "./filter.ts";
import { mappingHalt } from "./halts.ts";
import { entryKeys, findColumn, fullName, targetColumn, targetColumnName } from "./names.ts";
import { lettersOf, sameName, settingsOfEntry, type TargetSettings } from "./settings.ts";
import { allDeclaredColumns } from "./source-columns.ts";

export type Warn = (code: string, message: string) => void;

/** All names are kept in lower case. */
export class ColumnChecks {
  /** The columns that the target, the configuration or a file has named. */
  private readonly inAnyTable = new Set<string>();
  /** The source columns that files have named, by source table and by entry of `tables`. */
  private readonly seen = new Map<string | TargetSettings, Set<string>>();
  /** The entries of `tables` under which a row was written. */
  private readonly used = new Set<TargetSettings>();

  constructor(
    private readonly settings: StreamSettings,
    private readonly catalog: Catalog | undefined,
    private readonly warn: Warn,
  ) {
    const ofTarget = catalog?.tables.flatMap((table) => table.columns.map(({ name }) => name)) ?? [];
    const entries = [...Object.values(settings.tables), settings.tableDefaults ?? {}];
    const configured = entries.flatMap((entry) => [...Object.keys(entry.columns ?? {}), ...allDeclaredColumns(entry)]);
    for (const name of [...ofTarget, ...configured]) this.inAnyTable.add(name.toLowerCase());
  }

  inStream(name: string): boolean {
    return this.inAnyTable.has(name.toLowerCase());
  }

  /** `pathColumns` are the keys of the file's `key=value` folders. */
  learn({ layout, settings, slots }: Binding, pathColumns: readonly string[]): void {
    const names = slots.map(({ source }) => source.name.toLowerCase());
    for (const name of names) this.inAnyTable.add(name);
    this.see(fullName(layout.table), names);
    if (settings.columns) this.see(settings, [...names, ...pathColumns]);
  }

  /** For a layout whose values are about to be written. `whole` says that its rows have all their columns. */
  checkWritten(binding: Binding, whole: boolean): void {
    const table = qualifiedName(binding.table);
    for (const column of binding.unknown) {
      const cause = `column "${column}" is not in ${table}`;
      if (this.settings.onUnknownColumn !== "ignore") {
        const remedy =
          'Add the column (`tidegate schema` prints the SQL), or set onUnknownColumn to "add" or "ignore". If the source renamed a column, rename it in the target.';
        throw new Halt({ code: "unknown-column", cause, remedy, table, column });
      }
      this.warn("unknown-column", `The ${cause}, so its values are left out.`);
    }
    const { settings, layout } = binding;
    this.warnOfUnmasked(binding);
    if (whole && !layout.omitsNulls) this.warnOfUnread(binding);
    if (!settings.columns) return;
    this.used.add(settings);
    // A partial row, or one of a wildcard's many tables, may rightly lack a column. A near miss is still a mistake.
    const isProof = whole && !layout.omitsNulls && !settings.entry?.includes("*");
    const isNearMiss = (name: string) => layout.columns.some((each) => lettersOf(each.name) === lettersOf(name));
    this.warnOfUnmatched(settings, (name) => isNearMiss(name) || (isProof && findColumn(name, binding.table) < 0));
  }

  /** Once every file has been read, a name that none of them had is a mistake. */
  endOfInput(): void {
    for (const entry of this.used) this.warnOfUnmatched(entry, () => true);
  }

  /** Returns a column of the filter that this source table is not known to have at all. */
  checkFilter(binding: Binding, filter: Filter): string | undefined {
    const { layout, settings, table } = binding;
    const absent = filter.names.filter((name) => {
      const target = targetColumnName(name, settings);
      return !binding.get(name) && target !== null && findColumn(target, table) < 0;
    });
    for (const name of absent) {
      if (this.catalog && !this.inStream(name)) throw unknownName(filter.what, name);
      this.warn("filter-column", `Column "${name}" is absent from rows that ${filter.what} tests, and reads as NULL.`);
    }
    if (!this.catalog || layout.omitsNulls) return undefined;
    return absent.find((name) => !this.isKnown(name, fullName(layout.table), settings));
  }

  /** A table's own entry replaces a wildcard's, with whatever that dropped or masked. */
  private warnOfUnmasked({ layout, written, table }: Binding): void {
    const [own, ...overruled] = entryKeys(layout.table, this.settings, this.catalog?.defaultSchema);
    for (const key of overruled) {
      const [hiding] = settingsOfEntry(key, this.settings);
      const shown = written.find(({ source }) => !source.computed && targetColumnName(source.name, hiding) === null);
      if (!shown || key === own) continue;
      this.warn(
        "unmasked-column",
        `"${key}" under "tables" hides column "${shown.source.name}", but the entry "${own}" replaces it, so the column is written to ${qualifiedName(table)}. Hide it in that entry too, or in "tableDefaults".`,
      );
    }
  }

  /** A misspelt name reads as a column that is never sent. */
  private warnOfUnread(binding: Binding): void {
    for (const { source, column } of binding.written) {
      const absent = source.computed?.reads.find((name) => binding.get(name)?.source.computed || !binding.get(name));
      if (absent === undefined) continue;
      const where = `The "set" of "${column?.name}" for ${fullName(binding.layout.table)}`;
      this.warn(
        "set-column",
        `${where} reads "${absent}", which a new row does not have, so nothing is written there.`,
      );
    }
  }

  private warnOfUnmatched(entry: TargetSettings, isMistake: (name: string) => boolean): void {
    // The names in `tableDefaults` are for whichever tables have them.
    for (const name of Object.keys(this.settings.tables[entry.entry ?? ""]?.columns ?? {})) {
      if (this.isKnown(name, entry, entry) || !isMistake(name)) continue;
      const where = `"${name}" in the "columns" of "${entry.entry}"`;
      this.warn("unmatched-column", `${where} matches no source column. Correct it, or nothing is renamed or dropped.`);
    }
  }

  private isKnown(name: string, under: string | TargetSettings, entry: TargetSettings): boolean {
    return (
      this.seen.get(under)?.has(name.toLowerCase()) || allDeclaredColumns(entry).some((each) => sameName(each, name))
    );
  }

  private see(under: string | TargetSettings, names: readonly string[]): void {
    const seen = this.seen.get(under) ?? new Set();
    this.seen.set(under, seen);
    for (const name of names) seen.add(name.toLowerCase());
  }
}

/** A key that the source does not fill, such as a serial column, lets no row overwrite another. */
const mayOverwrite = ({ settings, madeUp, key }: Binding): boolean =>
  !settings.key && !madeUp && key.length > 0 && !key.includes(undefined);

const declareKey = ({ key }: Binding): string =>
  `If its own is unique in the source too, declare that under "tables": "key": ${JSON.stringify(key.map((slot) => slot?.column?.name))}.`;

/** Rows that differ only in a key column which the target's key lacks would overwrite each other. */
export function refuseWiderKey(binding: Binding): void {
  const { layout, table, key } = binding;
  if (!mayOverwrite(binding)) return;
  const isMasked = (name: string) =>
    key.some((slot) => slot?.source.computed?.reads.some((read) => sameName(read, name)));
  const lacking = layout.key?.find((name) => !key.includes(binding.get(name)) && !isMasked(name));
  if (lacking === undefined) return;
  throw mappingHalt(
    binding.table,
    `the source's key for "${fullName(layout.table)}" has the column "${lacking}", which the key of ${qualifiedName(table)} lacks, so different rows could overwrite each other`,
    `Make the target's key (${layout.key?.join(", ")}). ${declareKey(binding)}`,
    lacking,
  );
}

/** The same, for a record that gives only the values of its key. */
export function refuseOtherKey(binding: Binding, cells: readonly Cell[], keyCells: readonly Cell[]): void {
  if (!mayOverwrite(binding)) return;
  const slots = binding.key.flatMap((slot) => slot?.source.computed?.reads.map((name) => binding.get(name)) ?? slot);
  const held = slots.map((slot) => slot && cells[slot.from]);
  const count = (all: readonly Cell[], cell: Cell) => all.filter((each) => each === cell).length;
  if (keyCells.every((cell) => cell === null || count(keyCells, cell) <= count(held, cell))) return;
  throw mappingHalt(
    binding.table,
    `this row's primary_key has a value that the key of ${qualifiedName(binding.table)} lacks, so different rows could overwrite each other`,
    `Give the target the source's key. ${declareKey(binding)}`,
  );
}

/** Spark and Hive move a partition's column out of the file and into its path, as in `region=eu/`. */
export function refusePathColumns(binding: Binding, pathColumns: readonly string[]): void {
  for (const name of pathColumns) {
    const column = targetColumn(name, binding);
    if (!column || !binding.fromSource(column) || binding.slots.some((slot) => slot.column === column)) continue;
    throw mappingHalt(
      binding.table,
      `column "${column.name}" of ${qualifiedName(binding.table)} is only in the file's path, from which no values are read`,
      `Have the producer write it in the file too. To go without it, set "${name}": null in the table's "columns".`,
      column.name,
    );
  }
}

export const filteredByAbsentColumn = (binding: Binding, filter: Filter, column: string): Halt =>
  mappingHalt(
    binding.table,
    `${filter.what} would leave this row out, but tests column "${column}", which the table does not have`,
    `Correct the "where", or give the table its own entry under "tables". If the source has that column, list it in "sourceColumns".`,
    column,
  );
