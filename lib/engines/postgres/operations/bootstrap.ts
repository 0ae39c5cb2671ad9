import { succeeds } from "../../../apply/session.ts";
import { Unavailable } from "../../../model/errors.ts";
import type { Database, Queries } from "../../database.ts";
import type { Needs, User } from "../../parts/bootstrap.ts";
import { arrayLiteral, identifier, literal } from "../quote.ts";

/**
 * The rights, and whatever Tidegate creates, belong to this role, which the administrator joins to look after them.
 * It could not join the user itself: a member of `rds_iam`, even through another role, loses its password login.
 */
const WRITER = "tidegate_writer";
const OWN_SCHEMA = "tidegate";
const ROW_RIGHTS = "SELECT, INSERT, UPDATE, DELETE, TRUNCATE";
const SEQUENCE_RIGHTS = "USAGE, SELECT, UPDATE";

/** The schemas that the administrator may hand out, less those of PostgreSQL and of extensions. */
const SCHEMAS = `
  SELECT nspname FROM pg_namespace n
  WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND has_schema_privilege(oid, 'USAGE WITH GRANT OPTION')
    AND ($1::text[] IS NULL OR lower(nspname) = ANY ($1))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = n.tableoid AND objid = n.oid AND deptype = 'e')`;

/** The same for the tables and sequences of one schema, less those that the writer owns. */
const RELATIONS = `
  SELECT format('%I.%I', nspname, relname), relkind, CASE pg_get_userbyid(relowner) WHEN current_user THEN 'administrator' END
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname = $1 AND relkind IN ('r', 'p', 'S')
    AND pg_has_role(relowner, 'USAGE') AND relowner <> '${WRITER}'::regrole
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')`;

const OWN_ENUMS = `
  SELECT format('%I.%I', nspname, typname) FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
  WHERE nspname = $1 AND typtype = 'e' AND pg_get_userbyid(typowner) = current_user
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = t.tableoid AND objid = t.oid AND deptype = 'e')`;

export const DEPLOY_LOCK = "SELECT pg_advisory_lock(hashtext('tidegate deploy'))";

export async function setUpUser(database: Database, user: User, needs: Needs): Promise<void> {
  const create = () => database.transaction((queries) => createRoles(queries, user, needs));
  // Roles belong to the cluster, so a pipeline for another of its databases may have just created them.
  if (!(await succeeds(create()))) await create();
  const [[name] = []] = (await database.query("SELECT quote_ident(current_database())")).rows;
  await database.query(`GRANT CONNECT ON DATABASE ${name} TO ${WRITER}`);
  const wanted = needs.schemas && [OWN_SCHEMA, ...needs.schemas].map((schema) => schema.toLowerCase());
  const { rows } = await database.query(SCHEMAS, [wanted ? arrayLiteral(wanted) : null]);
  for (const [schema] of rows) await grantSchema(database, schema ?? "", needs);
  await grantReplica(database, needs);
}

async function createRoles({ query }: Queries, { username, password }: User, needs: Needs): Promise<void> {
  const exists = async (role: string) => (await query("SELECT 1 FROM pg_roles WHERE rolname = $1", [role])).count > 0;
  const user = identifier(username);
  const isNew = !(await exists(username));
  const statements = [
    !(await exists(WRITER)) && `CREATE ROLE ${WRITER}`,
    isNew && `CREATE ROLE ${user} LOGIN`,
    `GRANT ${WRITER} TO ${user}, CURRENT_USER`,
    isNew && `ALTER ROLE ${user} SET role = ${WRITER}`,
    password === undefined && `GRANT rds_iam TO ${user}`,
    password !== undefined && (isNew || needs.setPassword) && `ALTER ROLE ${user} PASSWORD ${literal(password)}`,
    // A user that had an IAM login is refused by password for as long as it keeps that role.
    needs.setPassword && !isNew && `REVOKE rds_iam FROM ${user}`,
  ];
  for (const statement of statements) if (statement) await query(statement);
}

/** Each statement commits by itself, so that no lock is held while another is awaited from a running stream. */
async function grantSchema({ query }: Queries, schema: string, needs: Needs): Promise<void> {
  // Only its owner may alter a table. Any owner but the administrator would lose its rights by the change.
  const owns = schema === OWN_SCHEMA || needs.addColumns || needs.followsDdl;
  const name = identifier(schema);
  await query(`GRANT ${owns || needs.createTables ? "USAGE, CREATE" : "USAGE"} ON SCHEMA ${name} TO ${WRITER}`);
  await query(`ALTER DEFAULT PRIVILEGES IN SCHEMA ${name} GRANT ${ROW_RIGHTS} ON TABLES TO ${WRITER}`);
  await query(`ALTER DEFAULT PRIVILEGES IN SCHEMA ${name} GRANT ${SEQUENCE_RIGHTS} ON SEQUENCES TO ${WRITER}`);
  for (const [relation, kind, owner] of (await query(RELATIONS, [schema])).rows) {
    if (kind === "S") await query(`GRANT ${SEQUENCE_RIGHTS} ON SEQUENCE ${relation} TO ${WRITER}`);
    else if (owns && owner === "administrator") await query(`ALTER TABLE ${relation} OWNER TO ${WRITER}`);
    else await query(`GRANT ${ROW_RIGHTS} ON TABLE ${relation} TO ${WRITER}`);
  }
  if (!needs.followsDdl) return;
  for (const [type] of (await query(OWN_ENUMS, [schema])).rows) await query(`ALTER TYPE ${type} OWNER TO ${WRITER}`);
}

/**
 * Any stream can use this right to keep foreign key actions from running twice, but only "replica" cannot do without.
 * Whether the grant is allowed depends on the version and the service, so only its effect is checked.
 */
async function grantReplica({ runScript }: Database, needs: Needs): Promise<void> {
  await succeeds(runScript(`GRANT SET ON PARAMETER session_replication_role TO ${WRITER}`));
  if (!needs.replica) return;
  if (await succeeds(runScript(`SET LOCAL ROLE ${WRITER}; SET LOCAL session_replication_role = replica`))) return;
  throw new Unavailable(
    'constraints: "replica" needs the right to set session_replication_role, which the administrator cannot grant. ' +
      `Deploy without it, run "GRANT rds_superuser TO ${WRITER}" if you accept that, and deploy again.`,
  );
}
