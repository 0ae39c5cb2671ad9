import pg from "pg";
import type { ServerOptions } from "../../lib/rehearsal/servers/server.ts";
import { type Engine, freshDatabase } from "./database.ts";
import { ownServer, serverUrl } from "./lifetime.ts";
import { startPostgres } from "./servers/postgres.ts";

const asText = { getTypeParser: () => (value: string) => value };

const postgres: Engine = {
  async connect(connectionString, onLost) {
    const client = new pg.Client({ connectionString, types: asText as pg.CustomTypesConfig });
    await client.on("error", onLost).connect();
    return {
      async run(text, values) {
        const result = [await client.query({ text, values, rowMode: "array" })].flat().at(-1);
        return { columns: result?.fields.map((field) => field.name) ?? [], values: result?.rows ?? [] };
      },
      close: () => client.end(),
    };
  },
  create: (admin, name) => admin.run(`CREATE DATABASE ${name}`),
  drop: (admin, name) => admin.run(`DROP DATABASE IF EXISTS ${name} WITH (FORCE)`),
};

/** A new database, set up by `sql` and dropped after the test. It is on the shared server unless `server` is given. */
export const freshPostgres = (sql?: string, server?: { url: string }) =>
  freshDatabase(postgres, () => serverUrl("PostgreSQL"), sql, server);

/** A server for this test alone, which it may configure, kill and restart. */
export const privatePostgres = (options?: ServerOptions) => ownServer(startPostgres(options));
