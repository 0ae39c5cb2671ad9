import { parseStream } from "../../lib/config/index.ts";
import { connectTarget } from "../../lib/engines/connect.ts";
import { openInbox } from "../../lib/inbox/open.ts";
import { systemClock as clock } from "../../lib/model/clock.ts";
import { describeSchema } from "../../lib/operations/schema/describe.ts";
import { check } from "../../lib/operations/schema/operations.ts";
import { applyFiles } from "../../lib/pipeline/apply-files.ts";
import { performAlone } from "../operations/support.ts";
import { tempFolder, writeFiles } from "../support/folder.ts";
import { freshMysql } from "../support/mysql.ts";
import { freshPostgres } from "../support/postgres.ts";

export const ENGINES = ["postgres", "mysql"] as const;
export const EVOLVES = { onUnknownTable: "create", onUnknownColumn: "add" };

export const jsonl = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

async function described(path, stream, target) {
  const source = { inbox: await openInbox(path), settings: parseStream(stream), clock, report() {} };
  const description = await describeSchema(source, target);
  return { ...description, sql: description.steps.flatMap(({ statements }) => statements).join("\n") };
}

export const schemaOf = (files, { engine = "postgres", ...stream } = {}) =>
  described(tempFolder(files), stream, engine);

/** A folder of files, and a new database to apply them to. */
export async function setUp(engine, files, stream = {}, sql = undefined) {
  const database = await (engine === "postgres" ? freshPostgres : freshMysql)(sql);
  const path = tempFolder(files);
  const events = [];
  async function connected(work) {
    const target = await connectTarget(database.url);
    return await work(target).finally(() => target.close());
  }
  const lacking = () => connected(async (target) => described(path, stream, await target.readCatalog()));
  return {
    ...database,
    path,
    events,
    lacking,
    ddl: () => events.filter(({ event }) => event === "ddl").map(({ statement }) => statement),
    drop: (more) => writeFiles(path, more),
    /** Runs what `tidegate schema --engine` prints. */
    async create() {
      const description = await described(path, stream, engine);
      await connected((target) => target.runScript(description.sql));
      return description;
    },
    async apply({ to = database.url, name = database.name, ...more } = {}) {
      const settings = parseStream({ ...stream, ...more });
      return (await applyFiles({ path, to, stream: name, settings, report: (event) => events.push(event) })).halt;
    },
    check({ to = database.url, around = {}, ...more } = {}) {
      const settings = parseStream({ ...stream, ...more });
      const [inbox, connect] = [() => openInbox(path), () => connectTarget(to)];
      const context = { stream: database.name, settings, clock, checkpoints: undefined, inbox, connect, ...around };
      return performAlone(check, {}, context);
    },
    async types(table) {
      const schema = engine === "postgres" ? "public" : database.name;
      return await database.rows(
        `SELECT data_type FROM information_schema.columns WHERE table_schema = '${schema}' AND table_name = '${table}' ORDER BY ordinal_position`,
      );
    },
  };
}
