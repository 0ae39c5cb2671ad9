/** The steps for a change to a whole table or a partition. */
import { isDeepStrictEqual } from "node:util";
import type { TargetTable } from "../../apply/facts.ts";
import { findColumn, targetColumn, targetColumnName } from "../../mapping/names.ts";
import { setColumns } from "../../mapping/settings.ts";
import { type Partition, qualifiedName } from "../../model/change.ts";
import type { Table } from "../../model/row.ts";
import { tableSql, widthsIn } from "../dialect.ts";
import { columnOf } from "./columns.ts";
import type { Shapes } from "./shapes.ts";
import { type DdlOf, type DdlStep, type Destination, RELOAD, refused } from "./step.ts";

const ownSettings = ({ settings }: Destination) => ({ ...settings, target: undefined, alsoTo: undefined });

export class TableSteps {
  private readonly sql: string;
  private readonly dialect;

  /** `at` is the place of `to` among its source table's destinations. */
  constructor(
    private readonly shapes: Shapes,
    private readonly to: Destination,
    private readonly at: number,
  ) {
    this.dialect = shapes.dialect;
    this.sql = tableSql(to.name, this.dialect);
  }

  create(ddl: DdlOf<"create-table">): DdlStep | undefined {
    const { dialect, shapes, to } = this;
    if (to.table) return undefined;
    const parent = ddl.partition && this.parentOf(ddl.partition);
    if (ddl.partition && parent?.table) return this.createPartition(ddl, parent.table, ddl.partition);
    // Only a draft from the rows knows the columns that a mode or an expression adds.
    if (!to.isCopy || setColumns(to.settings).length > 0) return undefined;
    if (ddl.like) {
      const model = shapes.destinations(ddl.like)[this.at]?.table;
      if (model) shapes.replace(undefined, { ...model, ...to.name });
      return model && { statements: [dialect.copyTable(model, to.name)] };
    }
    const columns = ddl.columns.flatMap((spec) => {
      const name = targetColumnName(spec.name, to.settings);
      return name === null ? [] : columnOf(spec, dialect.normalize(name, "column"));
    });
    const indexesOf = (names: readonly string[]) => {
      const found = names.map((name) => findColumn(targetColumnName(name, to.settings) ?? name, { columns }));
      return found.includes(-1) ? [] : found;
    };
    const list = (indexes: number[]) => `(${indexes.map((at) => dialect.quote(columns[at]?.name ?? "")).join(", ")})`;
    const key = indexesOf(to.settings.key ?? ddl.key);
    const lines = columns.map((column) => {
      const type = dialect.type(column.type, widthsIn({ key, columns }, column));
      return dialect.column({ name: dialect.quote(column.name), type, nullable: column.nullable });
    });
    if (key.length > 0) lines.push(`PRIMARY KEY ${list(key)}`);
    const by = indexesOf((dialect.partitions && ddl.partitionBy?.columns) || []);
    const options =
      by.length > 0 ? ` PARTITION BY ${ddl.partitionBy?.method.toUpperCase()} ${list(by)}` : dialect.tableOptions;
    shapes.replace(undefined, { ...to.name, columns, key, ...{ partitioned: by.length > 0 } });
    return { statements: [`CREATE TABLE ${this.sql} (${lines.join(", ")})${options}`] };
  }

  drop({ partition }: DdlOf<"drop-table">): DdlStep | undefined {
    const { dialect, shapes, to } = this;
    const { table } = to;
    if (partition && this.liesInParent(partition)) return this.deletePartitionRows(partition);
    if (!table || !to.isCopy) return this.refuseShared();
    // CASCADE would take views with it, and the constraints of tables that are not the stream's.
    const { id } = table as TargetTable;
    const references = (shapes.tables as readonly (Table & Partial<TargetTable>)[]).flatMap((child) =>
      (child.references ?? [])
        .filter(
          (key) => key.parentTable === id && key.declaredOn === child.id && child !== table && shapes.isCarried(child),
        )
        .map((key) => `ALTER TABLE ${tableSql(child, dialect)} DROP CONSTRAINT ${dialect.quote(key.name)}`),
    );
    shapes.replace(table, undefined);
    return { statements: [...references, `DROP TABLE ${this.sql}`], matters: true, affects: shapes.anyRow(table) };
  }

  empty(): DdlStep | undefined {
    const { table, isCopy } = this.to;
    if (!table || !isCopy) return undefined;
    return { statements: [`DELETE FROM ${this.sql}`], matters: true, affects: this.shapes.anyRow(table) };
  }

  rename(ddl: DdlOf<"rename-table">): DdlStep | undefined {
    const { dialect, shapes, to } = this;
    const { table } = to;
    const next = shapes.destinations(ddl.to)[this.at];
    if (!table || next?.table === table) return undefined;
    const name = qualifiedName(table);
    if (!next) {
      return refused(
        "the stream skips the new name",
        `Drop or rename ${name}, or alter it to match the table that takes its place`,
        shapes.anyRow(table),
      );
    }
    if (to.isShared || next.table) {
      const why = next.table
        ? `the target has both ${name} and ${qualifiedName(next.table)}`
        : `other tables share ${name}`;
      return refused(why, `Drop the table that is stale, or give "${qualifiedName(ddl.to)}" the "target" ${name}`);
    }
    if (!isDeepStrictEqual(ownSettings(to), ownSettings(next))) {
      return refused(
        'the two names have different settings under "tables"',
        `Give "${qualifiedName(ddl.to)}" the same settings`,
      );
    }
    shapes.replace(table, { ...table, ...next.name });
    return { statements: dialect.renameTable(table, next.name), matters: true };
  }

