import { succeeds } from "../../../apply/session.ts";
import type { Queries } from "../../database.ts";
import type { Needs, User } from "../../parts/bootstrap.ts";
import { LOCK_GRANTS } from "../connection/activity.ts";
import { identifier } from "../quote.ts";

/** Without TRIGGER the catalog hides a table's triggers, and Tidegate must know of them. */
const ROW_RIGHTS = "SELECT, INSERT, UPDATE, DELETE, TRIGGER";

const literal = (text: string) => `'${text.replace(/['\\]/g, "$&$&")}'`;

export const DEPLOY_LOCK = "SELECT GET_LOCK('tidegate deploy', -1)";

export async function setUpUser({ query }: Queries, { username, password }: User, needs: Needs): Promise<void> {
  const user = `${literal(username)}@'%'`;
  const identified =
    password === undefined ? "IDENTIFIED WITH AWSAuthenticationPlugin AS 'RDS'" : `IDENTIFIED BY ${literal(password)}`;
  // A table that Tidegate created may have to be widened.
  const alters = needs.createTables || needs.addColumns;
  const ddlRights = needs.followsDdl ? ["CREATE, ALTER, DROP"] : [needs.createTables && "CREATE", alters && "ALTER"];
  const rights = [ROW_RIGHTS, ...ddlRights].filter(Boolean).join(", ");
  const [[own, partialRevokes] = []] = (await query("SELECT DATABASE(), @@partial_revokes")).rows;
  // In a grant, `_` and `%` in a database's name are wildcards. With partial_revokes on, nothing is, nor is `\` an escape.
  const exactly = (name: string) => identifier(partialRevokes === "1" ? name : name.replace(/[_%\\]/g, "\\$&"));
  // Tidegate's own tables are in the database that it logs in to.
  const databases = [...new Set([own ?? "", ...(needs.schemas ?? [])])];
  const statements = [
    // The server's own mode may give backslashes another meaning.
    "SET SESSION sql_mode = ''",
    `CREATE USER IF NOT EXISTS ${user} ${identified} REQUIRE SSL`,
    password === undefined && `ALTER USER ${user} ${identified}`,
    // The plugin is named, since the user may have had an IAM login.
    needs.setPassword && `ALTER USER ${user} IDENTIFIED WITH mysql_native_password BY ${literal(password ?? "")}`,
    ...databases.map((name) => `GRANT ${rights} ON ${exactly(name)}.* TO ${user}`),
  ];
  for (const statement of statements) if (statement) await query(statement);
  // These only let a lock timeout name the lock's holder, so a deploy goes on without them.
  for (const grant of LOCK_GRANTS) await succeeds(query(`GRANT ${grant} TO ${user}`));
}
