import type { TargetTable } from "../../../apply/facts.ts";
import { succeeds } from "../../../apply/session.ts";
import { qualifiedName } from "../../../model/change.ts";
import { TidegateError } from "../../../model/errors.ts";
import type { Queries } from "../../database.ts";
import type { PostgresTable } from "../catalog/table.ts";
import { identifier } from "../quote.ts";

const DELETE_OR_TRUNCATE = 8 | 32;

const relation = (table: TargetTable) => (table as PostgresTable).only;

async function becomeReplica({ query }: Queries): Promise<boolean> {
  await query("SAVEPOINT replica");
  const isReplica = await succeeds(query("SET LOCAL session_replication_role = replica"));
  if (!isReplica) await query("ROLLBACK TO SAVEPOINT replica");
  return isReplica;
}

/** What would act on a delete, for a user who may not turn triggers and foreign keys off. */
async function obstacle({ query }: Queries, table: TargetTable, children: readonly TargetTable[]) {
  // No row can come to refer to the table while it is locked.
  await query(`LOCK TABLE ${relation(table)} IN EXCLUSIVE MODE`);
  for (const child of children.filter(({ id }) => id !== table.id)) {
    const referring = child.references
      .filter(({ parent }) => parent === table.family)
      .map(({ columns }) => columns.map((at) => `${identifier(child.columns[at]?.name ?? "")} IS NOT NULL`))
      .map((conditions) => conditions.join(" AND "));
    const { rows } = await query(`SELECT FROM ${relation(child)} WHERE ${referring.join(" OR ")} LIMIT 1`);
    if (rows.length > 0) return `rows of ${qualifiedName(child)} refer to it`;
  }
  const { rows } = await query(
    `SELECT 'trigger ' || tgname FROM pg_trigger WHERE tgrelid = ANY ($1::oid[])
       AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & ${DELETE_OR_TRUNCATE} <> 0
     UNION ALL SELECT 'rule ' || rulename FROM pg_rewrite WHERE ev_class = ANY ($1::oid[]) AND ev_type = '4'`,
    [`{${[...table.overlaps]}}`],
  );
  return rows[0] && `its ${rows[0][0]} would run`;
}

export async function emptyTable(queries: Queries, table: TargetTable, children: readonly TargetTable[]) {
  const { query } = queries;
  await query("SET LOCAL row_security = off");
  const reason = (await becomeReplica(queries)) ? undefined : await obstacle(queries, table, children);
  if (reason) {
    const { rows } = await query("SELECT quote_ident(current_user)");
    throw new TidegateError(
      `${qualifiedName(table)} cannot be emptied by itself, since ${reason}. Nothing was changed. ` +
        `Run GRANT SET ON PARAMETER session_replication_role TO ${rows[0]?.[0]}, and reload again.`,
    );
  }
  const { count: mayTruncate } = await query("SELECT WHERE has_table_privilege($1::oid, 'TRUNCATE')", [table.id]);
  await query(`${mayTruncate && children.length === 0 ? "TRUNCATE" : "DELETE FROM"} ${relation(table)}`);
}
