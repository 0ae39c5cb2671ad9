/** Finds the rows whose parents are missing. A database does not look again at a key that it holds to be valid. */

import { SqlError, type Text } from "../../apply/session.ts";
import type { Database } from "../../engines/database.ts";
import { ENGINES } from "../../engines/index.ts";
import { qualifiedName } from "../../model/change.ts";
import { groupBy } from "../../model/collections.ts";
import type { Table } from "../../model/row.ts";

const MOST_ORPHANS = 20;

type ForeignKey = Awaited<ReturnType<typeof readForeignKeys>>[number];

export interface BrokenKey {
  readonly table: string;
  readonly constraint: string;
  readonly parent: string;
  readonly orphans: number;
  /** The first few: each row's own key, and the columns that refer to no row. */
  readonly keys: readonly Readonly<Record<string, Text>>[];
  /** Why it could not be checked. */
  readonly problem?: string;
}

export async function readForeignKeys({ query, engine }: Database, tables: readonly Table[]) {
  const { identifier } = await ENGINES[engine].verify();
  const { FOREIGN_KEYS } = await ENGINES[engine].cutover();
  const rows = (await query(FOREIGN_KEYS)).rows.map((row) => row.map((value) => value ?? ""));
  return [...groupBy(rows, (row) => JSON.stringify(row.slice(0, 3))).values()].flatMap((ofKey) => {
    const [schema, child, name = "", parentSchema = "", parent = "", only, full] = ofKey[0] ?? [];
    const table = tables.find((each) => each.schema === schema && each.name === child);
    const parentSql = `${only}${identifier(parentSchema)}.${identifier(parent)}`;
    const columns = ofKey
      .map((row) => row.slice(7))
      .map(([own = "", theirs = "", collate]) => ({ own, theirs, collate }));
    return table ? { table, name, parent: `${parentSchema}.${parent}`, parentSql, full: full === "1", columns } : [];
  });
}

/** Undefined if the key holds. */
export async function findOrphans({ query, engine }: Database, key: ForeignKey): Promise<BrokenKey | undefined> {
  const { identifier, relation, snapshot } = await ENGINES[engine].verify();
  const { table, columns } = key;
  const ofChild = (column: string) => `c.${identifier(column)}`;
  // Under MATCH FULL, NULL in only some of the columns is a violation too.
  const given = columns.map(({ own }) => `${ofChild(own)} IS NOT NULL`).join(key.full ? " OR " : " AND ");
  const matches = columns.map(({ own, theirs, collate }) => `p.${identifier(theirs)} = ${ofChild(own)}${collate}`);
  const orphans = `FROM ${relation(table)} c
    WHERE (${given}) AND NOT EXISTS (SELECT 1 FROM ${key.parentSql} p WHERE ${matches.join(" AND ")})`;
  const shown = [
    ...new Set([...table.key.flatMap((at) => table.columns[at]?.name ?? []), ...columns.map(({ own }) => own)]),
  ];
  const named = { table: qualifiedName(table), constraint: key.name, parent: key.parent };
  try {
    for (const sql of snapshot) await query(sql);
    const count = Number((await query(`SELECT COUNT(*) ${orphans}`)).rows[0]?.[0]);
    if (count === 0) return undefined;
    const list = shown.map(ofChild).join(", ");
    const { rows } = await query(`SELECT ${list} ${orphans} ORDER BY ${list} LIMIT ${MOST_ORPHANS}`);
    const keys = rows.map((row) => Object.fromEntries(shown.map((column, at) => [column, row[at] ?? null])));
    return { ...named, orphans: count, keys };
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    return { ...named, orphans: 0, keys: [], problem: error.message };
  } finally {
    await query("ROLLBACK");
  }
}
