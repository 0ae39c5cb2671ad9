/** Statements for one row. Each text is built once for each table and set of columns. */
import type { RowStatements, Values } from "../../../apply/dialect.ts";
import { sentColumns } from "../../../apply/keys.ts";
import type { Statement, Text } from "../../../apply/session.ts";
import type { PostgresTable } from "../catalog/table.ts";
import type { PostgresColumn } from "../types/column.ts";

const MOST_SHAPES = 1000;
const texts = new WeakMap<PostgresTable, Map<string, string>>();

function statement(table: PostgresTable, shape: string, params: Text[], build: () => string): Statement {
  let known = texts.get(table);
  if (!known || known.size > MOST_SHAPES) {
    known = new Map();
    texts.set(table, known);
  }
  let sql = known.get(shape);
  if (sql === undefined) {
    sql = build();
    known.set(shape, sql);
  }
  return { sql, params, prepare: true };
}

export const columnAt = (table: PostgresTable, at: number) => table.columns[at] as PostgresColumn;

/** What follows a match by key, in a table that has `whereNull`. */
export const inView = (table: PostgresTable, alias = ""): string =>
  table.whereNull === undefined ? "" : ` AND ${alias}${columnAt(table, table.whereNull).sql} IS NULL`;

/** Tells 1.0 from 1.00, and works for types that have no equality. */
export function identical({ cast, type }: PostgresColumn, one: string, other: string): string {
  // A cast to text drops the trailing spaces that a bpchar with no length keeps.
  const text = (sql: string) =>
    cast === '"bpchar"' && type.length === undefined ? `textin(bpcharout(${sql}))` : `${sql}::text`;
  return `${text(one)} COLLATE "C" IS NOT DISTINCT FROM ${text(other)}`;
}

/** The columns to match by, and their values but for NULLs, which are the statement's first parameters. */
function matching(table: PostgresTable, where: Values) {
  const columns = table.key.length > 0 ? table.key : sentColumns(where);
  const params: Text[] = [];
  let shape = "";
  for (const column of columns) {
    const value = where[column];
    if (typeof value === "string") params.push(value);
    shape += typeof value === "string" ? `=${column}` : `!${column}`;
  }
  return { params, shape, condition: () => condition(table, columns, where) };
}

function condition(table: PostgresTable, columns: readonly number[], where: Values): string {
  const keyed = table.key.length > 0;
  const likeness: string[] = [];
  let count = 0;
  const tests = columns.map((at) => {
    const column = columnAt(table, at);
    const { sql, cast, equals, comparable, exact } = column;
    // IS NULL alone would also hold for a composite of NULLs.
    if (typeof where[at] !== "string") return comparable ? `${sql} IS NULL` : `${sql}::text IS NULL`;
    const value = `$${++count}::${cast}`;
    if (comparable && !exact) likeness.push(identical(column, sql, value));
    return keyed || comparable ? equals(sql, value) : identical(column, sql, value);
  });
  if (keyed) return tests.join(" AND ") + inView(table);
  const place = table.partitioned ? "tableoid, ctid" : "ctid";
  const equalRows = `SELECT ${place} FROM ${table.only} WHERE ${tests.join(" AND ") || "false"}`;
  if (likeness.length === 0) return `(${place}) = (${equalRows} LIMIT 1)`;
  // Of several equal rows, take the one that is written most like the old row. Ranking them reads the whole table,
  // so first look for one that is written just like it, which is the usual case.
  const same = `${equalRows} AND ${likeness.join(" AND ")} LIMIT 1`;
  const closest = `${equalRows} ORDER BY ${likeness.map((test) => `(${test})::int`).join(" + ")} DESC LIMIT 1`;
  return `(${place}) = ((${same}) UNION ALL (${closest}) LIMIT 1)`;
}

export function insertInto(table: PostgresTable, columns: readonly number[]): string {
  const names = columns.map((at) => columnAt(table, at).sql).join(", ");
  const overriding = columns.some((at) => columnAt(table, at).fixed) ? " OVERRIDING SYSTEM VALUE" : "";
  return `INSERT INTO ${table.sql} (${names})${overriding}`;
}

export const rowStatements: RowStatements = {
  insert(table: PostgresTable, values) {
    const params = values.filter((value) => value !== undefined);
    const shape = params.length === values.length ? "insert all" : `insert ${sentColumns(values)}`;
    return statement(table, shape, params, () => {
      const columns = sentColumns(values);
      if (columns.length === 0) return `INSERT INTO ${table.sql} DEFAULT VALUES`;
      const casts = columns.map((at, place) => `$${place + 1}::${columnAt(table, at).cast}`);
      return `${insertInto(table, columns)} VALUES (${casts.join(", ")})`;
    });
  },

  update(table: PostgresTable, where, columns, values) {
    const { params, shape, condition } = matching(table, where);
    const first = params.length + 1;
    for (const column of columns) params.push(values[column] ?? null);
    return statement(table, `update ${columns} ${shape}`, params, () => {
      const sets = columns.map(
        (at, place) => `${columnAt(table, at).sql} = $${first + place}::${columnAt(table, at).cast}`,
      );
      return `UPDATE ${table.only} SET ${sets.join(", ")} WHERE ${condition()}`;
    });
  },

  delete(table: PostgresTable, where) {
    const { params, shape, condition } = matching(table, where);
    return statement(table, `delete ${shape}`, params, () => `DELETE FROM ${table.only} WHERE ${condition()}`);
  },

  find(table: PostgresTable, where) {
    const { params, shape, condition } = matching(table, where);
    return statement(table, `find ${shape}`, params, () => `SELECT FROM ${table.only} WHERE ${condition()} LIMIT 2`);
  },

  findOther(table: PostgresTable, where, column, value) {
    const { params, shape, condition } = matching(table, where);
    const { sql, cast } = columnAt(table, column);
    const other = `${sql} IS DISTINCT FROM $${params.push(value)}::${cast}`;
    const build = () => `SELECT FROM ${table.only} WHERE ${condition()} AND ${other} LIMIT 2`;
    return statement(table, `other ${column} ${shape}`, params, build);
  },

  truncate: (tables: readonly PostgresTable[]) => ({ sql: `TRUNCATE ${tables.map((table) => table.only).join(", ")}` }),
};
