import type { TargetTable } from "../../../apply/facts.ts";
import { qualifiedName } from "../../../model/change.ts";
import type { Queries } from "../../database.ts";
import type { CounterState, TargetCounter } from "../../parts/cutover.ts";
import { identifier, tableName } from "../quote.ts";

export const FOREIGN_KEYS = `
  SELECT table_schema, table_name, constraint_name, referenced_table_schema, referenced_table_name, NULL,
    0, column_name, referenced_column_name, NULL
  FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
  ORDER BY 1, 2, 3, ordinal_position`;

/** InnoDB raises the counter as rows are written, so it is seldom behind. */
async function advance({ query }: Queries, table: TargetTable, column: string, dryRun: boolean): Promise<CounterState> {
  const relation = tableName(table.schema, table.name);
  const { rows } = await query(
    `SELECT COALESCE(auto_increment, 1), (SELECT CAST(MAX(${identifier(column)}) AS DECIMAL(21)) FROM ${relation})
     FROM information_schema.tables WHERE table_schema = $1 AND table_name = $2`,
    [table.schema, table.name],
  );
  const [due = 1n, reached = 0n] = (rows[0] ?? []).map((value) => BigInt(value ?? 0));
  if (due > reached) return { outcome: "ahead", next: String(due) };
  if (!dryRun) await query(`ALTER TABLE ${relation} AUTO_INCREMENT = ${reached + 1n}`);
  return { outcome: "advanced", next: String(reached + 1n) };
}

export async function findCounters(database: Queries, tables: readonly TargetTable[]): Promise<TargetCounter[]> {
  await database.query("SET SESSION information_schema_stats_expiry = 0");
  return tables.flatMap((table) => {
    const column = table.columns.find(({ omitted }) => omitted === "sequence")?.name;
    if (column === undefined) return [];
    const name = qualifiedName(table);
    return { name, columns: [`${name}.${column}`], advance: (dryRun) => advance(database, table, column, dryRun) };
  });
}