  attach({ partition }: DdlOf<"attach-partition">): DdlStep | undefined {
    const { partitions } = this.dialect;
    const [{ table }, parent] = [this.to, this.parentOf(partition)?.table];
    if (!parent || table === parent || (table && partitions?.isPartition(table))) return undefined;
    if (!table || !partitions?.isPartitioned(parent)) {
      const repair = `Copy its rows into ${qualifiedName(parent)}, and give it that "target" under "tables"`;
      return refused("the target does not have those partitions", repair);
    }
    const attach = `ALTER TABLE ${tableSql(parent, this.dialect)} ATTACH PARTITION ${this.sql} ${partitions.bound(partition.bound)}`;
    return { statements: [attach], matters: true };
  }

  detach({ partition }: DdlOf<"detach-partition">): DdlStep | undefined {
    const [{ table, isCopy }, parent] = [this.to, this.parentOf(partition)?.table];
    if (this.liesInParent(partition)) return this.deletePartitionRows(partition);
    if (!table || !parent || !isCopy || !this.dialect.partitions?.isPartition(table)) return undefined;
    return {
      statements: [`ALTER TABLE ${tableSql(parent, this.dialect)} DETACH PARTITION ${this.sql}`],
      matters: true,
    };
  }

  unknown({ addsRows }: DdlOf<"unknown">): DdlStep | undefined {
    const { table } = this.to;
    if (addsRows) return table && refused("the log does not hold its rows", `Skip this record, and then ${RELOAD}`);
    const repair = `Make the same change to ${qualifiedName(this.to.name)}, or ${RELOAD}`;
    return table && refused("Tidegate cannot tell what that did to its rows", repair, this.shapes.anyRow(table));
  }

  private createPartition(ddl: DdlOf<"create-table">, parent: Table, { bound }: Partition): DdlStep | undefined {
    const { dialect, shapes, to } = this;
    // Its rows would otherwise get a stray table. Without that setting they halt, unless they come under the parent's name.
    const matters = shapes.context.settings.onUnknownTable === "create";
    if (!dialect.partitions?.isPartitioned(parent)) {
      const repair = `Under "tables", give its partitions the "target" ${qualifiedName(parent)}`;
      return matters ? refused(`${qualifiedName(parent)} has no partitions in the target`, repair) : undefined;
    }
    const by = ddl.partitionBy?.columns.flatMap((name) => targetColumn(name, { ...to, table: parent }) ?? []) ?? [];
    const options =
      by.length > 0
        ? ` PARTITION BY ${ddl.partitionBy?.method.toUpperCase()} (${by.map(({ name }) => dialect.quote(name))})`
        : "";
    shapes.replace(undefined, { ...parent, ...to.name, ...{ id: this.sql, partitioned: by.length > 0 } });
    const create = `CREATE TABLE ${this.sql} PARTITION OF ${tableSql(parent, dialect)} ${dialect.partitions.bound(bound)}${options}`;
    return { statements: [create], matters };
  }

  private parentOf({ parent }: Partition): Destination | undefined {
    return this.shapes.destinations(parent)[this.at];
  }

  /** Whether the target keeps the partition's rows in its parent, and not in a table of the partition's own. */
  private liesInParent(partition: Partition): boolean {
    const parent = this.parentOf(partition)?.table;
    return parent !== undefined && (this.to.table ?? parent) === parent;
  }

  private deletePartitionRows(partition: Partition): DdlStep | undefined {
    const { dialect, shapes } = this;
    const parent = this.parentOf(partition);
    if (!parent?.table || !this.to.isMirror) return undefined;
    const { bound, columns } = partition;
    const [first = "", ...more] = columns;
    const column = more.length === 0 ? targetColumn(first, parent) : undefined;
    if (!column || bound.method === "hash" || bound.method === "default") {
      const repair = `Delete its rows from ${qualifiedName(parent.table)}`;
      return refused("its bounds do not single out its rows", repair, shapes.anyRow(parent.table));
    }
    const name = dialect.quote(column.name);
    const test = (operator: string, value: string | null | undefined) =>
      typeof value === "string"
        ? `${name} ${operator} ${dialect.literal(value, column.type)}`
        : `${name} IS ${operator === "=" ? "" : "NOT "}NULL`;
    const condition =
      bound.method === "list"
        ? bound.values.map((value) => test("=", value)).join(" OR ")
        : `${test(">=", bound.from[0])} AND ${test("<", bound.to[0])}`;
    const statements = [`DELETE FROM ${tableSql(parent.table, dialect)} WHERE ${condition}`];
    return { statements, matters: true, affects: shapes.anyRow(parent.table, condition) };
  }

  private refuseShared(): DdlStep | undefined {
    const { table, isMirror } = this.to;
    if (!table || !isMirror) return undefined;
    const name = qualifiedName(table);
    return refused(`other tables share ${name}`, `Delete this one's rows from ${name}`, this.shapes.anyRow(table));
  }
}
