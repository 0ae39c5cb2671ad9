import type { Dialect, Driver, Merge } from "../../apply/dialect.ts";
import { mustRun, placeholders, plain, type Statement, type Text } from "../../apply/session.ts";
import { Halt } from "../../model/errors.ts";
import { catalogVersion, readCatalog, unchanged } from "./catalog/index.ts";
import type { PostgresTable } from "./catalog/table.ts";
import type { PostgresSession } from "./connection/session.ts";
import { migrate } from "./migrations.ts";
import { runScript } from "./script.ts";
import { aheadStatements } from "./write/ahead.ts";
import { copy } from "./write/copy.ts";
import { rowStatements } from "./write/row-sql.ts";
import { setStatements } from "./write/set-sql.ts";

const OLDEST_VERSION = 13;
const MOST_ROWS_PREPARED = 16;

/** Whatever the server's defaults are, values are read one way. */
const SETTINGS = {
  TimeZone: "UTC",
  DateStyle: "ISO, YMD",
  IntervalStyle: "postgres",
  extra_float_digits: "3",
  bytea_output: "hex",
  array_nulls: "on",
  standard_conforming_strings: "on",
  client_min_messages: "error",
  jit: "off",
};

const set = (name: string, value: string): Statement => ({
  sql: "SELECT set_config($1, $2, false)",
  params: [name, value],
});

/** A long wait for someone's lock has to end as a transient fault, before the run's deadline ends it as a crash. */
const BOUND_LOCK_WAITS: Statement = {
  sql: "SELECT set_config('lock_timeout', '30s', false) WHERE current_setting('lock_timeout') = '0'",
};

const ADJUSTMENTS: Statement[] = [
  BOUND_LOCK_WAITS,
  { sql: "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'" },
  // For a user named tidegate, "$user" would make Tidegate's own schema the default one.
  {
    sql: `SELECT set_config('search_path', replace(current_setting('search_path'), '"$user"', '""'), false)
          WHERE current_user = 'tidegate'`,
  },
];

const ownTable = (name: string) => `tidegate.${name}`;

function merge({ table, key, columns, existing }: Merge, rows: readonly (readonly Text[])[]): Statement {
  const all = [...key, ...columns];
  const sets = columns.map((name) => `${name} = ${existing === "add" ? `t.${name} + ` : ""}excluded.${name}`);
  return {
    sql: `INSERT INTO ${ownTable(table)} AS t (${all.join(", ")}) VALUES ${placeholders(rows.length, all.length)}
          ON CONFLICT (${key.join(", ")}) DO ${existing === "keep" ? "NOTHING" : `UPDATE SET ${sets.join(", ")}`}`,
    params: rows.flat(),
    prepare: rows.length <= MOST_ROWS_PREPARED,
  };
}

const DEFER = plain("SET CONSTRAINTS ALL DEFERRED");

const dialect: Dialect = {
  row: rowStatements,
  set: setStatements,
  ahead: aheadStatements,
  begin: plain("BEGIN ISOLATION LEVEL READ COMMITTED"),
  withoutForeignKeys: {
    enter: plain("SET LOCAL session_replication_role = replica"),
    leave: plain("SET LOCAL session_replication_role = origin"),
  },
  forUserCode: { enter: plain("SET LOCAL enable_seqscan TO DEFAULT"), leave: plain("SET LOCAL enable_seqscan = off") },
  briefLockWaits: {
    enter: plain(`SELECT set_config('lock_timeout', '2s', true)
      WHERE set_config('tidegate.lock_timeout', current_setting('lock_timeout'), true) IS NOT NULL`),
    leave: plain("SELECT set_config('lock_timeout', current_setting('tidegate.lock_timeout'), true)"),
  },
  copy: (table: PostgresTable, rows) => copy(table, rows),
  defer: [DEFER],
  checkDeferred: [plain("SET CONSTRAINTS ALL IMMEDIATE"), DEFER],
  beforeTruncate(tables: readonly PostgresTable[]) {
    const names = tables.flatMap((table) => table.deferrables);
    return names.length === 0 ? [] : [{ sql: `SET CONSTRAINTS ${names.join(", ")} IMMEDIATE` }, DEFER];
  },
  deleteAll: (table: PostgresTable) => plain(`DELETE FROM ${table.only}`),
  ownTable,
  noSuchTable: "42P01",
  merge,
  unchanged,
};

async function setReplicationRole(session: PostgresSession, role: string): Promise<void> {
  const { error } = await session.send([
    {
      sql: `SELECT set_config('session_replication_role', $1, false)
            WHERE current_setting('session_replication_role') <> $1`,
      params: [role],
    },
  ]);
  if (!error) return;
  const { results } = await session.send([{ sql: "SELECT quote_ident(current_user)" }]);
  throw new Halt({
    code: "target",
    cause: `the database user may not set session_replication_role to ${role}`,
    remedy: `As an administrator, run GRANT SET ON PARAMETER session_replication_role TO ${results[0]?.rows[0]?.[0]}. Or set constraints to "enforce".`,
  });
}

export async function openDriver(session: PostgresSession, extra: Readonly<Record<string, string>>): Promise<Driver> {
  const settings = [
    ...Object.entries({ ...SETTINGS, ...extra }).map(([name, value]) => set(name, value)),
    ...ADJUSTMENTS,
  ];
  const { results, error } = await session.send([{ sql: "SHOW server_version_num" }, ...settings]);
  const version = Math.floor(Number(results[0]?.rows[0]?.[0]) / 10_000);
  if (version < OLDEST_VERSION) {
    const remedy = `Tidegate needs PostgreSQL ${OLDEST_VERSION} or later.`;
    throw new Halt({ code: "target", cause: `the target runs PostgreSQL ${version}`, remedy });
  }
  if (error) throw error;
  return {
    session,
    dialect,
    readCatalog: (_schemas, inTransaction) => readCatalog(session, inTransaction),
    catalogVersion: () => catalogVersion(session),
    migrate: () => migrate(session),
    async prepareToWrite(constraints) {
      session.forgetPrepared();
      await setReplicationRole(session, constraints === "replica" ? "replica" : "origin");
      await mustRun(session, [
        // Changes to the schema may have reset it.
        BOUND_LOCK_WAITS,
        // A plan made while a table is small, ours or a foreign key's, would go on scanning it as it grows.
        set("enable_seqscan", "off"),
      ]);
    },
    async runScript(sql) {
      try {
        await runScript(session, sql);
      } finally {
        // A script may change settings, as every dump does.
        await session.send([{ sql: "RESET SESSION AUTHORIZATION" }, { sql: "RESET ALL" }, ...settings]);
        session.forgetPrepared();
      }
    },
  };
}
