/** Turns the catalog's rows into the facts that folding needs. */
import type { Reference, TargetTable, Trigger, WriteOp } from "../../../apply/facts.ts";
import { groupBy } from "../../../model/collections.ts";
import { effectsOf, type NamedTable, type Routines } from "../../common/trigger-effects.ts";
import { namesIn, tableName } from "../quote.ts";
import { columnOf, type MysqlColumn } from "../types/column.ts";
import { type Definition, stampOf, type TriggerDefinition } from "./definition.ts";
import type { ColumnRow, ForeignKeyRow, IndexRow, ReferrerRow } from "./sql.ts";

export interface TableRows extends Definition {
  readonly id: string;
  readonly schema: string;
  readonly name: string;
  readonly engine: string | null;
  readonly columns: readonly ColumnRow[];
  readonly indexes: readonly IndexRow[];
  readonly foreignKeys: readonly ForeignKeyRow[];
  readonly referrers: readonly ReferrerRow[];
  readonly triggersSeen: boolean;
}

export interface MysqlTable extends TargetTable {
  readonly columns: readonly MysqlColumn[];
  readonly sql: string;
  readonly stamp: string;
  readonly checks: readonly string[];
  readonly definedTriggers: readonly TriggerDefinition[];
  /** The ids of the tables whose foreign keys refer to it, in any database. */
  readonly referrers: readonly string[];
  /** A table that cannot roll back: this one, or one that its triggers name. */
  readonly irreversible: { readonly name: string; readonly engine: string | null } | undefined;
}

export const columnAt = (table: MysqlTable, at: number) => table.columns[at] as MysqlColumn;

type ByName = ReadonlyMap<string, TableRows>;

/** A truncate is written as a DELETE. */
const FIRED_BY: Record<string, WriteOp[]> = { INSERT: ["insert"], UPDATE: ["update"], DELETE: ["delete", "truncate"] };

function triggersIn(own: TableRows, tables: readonly NamedTable[], routines: Routines): Trigger[] {
  const { triggers, triggersSeen } = own;
  // MySQL cannot turn triggers off. One that runs before the write may change the row, key and all.
  const trigger = (name: string, ops: WriteOp[], intercepts: boolean) =>
    ({ name, ops, under: "both", intercepts, deferrable: false }) as const;
  if (!triggersSeen) {
    return [
      trigger("triggers that only the TRIGGER right would show", ["insert", "update", "delete", "truncate"], false),
    ];
  }
  return triggers.map(({ name, event, timing, body }) => ({
    ...trigger(`trigger "${name}"`, FIRED_BY[event] ?? [], timing === "BEFORE"),
    ...effectsOf({ body }, own, tables, routines),
  }));
}

