/** The steps for a change to a table's columns or key. */
import { targetColumn, targetColumnName } from "../../mapping/names.ts";
import { type ColumnSpec, qualifiedName } from "../../model/change.ts";
import type { Column, Table } from "../../model/row.ts";
import { tableSql, widthsIn } from "../dialect.ts";
import { keepsValues, takesAll } from "../types/growth.ts";
import type { Shapes } from "./shapes.ts";
import { type DdlOf, type DdlStep, type Destination, RELOAD, refused } from "./step.ts";

export const columnOf = ({ type, nullable = true }: ColumnSpec, name: string): Column => ({
  name,
  type,
  nullable,
  generated: false,
  encode: String,
});

export class ColumnSteps {
  private readonly sql: string;
  private readonly dialect;

  constructor(
    private readonly shapes: Shapes,
    private readonly to: Destination,
    private readonly table: Table,
  ) {
    this.dialect = shapes.dialect;
    this.sql = tableSql(table, this.dialect);
  }

  add({ column: spec, fill }: DdlOf<"add-column">): DdlStep | undefined {
    const { dialect, shapes, table, to } = this;
    const wanted = targetColumnName(spec.name, to.settings);
    const existing = targetColumn(spec.name, to);
    if (wanted === null || (existing && !shapes.context.isStale(this.idOf(existing)))) return undefined;
    const name = existing?.name ?? dialect.normalize(wanted, "column");
    const isKnown = fill !== undefined && !fill?.includes("\0");
    const value = isKnown && fill !== null ? dialect.literal(fill, spec.type) : undefined;
    const nullable = spec.nullable !== false || !to.isCopy || value === undefined;
    const type = dialect.type(spec.type, { keyWidth: 0, tableWidth: table.columns.length + 1 });
    const definition = { name: dialect.quote(name), type, nullable };
    this.setColumns([...table.columns.filter((each) => each !== existing), columnOf({ ...spec, nullable }, name)]);
    const statements = [
      ...(existing ? [this.dropSql(existing)] : []),
      ...dialect.addColumn(this.sql, definition, value),
    ];
    // A column that the target had from before is as good as new if it holds just what a new one would.
    const differs = value
      ? `${definition.name} IS NULL OR ${definition.name} <> ${value}`
      : `${definition.name} IS NOT NULL`;
    const affects = shapes.anyRow(
      table,
      existing && isKnown && (!value || takesAll(existing.type, spec.type)) ? differs : undefined,
    );
    const isIgnored = !existing && shapes.context.settings.onUnknownColumn === "ignore";
    const matters = !isIgnored && (fill !== null || existing !== undefined);
    if (isKnown) return { statements, matters, affects };
    const why = "the record does not say what each old row got in it";
    return { ...refused(why, `Add the column, and then ${RELOAD}`, affects), statements, matters };
  }

  drop({ name }: DdlOf<"drop-column">): DdlStep | undefined {
    const column = targetColumn(name, this.to);
    if (!column) return undefined;
    if (!this.to.isCopy) {
      const stays = column.nullable || this.isInKey(column);
      return stays ? undefined : { statements: this.dialect.changeColumn(this.table, column, { nullable: true }) };
    }
    this.setColumns(this.table.columns.filter((each) => each !== column));
    return { statements: [this.dropSql(column)], drops: this.idOf(column) };
  }

  rename({ name, to: newName }: DdlOf<"rename-column">): DdlStep | undefined {
    const { quote, normalize } = this.dialect;
    const [old, wanted] = [name, newName].map((each) => targetColumnName(each, this.to.settings));
    if (old === null && wanted !== null) {
      return refused(
        "the stream leaves out the old name and would write the new one",
        `Set "${newName}": null in the table's "columns"`,
      );
    }
    const [column, taken] = [targetColumn(name, this.to), targetColumn(newName, this.to)];
    if (!column || column === taken || !wanted) return undefined;
    const renamed = { ...column, name: taken?.name ?? normalize(wanted, "column") };
    const rename = `ALTER TABLE ${this.sql} RENAME COLUMN ${quote(column.name)} TO ${quote(renamed.name)}`;
    if (taken && !this.shapes.context.isStale(this.idOf(taken))) {
      return refused(
        `${qualifiedName(this.table)} has both columns`,
        `Move the values into "${taken.name}", and drop "${column.name}"`,
      );
    }
    this.setColumns(this.table.columns.flatMap((each) => (each === taken ? [] : each === column ? renamed : each)));
    return { statements: [...(taken ? [this.dropSql(taken)] : []), rename], matters: true };
  }

