import { text } from "node:stream/consumers";
import type { Command } from "commander";
import type { Result } from "../../apply/session.ts";
import { readTextFile } from "../../config/file.ts";
import { UsageError } from "../../model/errors.ts";
import { addCommand } from "../command.ts";
import { addDatabaseOptions, addressOf, withDatabase } from "../database-options.ts";
import { addStackOptions, printResult, type SiteFlags, stackOf } from "../site-options.ts";
import { counted, printError, table } from "../terminal.ts";

interface SqlFlags extends SiteFlags {
  readonly file?: string;
  readonly dataApi: boolean;
}

export function addSql(program: Command): void {
  const command = addCommand(program, "sql", {
    summary: "run SQL on a stack's private cluster, a server or the embedded database",
    description:
      "Runs a statement, or several as one transaction, and prints the rows. On a stack it goes by the Data API as " +
      "the administrator or, where the cluster has none, by the admin function as Tidegate's own user.",
    examples: ['sql "select * from orders"', "sql --file add-column.sql --stack Tidegate"],
  }).argument("[statement]", "the SQL, or - to read it from standard input");
  addDatabaseOptions(addStackOptions(command))
    .option("--file <file>", "a script to run")
    .option("--no-data-api", "use the admin function, which may take 15 minutes where the Data API stops at 45 s")
    .option("--json", "print a line of JSON for each statement, with every value as text")
    .action(sql);
}

async function sql(statement: string | undefined, flags: SqlFlags): Promise<void> {
  const stack = stackOf(flags);
  const script = await readScript(statement, flags);
  const results = stack === undefined ? await runHere(script, flags) : await runOnStack(script, { ...flags, stack });
  for (const result of results) printResult(flags, result, resultText);
}

async function readScript(statement: string | undefined, { file }: SqlFlags): Promise<string> {
  if (statement === undefined && file !== undefined) return readTextFile(file);
  if (statement === undefined || file !== undefined)
    throw new UsageError("Give a statement or --file, one of the two.");
  return statement === "-" ? await text(process.stdin) : statement;
}

async function runHere(script: string, flags: SqlFlags): Promise<Result[]> {
  const { runStatements } = await import("../../operations/sql.ts");
  return await withDatabase(addressOf(flags), (database) => runStatements(database, script));
}

async function runOnStack(script: string, flags: SqlFlags & { readonly stack: string }): Promise<Result[]> {
  const { runStatements, sql } = await import("../../operations/sql.ts");
  const { dataApiSession, NoDataApi } = await import("../../operations/remote/data-api.ts");
  const site = await (await import("../sites/stack.ts")).stackSite(flags);
  const secret = site.pipeline.AdminSecretArn;
  if (flags.dataApi && secret !== undefined) {
    try {
      return await runStatements(dataApiSession(site.pipeline, secret, printError), script);
    } catch (error) {
      if (!(error instanceof NoDataApi)) throw error;
      printError("The cluster has no Data API, so this runs in the admin function, as Tidegate's own user.");
    }
  }
  // All of a pipeline's streams share its database.
  return await site.run(sql, { script }, (await site.streams())[0]);
}

function resultText({ columns, rows, count }: Result): string {
  if (columns.length === 0) return count > 0 ? `Done: ${counted(count, "row")}.` : "Done.";
  const cells = rows.map((row) => row.map((value) => value ?? "NULL"));
  return `${table(columns, cells)}\n(${counted(rows.length, "row")})`;
}
