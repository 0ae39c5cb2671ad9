import type { ControlEntry } from "../../commit/transaction.ts";
import { type Ddl, qualifiedName } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { FilePosition } from "../../model/events.ts";
import { describeDdl } from "../../schema/follow/describe.ts";
import type { DdlStep } from "../../schema/follow/step.ts";

export const placeOf = ({ origin, control }: ControlEntry): FilePosition => ({
  file: origin.file.name,
  line: control.line,
});

const SKIP = "`tidegate skip` leaves the record out, and keeps its transaction's rows.";

const halt = (ddl: Ddl, at: FilePosition, problem: string, remedy: string, sensitive?: string) =>
  new Halt({
    code: "ddl",
    cause: `the source ${describeDdl(ddl)}, ${problem}`,
    remedy,
    table: qualifiedName(ddl.table),
    ...at,
    atSchemaChange: true,
    sensitive,
  });

/** A longer remedy would lose its middle. */
const LONGEST_SQL = 1500;

function toRun(statements: readonly string[]): string {
  const sql = statements.map((each) => `${each};`).join(" ");
  const what =
    sql.length > LONGEST_SQL && statements.length > 1
      ? "`tidegate check` prints the SQL to run in the target, which is too long to give here."
      : `Run this in the target: ${sql}`;
  return `${what} If the stream still halts here, as it does after a swap of names, ${SKIP}`;
}

export const notFollowed = (ddl: Ddl, at: FilePosition, statements: readonly string[]): Halt =>
  halt(
    ddl,
    at,
    "and the target does not have that change",
    `${toRun(statements)} To have such changes followed, set onDdl to "apply".`,
  );

export const unordered = (ddl: Ddl, at: FilePosition, statements: readonly string[]): Halt =>
  halt(
    ddl,
    at,
    "but the record has no order among the rows of other lanes",
    `Wait until the rows from before it are applied. ${toRun(statements)}`,
  );

export const cannotFollow = (ddl: Ddl, at: FilePosition, { why, repair }: NonNullable<DdlStep["refusal"]>): Halt =>
  halt(ddl, at, `which onDdl cannot follow: ${why}`, `${repair}. If the stream still halts here, ${SKIP}`);

export const databaseRefused = (ddl: Ddl, at: FilePosition, statement: string, problem: string, detail: string): Halt =>
  halt(
    ddl,
    at,
    `but the target refused it: ${problem}`,
    `Put right what stops this, or make the change by hand: ${statement}; ${SKIP}`,
    detail,
  );

export const insideRuleTransaction = (at: FilePosition): Halt =>
  new Halt({
    code: "ddl",
    cause: "a schema change comes inside a transaction of transaction-control, where it cannot be followed",
    remedy: `Make the change by hand, or set onDdl to "ignore". If the stream still halts here, ${SKIP}`,
    ...at,
    atSchemaChange: true,
  });
