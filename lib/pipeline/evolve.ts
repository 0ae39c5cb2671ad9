/** Evolves the target as a stream runs: creates tables, adds columns, and widens the types that it guessed. */

import { SqlError } from "../apply/session.ts";
import type { Database } from "../engines/database.ts";
import { ENGINES } from "../engines/index.ts";
import { qualifiedName } from "../model/change.ts";
import { Halt, type HaltDetails } from "../model/errors.ts";
import type { Catalog } from "../model/row.ts";
import { isAllowed, type SchemaChange } from "../schema/change.ts";
import { draftChanges } from "../schema/draft/index.ts";
import { explainUnnamed } from "../schema/halts.ts";
import { Drift } from "../schema/survey/drift.ts";
import { Survey } from "../schema/survey/index.ts";
import { guardGuessedColumns, isGuessed } from "../schema/types/guessed-columns.ts";
import { withDdlLock } from "./ddl/lock.ts";
import type { RunOptions } from "./options.ts";
import { Preview, type PreviewOptions, type WaitingFile } from "./preview.ts";

/** Bytes of waiting files that are read beside the one that halted, to make the guesses better and the halts fewer. */
const LOOK_AHEAD_BYTES = 32 * 1024 * 1024;

export interface EvolveOptions extends PreviewOptions {
  readonly stream: string;
  connect(): Promise<Database>;
}

/** The options that a run needs for `onUnknownTable: "create"` and `onUnknownColumn: "add"`. */
export function evolving(options: EvolveOptions): Required<Pick<RunOptions<Database>, "connect" | "mend">> {
  let lastRead: Catalog | undefined;
  return {
    async connect() {
      const database = await options.connect();
      const ddl = await ENGINES[database.engine].ddl();
      const readCatalog = async (schemas?: readonly string[], inTransaction?: boolean) => {
        const catalog = await database.readCatalog(schemas, inTransaction);
        lastRead = await guardGuessedColumns(catalog, database, ddl, options.settings.values);
        return lastRead;
      };
      return { ...database, readCatalog };
    },
    mend: async ({ details }, database) =>
      lastRead !== undefined &&
      isFixable(details, lastRead, options) &&
      (await evolve(details, lastRead, database, options)),
  };
}

function isFixable({ code, table, column }: HaltDetails, catalog: Catalog, { settings }: EvolveOptions): boolean {
  if (code === "unknown-table") return settings.onUnknownTable === "create";
  if (code === "unknown-column") return settings.onUnknownColumn === "add";
  const columns = catalog.tables.find((each) => qualifiedName(each) === table)?.columns ?? [];
  return code === "bad-value" && columns.some((each) => each.name === column && isGuessed(each));
}

async function evolve(halt: HaltDetails, seen: Catalog, database: Database, options: EvolveOptions): Promise<boolean> {
  const { settings } = options;
  const { survey, unread, strays } = await lookAhead(halt, seen, database, options);
  const stray = halt.code === "unknown-table" && strays.get(halt.table ?? "");
  if (stray) throw new Halt(stray);
  const ddl = await ENGINES[database.engine].ddl();
  return await withDdlLock(database.query, ddl, async () => {
    // Another runner may have been here first, and a step planned from an older catalog could narrow its column.
    const catalog = await database.readCatalog(settings.schemas);
    if (catalog.version !== seen.version) return true;
    const { changes, halts } = draftChanges(survey.tables, { catalog, settings, ddl, unattended: true });
    const allowed = changes.filter((step) => isAllowed(step, settings) && !strays.has(step.table));
    const own = allowed.filter((step) => step.table === halt.table && step.action !== "create-schema");
    const due = [
      ...allowed.filter((step) => step.action === "create-schema" && step.schema === own[0]?.schema),
      ...own,
    ];
    if (due.length === 0) {
      const obstacle = [...halts, ...unread].find(({ table }) => table === halt.table);
      if (obstacle && halt.code !== "bad-value") throw new Halt(obstacle);
      return false;
    }
    for (const step of due) await take(step, database, options);
    // Create the other new tables too. If one fails, the stream halts only when it reaches that table.
    for (const step of allowed.filter((each) => each.action === "create-table" && !due.includes(each))) {
      await take(step, database, options).catch((error) => (error instanceof Halt ? undefined : Promise.reject(error)));
    }
    return (await database.readCatalog(settings.schemas)).version !== catalog.version;
  });
}

async function lookAhead(halt: HaltDetails, catalog: Catalog, database: Database, options: EvolveOptions) {
  const { settings, stream } = options;
  const progress = await database.state.stream(stream).history();
  const preview = new Preview({ ...options, report: () => undefined }, catalog, progress);
  const survey = new Survey(settings, catalog, await ENGINES[database.engine].ddl());
  const drift = new Drift(halt, catalog, settings);
  const unread: HaltDetails[] = [];
  await preview.read(nearby((await preview.list()).waiting, halt.file), {
    event: (event, origin) => drift.admits(event, origin.file) && survey.add(event, origin),
    halt: ({ details }) => unread.push(explainUnnamed(details)),
  });
  return { survey, unread, strays: drift.strays };
}

/** The file that halted, and as many of the others as the budget allows, in their order. */
function nearby(waiting: readonly WaitingFile[], halted: string | undefined): WaitingFile[] {
  let bytes = 0;
  return waiting.filter(({ file }) => {
    if (file.name === halted) return true;
    bytes += file.size;
    return bytes <= LOOK_AHEAD_BYTES;
  });
}

async function take(step: SchemaChange, database: Database, { report }: EvolveOptions): Promise<void> {
  const { table, column, file, line, statements, key } = step;
  try {
    await database.transaction(async ({ query }) => {
      for (const statement of statements) await query(statement);
    });
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    const cause = `the database refused to ${step.action.replace("-", " ")} for ${table}: ${error.message.split("\n")[0]}`;
    const remedy =
      "Give Tidegate's user the right to do that, or run the SQL that `tidegate schema` prints with --to or --stack.";
    throw new Halt({ code: "target", cause, remedy, table, column, file, line });
  }
  report({ event: "ddl", statement: statements[0] ?? "" });
  if (key?.columns.length === 0) {
    const problem = `${table} has no key, so a row that comes twice is added twice, and an update must give the old row.`;
    const message = `${problem} If it has one, declare it as "key" under "tables".`;
    report({ event: "warning", code: "no-key", message });
  } else if (key?.guess) {
    const message = `The key of ${table}, ${key.columns.join(", ")}, is a guess. A row replaces any other with the same key.`;
    report({ event: "warning", code: "guessed-key", message });
  }
}