const CHECK = /^ {2}CONSTRAINT `((?:[^`]|``)+)` CHECK (\(.*\)),?$/gm;
const PARTITIONING = /^(?:\/\*!\d+ )?(?:SUB)?PARTITION BY .*/gm;

function referenceOf([name, rows]: [string, ForeignKeyRow[]], at: (names: string[]) => number[], all: ByName) {
  const [schema, table, , , parentSchema, parentName] = rows[0] as ForeignKeyRow;
  const parent = tableName(parentSchema, parentName);
  const { columns = [], referrers = [] } = all.get(parent) ?? {};
  const rules = referrers.find((row) => row[2] === name && row[3] === schema && row[4] === table)?.slice(5);
  const exactName = (column: string) => columns.find((row) => row[2].toLowerCase() === column.toLowerCase())?.[2];
  const [onUpdate = true, onDelete = true] = rules?.map((rule) => rule !== "RESTRICT" && rule !== "NO ACTION") ?? [];
  return {
    name,
    declaredOn: tableName(schema, table),
    parentTable: parent,
    checkable: true,
    columns: at(rows.map((row) => row[3])),
    parent,
    parentColumns: rows.map((row) => exactName(row[6]) ?? row[6]),
    cascades: onUpdate || onDelete,
    actsOn: { delete: onDelete, update: onUpdate },
  } satisfies Reference;
}

/** Follows triggers by the words in them, which may find too much but needs no parser. */
function irreversibleFrom(own: TableRows, all: ByName): TableRows | undefined {
  const reached = new Set([own]);
  for (const table of reached) {
    if (table.engine !== "InnoDB") return table;
    for (const { body } of table.triggers) {
      const words = new Set([...namesIn(body), ...body.split(/[^\p{L}\d_$]+/u)]);
      for (const other of all.values()) if (words.has(other.name)) reached.add(other);
    }
  }
  return undefined;
}

function tableOf(own: TableRows, all: ByName, triggers: readonly Trigger[]): MysqlTable {
  const { id, schema, name } = own;
  const columns = own.columns.map(columnOf);
  const places = new Map(columns.map((column, place) => [column.name.toLowerCase(), place]));
  const at = (names: readonly string[]) => names.flatMap((each) => places.get(each.toLowerCase()) ?? []);
  const readBy = (expressions: readonly string[]) => [...new Set(at(expressions.flatMap(namesIn)))];
  const indexes = [...groupBy(own.indexes, (row) => row[2])].map(([index, parts]) => ({
    name: index,
    unique: parts[0]?.[3] === "0",
    plain: parts.every(([, , , , column, prefix]) => column !== null && prefix === null),
    computed: parts.some((part) => part[4] === null),
    columns: at(parts.flatMap(([, , , , column, , expression]) => column ?? namesIn(expression ?? ""))),
  }));
  const uniques = indexes.filter((index) => index.unique);
  const keys = uniques.filter(
    (index) => !index.computed && index.columns.every((each) => !columns[each]?.nullable && !columns[each]?.generated),
  );
  const checks = Array.from(own.created.matchAll(CHECK), ([, check = "", sql = ""]) => {
    const reads = readBy([sql]);
    // The server prints a character beyond the Basic Multilingual Plane as a question mark.
    return { name: check, sql, reads, vettable: !sql.includes("?") && reads.every((each) => columns[each]?.vettable) };
  });
  const vettable = checks.filter((check) => check.vettable);
  const references = [...groupBy(own.foreignKeys, (row) => row[2])].map((group) => referenceOf(group, at, all));
  return {
    id,
    schema,
    name,
    family: id,
    overlaps: new Set([id]),
    columns,
    key: (keys.find((index) => index.name === "PRIMARY") ?? keys[0])?.columns ?? [],
    uniques: uniques.map((index) => ({ columns: index.columns, plain: index.plain, deferrable: false })),
    references,
    triggers,
    // A child in a database that the stream does not reach cannot be checked.
    needsEnforcement: own.referrers.some((row) => !all.has(tableName(row[3], row[4]))),
    sequences: columns.some((column) => column.omitted === "sequence") ? [id] : [],
    checked: readBy(vettable.map((check) => check.sql)),
    inputs: readBy([
      ...columns.map((column) => column.expression),
      // PARTITION BY KEY and COLUMNS print their names bare.
      ...(own.created.match(PARTITIONING) ?? []).flatMap((line) => [line, line.replace(/[\p{L}\d_$]+/gu, "`$&` ")]),
    ]),
    unvettable: [
      ...checks.flatMap((check) => (check.vettable ? [] : check.reads)),
      ...indexes.flatMap((index) => (index.computed ? index.columns : [])),
    ],
    indexed: [],
    constraints: new Map([
      ...indexes.map((index) => [index.name, index.columns] as const),
      ...checks.map((check) => [check.name, check.reads] as const),
      ...references.map((key) => [key.name, key.columns] as const),
    ]),
    sql: id,
    stamp: stampOf(own),
    checks: vettable.map((check) => check.sql),
    definedTriggers: own.triggers,
    referrers: own.referrers.map((row) => tableName(row[3], row[4])),
    irreversible: irreversibleFrom(own, all),
  };
}

export function tablesOf(rows: readonly TableRows[], routines: Routines): MysqlTable[] {
  const all = new Map(rows.map((row) => [row.id, row]));
  const tables = rows.map(({ id, schema, name }) => ({ schema, name, family: id }));
  return rows.map((own) => tableOf(own, all, triggersIn(own, tables, routines)));
}
