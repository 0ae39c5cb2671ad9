/** Turns the keys that differ into changes of the source's tables, for the stream's mapping to take. */

import type { Text } from "../../../apply/session.ts";
import type { ColumnType } from "../../../model/change.ts";
import type { Column, Table } from "../../../model/row.ts";
import { modeOf } from "../../../modes/index.ts";
import { LABEL_CHARACTERS, type Side } from "../checksums/relation.ts";
import type { Pair } from "../pairs.ts";
import type { Difference, TableResult } from "../table.ts";

/** Each lookup may scan the table. */
const KEYS_AT_ONCE = 2000;

/** Changes of one source table, in a form that travels as JSON. Bytes are in hexadecimal. */
export interface Corrections {
  readonly op: "upsert" | "delete";
  readonly table: { readonly schema: string; readonly name: string };
  readonly columns: readonly { readonly name: string; readonly type: ColumnType }[];
  readonly rows: readonly (readonly Text[])[];
}

/** Why a table that is not equal cannot be repaired, if it cannot. */
export function obstacle(result: TableResult, pair: Pair | undefined): string | undefined {
  const { problem, missingColumns, differences } = result;
  if (problem !== undefined || !pair) return problem;
  if (missingColumns.length > 0) return `add its missing columns first: ${missingColumns.join(", ")}`;
  const mode = pair.sources.map(({ settings }) => modeOf(settings)).find(({ versionKey }) => versionKey);
  if (mode) return `its mode is "${mode.name}", and the source does not have the past`;
  if (pair.sources.some(({ settings }) => settings.alsoTo?.length))
    return '"alsoTo" would take the repair to other tables as well';
  if (pair.key.length === 0)
    return 'it has no key to find its rows by. Give it a primary key, or a "key" under "tables"';
  const isFromSource = (at: number) =>
    pair.sources.every(({ table, columns }) => table.columns.includes(columns[at] as Column));
  if (!pair.key.every(isFromSource)) return 'its key is computed by "set"';
  if (differences.some(({ sourceRows, targetRows }) => sourceRows > 1 || targetRows > 1))
    return "several rows share one key";
  const parts = differences.flatMap(({ key }) => Object.values(key));
  if (parts.includes(null)) return "a key that differs holds NULL";
  const isCut = parts.some((part) => part && part.length >= LABEL_CHARACTERS);
  return isCut ? `a key that differs has ${LABEL_CHARACTERS} characters or more` : undefined;
}

export async function correctionsOf(source: Side, pair: Pair, differences: readonly Difference[]) {
  const keyIn = (columns: readonly Column[]) => pair.key.map((at) => columns[at] as Column);
  const keysOf = (some: readonly Difference[]) =>
    some.map(({ key }) => keyIn(pair.columns).map(({ name }) => key[name] ?? null));
  const extra = keysOf(differences.filter(({ kind }) => kind === "extra"));
  const wanted = keysOf(differences.filter(({ kind }) => kind !== "extra"));
  const corrections: Corrections[] = [];
  for (const [index, { table, columns }] of pair.sources.entries()) {
    const named = { schema: table.schema, name: table.name };
    const rows = await readRows(source, table, keyIn(columns), wanted);
    const all = table.columns.map(({ name, type }) => ({ name, type }));
    corrections.push({ op: "upsert", table: named, columns: all, rows });
    // These keys were read from the target, so they have its types.
    const key = keyIn(columns).map(({ name }, at) => ({ name, type: (keyIn(pair.columns)[at] as Column).type }));
    if (index === 0) corrections.push({ op: "delete", table: named, columns: key, rows: extra });
  }
  return corrections.filter(({ rows }) => rows.length > 0);
}

async function readRows({ sql, query }: Side, table: Table, key: readonly Column[], keys: readonly Text[][]) {
  const asText = (columns: readonly Column[]) =>
    columns.map(({ name, type }) => sql.format(sql.identifier(name), type, "text")).join(", ");
  const rows: (readonly Text[])[] = [];
  for (let from = 0; from < keys.length; from += KEYS_AT_ONCE) {
    const params: Text[] = [];
    const list = keys
      .slice(from, from + KEYS_AT_ONCE)
      .map((parts) => `(${parts.map((part) => `$${params.push(part)}`).join(", ")})`);
    const select = `SELECT ${asText(table.columns)} FROM ${sql.relation(table)} WHERE (${asText(key)}) IN (${list.join(", ")})`;
    rows.push(...(await query(select, params)).rows);
  }
  return rows;
}
