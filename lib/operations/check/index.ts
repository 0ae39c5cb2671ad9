/** Lists all that stands between a stream's waiting files and its target. It writes nothing. This is `tidegate check`. */

import { SqlError } from "../../apply/session.ts";
import { commitWarnings } from "../../config/implied.ts";
import { ENGINES } from "../../engines/index.ts";
import { Halt, Transient, Unavailable } from "../../model/errors.ts";
import type { Report } from "../../model/events.ts";
import { NO_CATALOG } from "../../pipeline/options.ts";
import { NO_PROGRESS } from "../../pipeline/preview.ts";
import { guardGuessedColumns } from "../../schema/types/guessed-columns.ts";
import type { OperationContext } from "../operation.ts";
import { type Coverage, checkFiles } from "./files.ts";
import { type Found, type Problem, Problems } from "./problems.ts";

export type Findings = Awaited<ReturnType<typeof checkStream>>;

const NOTHING_READ: Coverage = { files: 0, filesRead: 0, changes: 0, tables: 0 };

const ROUTES = {
  bucket: "Check that the function's subnets have a route to a gateway endpoint for S3.",
  checkpoints: "Check that the function's subnets have a route to a gateway endpoint for DynamoDB.",
  database: "Check that it is running, and that its security group lets the function in.",
} as const;

/** Reading stops after `limitSeconds`. */
export async function checkStream(context: OperationContext, limitSeconds = Infinity) {
  const { stream, settings, clock, checkpoints } = context;
  const untilMs = clock.now() + 1000 * limitSeconds;
  const problems = new Problems();
  const report: Report = (event) => {
    if (event.event === "warning") problems.warn({ ...asProblem(event.message), code: event.code, file: event.file });
  };
  for (const message of commitWarnings(settings.commit)) report({ event: "warning", code: "commit-rule", message });

  async function reach<T>(service: string, route: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      problems.halt(faultOf(error, service, checkpoints ? route : "Check its address, and that it is running."));
      return undefined;
    }
  }

  const [inbox, target] = await Promise.all([
    reach(checkpoints ? "S3" : "the stream's files", ROUTES.bucket, async () => {
      const opened = await context.inbox();
      if (opened.kind === "bucket") await opened.list("", 1);
      return opened;
    }),
    reach("the database", ROUTES.database, async () => {
      const database = await context.database();
      const [catalog, ddl] = [await context.readCatalog(), await ENGINES[database.engine].ddl()];
      return { database, catalog: await guardGuessedColumns(catalog, database, ddl, settings.values) };
    }),
    reach("DynamoDB", ROUTES.checkpoints, async () => checkpoints?.read(stream)),
  ]);
  const progress =
    target && (await reach("the database", ROUTES.database, async () => (await context.store()).history()));
  const parts = { stream, problems, untilMs, progress: progress ?? NO_PROGRESS, catalog: NO_CATALOG, ...target };
  const coverage =
    inbox &&
    (await reach("the files or the database", "Run the check again.", () =>
      checkFiles({ inbox, settings, clock, report }, parts),
    ));
  return { ...(coverage ?? NOTHING_READ), problems: problems.list() };
}

/** A message's first sentence says what is wrong, and the rest what to do. */
function asProblem(message: string): Pick<Problem, "cause" | "remedy"> {
  const [, cause = message, remedy = ""] = /^(.*?)\.(?:\s+(\p{Lu}.*))?$/su.exec(message) ?? [];
  return { cause, remedy };
}

function faultOf(error: unknown, service: string, route: string): Found {
  if (error instanceof Halt) return error.details;
  if (error instanceof SqlError)
    return { code: "target", cause: error.diagnosis.problem, remedy: error.diagnosis.remedy };
  if (!(error instanceof Transient || error instanceof Unavailable)) throw error;
  const { cause, remedy } = asProblem(error.message);
  return { code: "unreachable", cause: `${service} cannot be reached: ${cause}`, remedy: remedy || route };
}
