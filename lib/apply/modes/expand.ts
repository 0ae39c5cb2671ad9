/** Turns changes to tables with a mode into plain rows, given what the target holds. Pure. */
import type { Catalog, Row, Table } from "../../model/row.ts";
import type { Dialect, Values } from "../dialect.ts";
import type { TargetTable } from "../facts.ts";
import { sendsKey } from "../keys.ts";
import { insertsIfMissing } from "../planning/conflicts.ts";
import type { Transactions } from "../planning/plan.ts";
import type { Statement } from "../session.ts";
import type { ApplyPolicy } from "../target.ts";
import type { BoundMode, Collector, Expansion, OwnRows } from "./expansion.ts";
import { isOlder } from "./newer-wins.ts";
import { currentVersions, idOf, type Lookup, likenessOf, type StoredRows } from "./stored.ts";

const boundMode = (row: Row | undefined): BoundMode | undefined => row?.mode;

/** A truncate that marks, ends or deletes rows by a statement of its own. */
export const isPartialTruncate = (row: Row): boolean =>
  row.op === "truncate" && (boundMode(row)?.truncate !== undefined || row.old !== undefined);

export const truncateStatements = (row: Row, own: OwnRows | undefined, dialect: Dialect): Statement[] =>
  boundMode(row)?.truncate?.(row, dialect, own) ?? [dialect.set.deleteWhere(row.table as TargetTable, row.old ?? [])];

/** The tables whose stored rows must be read before expanding, each with all its changes. */
export function tablesToRead(rows: readonly Row[], onConflict: ApplyPolicy["onConflict"]): Map<Table, Row[]> {
  const byTable = new Map<Table, Row[]>();
  for (const row of rows) {
    const mode = boundMode(row);
    if (!mode || byTable.has(row.table)) continue;
    if (mode.newerWins !== undefined || mode.needsStored?.(row, onConflict)) byTable.set(row.table, []);
  }
  if (byTable.size > 0) for (const row of rows) if (row.mode) byTable.get(row.table)?.push(row);
  return byTable;
}

/** The keys and columns to read for those changes. */
export const lookupsOf = (byTable: ReadonlyMap<Table, readonly Row[]>): Map<Table, Lookup> =>
  new Map([...byTable].map(([table, rows]) => [table, lookupOf(table, rows)]));

function lookupOf(table: Table, rows: readonly Row[]): Lookup {
  const keys = new Map<string, Lookup["keys"][number]>();
  const unsent = new Set<number>();
  const { reads, newerWins } = boundMode(rows[0]) ?? {};
  for (const row of rows) {
    if (row.op === "truncate") continue;
    for (const values of row.old ? [row.old, row.values] : [row.values]) {
      if (sendsKey(table as TargetTable, values)) keys.set(idOf(table, values), { row, values });
    }
    if (row.op === "delete" || !reads?.unsent(row)) continue;
    for (let at = 0; at < row.values.length; at++) if (row.values[at] === undefined) unsent.add(at);
  }
  const columns = [...[...unsent].filter((at) => !table.columns[at]?.generated), reads?.column, newerWins];
  return {
    table: reads?.whereNull === undefined ? (table as TargetTable) : currentVersions(table, reads.whereNull),
    keys: [...keys.values()],
    columns: [...new Set(columns.filter((at) => at !== undefined))],
    locks: newerWins !== undefined,
  };
}

/** The first row that cannot share a read with those before it: a partial truncate, or an earlier key in another form. */
export function firstApart(rows: readonly Row[], read: ReadonlyMap<Table, readonly Row[]>): Row | undefined {
  const keyForms = new Map<Table, Map<string, string>>();
  // Keys that are all in their usual form cannot be taken for one another.
  for (const [table, changes] of read) {
    const isOdd = (values: Values | undefined) =>
      values && likenessOf(table as TargetTable, values) !== idOf(table, values);
    if (changes.some(({ op, old, values }) => isOdd(old) || (op !== "delete" && isOdd(values))))
      keyForms.set(table, new Map());
  }
  return rows.find((row) => {
    if (row.op === "truncate") return isPartialTruncate(row);
    const [table, seen] = [row.table as TargetTable, keyForms.get(row.table)];
    if (!seen) return false;
    const images = row.op === "delete" ? [row.old] : row.old ? [row.old, row.values] : [row.values];
    const keys = images.map((values = []) => ({ like: likenessOf(table, values), id: idOf(table, values) }));
    if (keys.some(({ like, id }) => (seen.get(like) ?? id) !== id)) return true;
    for (const { like, id } of keys) seen.set(like, id);
    return false;
  });
}

/** Updates `stored` to what the target will hold once this plain row is written. */
function follow(row: Row, stored: StoredRows, { onConflict }: Expansion): void {
  const table = row.table as TargetTable;
  if (row.op === "truncate") stored.clear();
  if (!sendsKey(table, row.old ?? row.values)) return;
  const subject = idOf(table, row.old ?? row.values);
  const before = stored.get(subject);
  stored.delete(subject);
  if (row.op === "delete" || (row.op === "update" && !before && !insertsIfMissing(row, onConflict))) return;
  const values = row.values.map((value, at) => (value === undefined ? before?.[at] : value));
  stored.set(idOf(table, row.values), values);
}

/** All collected rows are added to the last transaction, so the result must be applied whole or not at all. Throws a `Halt`. */
export function expand(
  given: Transactions,
  read: ReadonlyMap<Table, StoredRows>,
  own: ReadonlyMap<Table, OwnRows>,
  expansion: Expansion,
  catalog: Catalog,
) {
  const collectors = new Map<Table, Collector>();

  function add(row: Row, rows: Row[]): void {
    const { table } = row;
    const mode = boundMode(row);
    const stored = mode && read.get(table);
    const before = stored?.get(idOf(table, row.old ?? row.values));
    if (!mode) rows.push(row);
    else if (mode.newerWins !== undefined && isOlder(row, mode.newerWins, before)) expansion.count(row, "older");
    else if (mode.collect) {
      if (!collectors.has(table))
        collectors.set(table, mode.collect(table as TargetTable, stored as StoredRows, own.get(table), expansion));
      collectors.get(table)?.add(row);
    } else {
      for (const plain of mode.expand?.(row, before, expansion) ?? [row]) {
        rows.push(plain);
        if (stored) follow(plain, stored, expansion);
      }
    }
  }

  const transactions = given.map((changes) => {
    const rows: Row[] = [];
    for (const row of changes) add(row, rows);
    return rows;
  });
  for (const each of collectors.values()) for (const row of each.rows(catalog)) transactions.at(-1)?.push(row);
  return { transactions, collectors };
}