  change({ column: spec, was, rewrites }: DdlOf<"change-column">): DdlStep | undefined {
    const { dialect, table, to } = this;
    const column = targetColumn(spec.name, to);
    if (!column || column.generated) return undefined;
    const widths = widthsIn(table, column);
    const [present, before, after] = [column.type, was, spec.type].map((type) => type && dialect.type(type, widths));
    const labels = dialect.labelsOf(column);
    const staysEnum = labels && spec.labels;
    const mirrors = to.isCopy && present === before;
    const type =
      !staysEnum && (labels || present !== after) && (mirrors || !takesAll(column.type, spec.type)) ? after : undefined;
    const nullable =
      this.isInKey(column) || spec.nullable === undefined || (!spec.nullable && !to.isCopy)
        ? column.nullable
        : spec.nullable;
    const changed = { ...column, nullable, ...(type && { type: spec.type }) };
    const statements = [
      ...(type || nullable !== column.nullable ? dialect.changeColumn(table, column, { type, nullable }) : []),
      ...(staysEnum && spec.labels.some((each) => !labels.includes(each))
        ? dialect.addLabels(table, changed, spec.labels)
        : []),
    ];
    // A target that has the new type in place of the old has been put right by hand.
    const isRepaired = before !== undefined && before !== after && present === after;
    if (isRepaired || (!rewrites && keepsValues(was, spec.type, column.type))) {
      this.setColumns(table.columns.map((each) => (each === column ? changed : each)));
      return { statements };
    }
    const affects = this.shapes.anyRow(table, `${dialect.quote(column.name)} IS NOT NULL`);
    const repair = `Change the column in the same way, or give it the new type and ${RELOAD}`;
    return { ...refused("that may have rewritten its values", repair, affects), statements };
  }

  changeKey({ key, replaces }: DdlOf<"change-key">): DdlStep | undefined {
    const { dialect, table, to } = this;
    const columns = key.flatMap((name) => targetColumn(name, to) ?? []);
    const indexes = columns.map((column) => table.columns.indexOf(column));
    const hasAll = indexes.every((index) => table.key.includes(index));
    const drop = dialect.dropKey(table);
    const agrees = key.length === 0 ? !drop : hasAll && indexes.length === table.key.length;
    // A key that the target has where the source had none is the target's own.
    if (agrees || !to.isCopy || to.settings.key || columns.length < key.length || (drop && !replaces)) return undefined;
    const widths = { keyWidth: key.length, tableWidth: table.columns.length };
    const shortened = columns
      .filter((column) => !dialect.canBeKey(column))
      .flatMap((column) =>
        dialect.changeColumn(table, column, { type: dialect.type(column.type, widths), nullable: false }),
      );
    const add = key.length > 0 && `ADD PRIMARY KEY (${columns.map(({ name }) => dialect.quote(name)).join(", ")})`;
    this.shapes.replace(table, {
      ...table,
      key: indexes,
      ...(key.length === 0 && { primaryKey: undefined, stamp: undefined }),
    });
    const statements = [...shortened, `ALTER TABLE ${this.sql} ${[drop, add].filter(Boolean).join(", ")}`];
    // Rows that only the new key tells apart would overwrite each other.
    return { statements, matters: drop !== undefined && (key.length === 0 || !hasAll) };
  }

  private dropSql({ name }: Column): string {
    return `ALTER TABLE ${this.sql} DROP COLUMN ${this.dialect.quote(name)}`;
  }

  private idOf(column: Column): string {
    return `${qualifiedName(this.table)}.${column.name}`;
  }

  private isInKey(column: Column): boolean {
    return this.table.key.includes(this.table.columns.indexOf(column));
  }

  private setColumns(columns: readonly Column[]): void {
    const key =
      columns.length < this.table.columns.length
        ? this.table.key.map((at) => columns.indexOf(this.table.columns[at] as Column))
        : this.table.key;
    this.shapes.replace(this.table, { ...this.table, columns, key: key.includes(-1) ? [] : key });
  }
}
