/** The target's tables as the changes planned so far would leave them, and the way to them through the stream's mapping. */
import type { StreamSettings } from "../../config/stream.ts";
import { entryKey, findSchema, findTable, tableSettings, targetsOf } from "../../mapping/names.ts";
import { sourceMarks } from "../../mapping/settings.ts";
import { qualifiedName, type TableName } from "../../model/change.ts";
import { unlessHalt } from "../../model/errors.ts";
import type { Catalog, Table } from "../../model/row.ts";
import { modeOf } from "../../modes/index.ts";
import { type DdlDialect, tableSql } from "../dialect.ts";
import type { Destination } from "./step.ts";

export interface FollowContext {
  readonly settings: StreamSettings;
  readonly catalog: Catalog;
  readonly dialect: DdlDialect;
  /** The source tables that the stream has had rows of. */
  readonly sources: readonly TableName[];
  /** Whether the source dropped a column, named as `schema.table.column` in the target, which was left in place. */
  isStale(column: string): boolean;
}

export class Shapes {
  tables: readonly Table[];
  readonly dialect: DdlDialect;

  constructor(readonly context: FollowContext) {
    this.tables = context.catalog.tables;
    this.dialect = context.dialect;
  }

  /** None if the stream skips the table, or may not reach it. */
  destinations(source: TableName): Destination[] {
    if (this.isForeign(source)) return [];
    return this.targetsOf(source).map(({ name: wanted, settings }) => {
      const table = findTable(wanted, { tables: this.tables, engine: this.context.catalog.engine });
      const name = { schema: wanted.schema, name: table?.name ?? this.dialect.normalize(wanted.name, "table") };
      const isShared = sourceMarks(settings).length > 0 || this.isShared(source, wanted);
      const isMirror = !modeOf(settings).keepsRemoved;
      return { name, table, settings, isShared, isMirror, isCopy: isMirror && !isShared };
    });
  }

  /** Whether the stream is known to write to it. */
  isCarried(table: Table): boolean {
    return this.context.sources.some((source) => this.destinations(source).some((each) => each.table === table));
  }

  replace(old: Table | undefined, now: Table | undefined): void {
    this.tables = [...this.tables.filter((table) => table !== old), ...(now ? [now] : [])];
  }

  anyRow(table: Table, condition?: string): string {
    return `SELECT 1 FROM ${tableSql(table, this.dialect)}${condition ? ` WHERE ${condition}` : ""} LIMIT 1`;
  }

  private targetsOf(source: TableName) {
    const { settings, catalog } = this.context;
    return unlessHalt(() => targetsOf(source, settings, catalog)) ?? [];
  }

  /** Producers pass on the DDL of schemas whose rows they leave out. That must not fall back to the default schema. */
  private isForeign(source: TableName): boolean {
    const { settings, catalog, sources } = this.context;
    const { schema } = source;
    if (schema === undefined || findSchema(schema, catalog) !== undefined) return false;
    if (tableSettings(source, settings, catalog.defaultSchema).target !== undefined) return false;
    const carried = sources.flatMap((each) => each.schema?.toLowerCase() ?? []);
    return carried.length > 0 && !carried.includes(schema.toLowerCase());
  }

  private isShared(source: TableName, target: TableName): boolean {
    const { settings, catalog, sources } = this.context;
    const same = (one: TableName, other: TableName) =>
      qualifiedName({ ...one, schema: one.schema ?? other.schema }).toLowerCase() ===
      qualifiedName({ ...other, schema: other.schema ?? one.schema }).toLowerCase();
    const entry = entryKey(source, settings, catalog.defaultSchema) ?? "";
    if (entry.includes("*") && settings.tables[entry]?.target?.includes("*") === false) return true;
    return sources.some(
      (other) => !same(other, source) && this.targetsOf(other).some(({ name }) => same(name, target)),
    );
  }
}
