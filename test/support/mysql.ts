import { createConnection, type FieldPacket } from "mysql2/promise";
import type { ServerOptions } from "../../lib/rehearsal/servers/server.ts";
import { type Engine, freshDatabase } from "./database.ts";
import { ownServer, serverUrl } from "./lifetime.ts";
import { startMysql } from "./servers/mysql.ts";

const mysql: Engine = {
  async connect(uri, onLost) {
    const connection = await createConnection({
      uri,
      charset: "utf8mb4_0900_ai_ci",
      multipleStatements: true,
      rowsAsArray: true,
      typeCast: (field) => field.string("utf8"),
    });
    connection.on("error", onLost);
    return {
      async run(sql, params) {
        try {
          return lastResult(...(await connection.query(sql, params as string[])));
        } catch (error) {
          if ((error as { fatal?: boolean }).fatal) onLost();
          throw error;
        }
      },
      close: () => connection.end().catch(() => connection.destroy()),
    };
  },
  create: (admin, name) => admin.run(`CREATE DATABASE ${name} CHARACTER SET utf8mb4`),
  async drop(admin, name) {
    const clients = await admin.run("SELECT id FROM information_schema.processlist WHERE db = ?", [name]);
    // A client may leave by itself before it is killed.
    await Promise.allSettled(clients.values.map(([id]) => admin.run(`KILL ${id}`)));
    await admin.run(`DROP DATABASE IF EXISTS ${name}`);
  },
};

/** For several statements mysql2 gives a list of results, and a list of fields for each that has rows. */
function lastResult(rows: unknown, fields: (FieldPacket | FieldPacket[] | undefined)[] | undefined) {
  const last = fields?.at(-1);
  if (!last) return { columns: [], values: [] };
  if (Array.isArray(last)) return lastResult((rows as unknown[]).at(-1), last);
  return { columns: (fields as FieldPacket[]).map((field) => field.name), values: rows as (string | null)[][] };
}

/** A new database, set up by `sql` and dropped after the test. It is on the shared server unless `server` is given. */
export const freshMysql = (sql?: string, server?: { url: string }) =>
  freshDatabase(mysql, () => serverUrl("MySQL"), sql, server);

/** A server for this test alone, which it may configure, kill and restart. */
export const privateMysql = (options?: ServerOptions) => ownServer(startMysql(options));
