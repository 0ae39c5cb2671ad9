import { parseStream } from "../../lib/config/index.ts";
import { connectTarget } from "../../lib/engines/connect.ts";
import { openInbox } from "../../lib/inbox/open.ts";
import { systemClock } from "../../lib/model/clock.ts";
import { lazyConnection, perform } from "../../lib/operations/perform.ts";
import { applyFiles } from "../../lib/pipeline/apply-files.ts";
import { tempFolder, writeFiles } from "../support/folder.ts";
import { freshMysql } from "../support/mysql.ts";
import { freshPostgres } from "../support/postgres.ts";

export { begin, commit, insert, lines, transaction } from "../pipeline/support.ts";

export const ENGINES = [
  ["PostgreSQL", freshPostgres],
  ["MySQL", freshMysql],
] as const;

/** `t` has no key, so that a change applied twice shows. `k` has one. */
export const SCHEMA = `create table t (id int, v text, constraint positive check (id > 0));
  create table k (id int primary key, v text)`;
export const MEND = "alter table t drop constraint positive";

const POSTGRES_WAITERS =
  "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
const MYSQL_WAITERS =
  "select count(*) from performance_schema.data_locks where object_schema = database() and lock_status = 'WAITING'";

export const lockWaiters = async ({ url, rows }) =>
  Number(await rows(url.startsWith("mysql") ? MYSQL_WAITERS : POSTGRES_WAITERS));

export const upsert = (id, v) => ({ op: "upsert", table: "k", after: { id, v } });

/** Runs an operation on a connection of its own, as the admin function does. */
export function performAlone(operation, input, { connect, ...around }) {
  const { database, close } = lazyConnection(connect);
  return perform(operation, input, { ...around, database }).finally(close);
}

/** A folder and a real database, with the engine and the operations between them. */
export async function operatedStream(fresh, given = {}, schema = SCHEMA) {
  const database = await fresh(schema);
  const folder = tempFolder();
  const settings = parseStream(given);
  const around = {
    ...{ stream: "s", settings, clock: systemClock, checkpoints: undefined },
    inbox: () => openInbox(folder),
    connect: () => connectTarget(database.url),
  };
  return {
    database,
    folder,
    ids: async () => (await database.rows("select id from t order by id")).join(" "),
    run: (operation, input = {}, more = {}) => performAlone(operation, input, { ...around, ...more }),
    apply(files = {}, report?) {
      writeFiles(folder, files);
      return applyFiles({ path: folder, to: database.url, stream: "s", settings, report });
    },
  };
}
