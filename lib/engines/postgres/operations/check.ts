import { succeeds, type Text } from "../../../apply/session.ts";
import type { TargetName } from "../../../model/row.ts";
import type { Queries } from "../../database.ts";
import type { Grants } from "../../parts/check.ts";
import { visibleIdentifier as quote } from "../quote.ts";
import { setStatements } from "../write/set-sql.ts";

const RELATION = "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = $1";

const tableName = ({ schema, name }: TargetName) => `${quote(schema)}.${quote(name)}`;

export const tryValues = setStatements.vetValues;

export async function readGrants({ query }: Queries): Promise<Grants> {
  const one = async (sql: string, ...params: Text[]) => (await query(sql, params)).rows[0] ?? [];
  const ofSchema = async (schema: string, right: string) =>
    (await one("SELECT has_schema_privilege(oid, $2) FROM pg_namespace WHERE nspname = $1", schema, right))[0];
  const [user, database, mayCreate, readOnly] = await one(
    `SELECT quote_ident(current_user), quote_ident(current_database()),
      has_database_privilege(current_database(), 'CREATE'), current_setting('transaction_read_only')`,
  );
  return {
    user: String(user),
    readOnly: readOnly === "on",
    ownSchema: "tidegate",
    ownTables: (await query(`SELECT relname ${RELATION} AND relkind = 'r'`, ["tidegate"])).rows.map(String),
    truncateRight: "TRUNCATE",
    async missing({ schema, name }, wanted) {
      const tests = wanted.map((right) => `has_table_privilege(c.oid, '${right}')`);
      const held = await one(`SELECT ${tests.join(", ")} ${RELATION} AND relname = $2`, schema, name);
      return wanted.filter((_, at) => held[at] === "f");
    },
    grant: (table, rights) => `GRANT ${rights.join(", ")} ON ${tableName(table)} TO ${user}`,
    async toCreateIn(schema) {
      const held = await ofSchema(schema, "CREATE");
      if (held === undefined) return mayCreate === "t" ? undefined : `GRANT CREATE ON DATABASE ${database} TO ${user}`;
      return held === "t" ? undefined : `GRANT USAGE, CREATE ON SCHEMA ${quote(schema)} TO ${user}`;
    },
    async toAlter(table) {
      const sql = `SELECT pg_has_role(relowner, 'USAGE') ${RELATION} AND relname = $2`;
      const [owns] = await one(sql, table.schema, table.name);
      return owns === "t" ? undefined : `ALTER TABLE ${tableName(table)} OWNER TO ${user}`;
    },
    toUse: async (schema) =>
      (await ofSchema(schema, "USAGE")) === "t" ? undefined : `GRANT USAGE ON SCHEMA ${quote(schema)} TO ${user}`,
    async toReplicate() {
      // The setting lasts for this one statement.
      const isAllowed = await succeeds(query("SELECT set_config('session_replication_role', 'replica', true)"));
      return isAllowed ? undefined : `GRANT SET ON PARAMETER session_replication_role TO ${user}`;
    },
  };
}
