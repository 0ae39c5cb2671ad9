/** Runs one plan under a savepoint, and keeps it only if every statement did what was expected. */
import type { Halt } from "../../model/errors.ts";
import type { Conflicts } from "../../model/events.ts";
import type { Row } from "../../model/row.ts";
import { type Channel, catalogChanged } from "../channel.ts";
import type { Dialect } from "../dialect.ts";
import { ambiguousKey } from "../halts.ts";
import { addConflicts, type Write } from "../planning/conflicts.ts";
import type { Plan } from "../planning/plan.ts";
import type { Planned } from "../planning/single-writes.ts";
import { faultOf, type Result, type SqlError, type Statement } from "../session.ts";
import type { Profile } from "../tables/profile.ts";

/** The first thing that went wrong in an attempt. With neither `row` nor `table`, it was a deferred constraint. */
export interface AttemptFailure {
  /** The change, if it went singly. */
  readonly row?: Row | undefined;
  /** The table, if a set-based statement is to blame. */
  readonly table?: Profile | undefined;
  readonly error?: SqlError;
  readonly halt?: Halt;
  /** If the first thing was a wrong guess: it, and those after it. */
  readonly wrong?: readonly { readonly write: Write; readonly found: boolean }[];
}

const isExpected = ({ expect, shortfall }: Planned, { count }: Result) =>
  expect === undefined || count === expect || (shortfall !== undefined && count < expect);

const blame = ({ write, profile }: Planned): AttemptFailure => (write ? { row: write.row } : { table: profile });

function failureOf(
  statements: readonly Planned[],
  results: readonly Result[],
  error: SqlError | undefined,
): AttemptFailure | undefined {
  const odd = statements.flatMap((planned, at) => {
    const result = results[at];
    return result && !isExpected(planned, result) ? [{ planned, count: result.count }] : [];
  });
  const [first] = odd;
  if (!first) return error && { ...blame(statements[results.length] as Planned), error };
  const { write, otherwise } = first.planned;
  if (!write) return blame(first.planned);
  if (first.count > 1 && !write.otherwise) return { row: write.row, halt: ambiguousKey(write.row, write.profile) };
  if (otherwise) return { row: write.row, halt: otherwise() };
  const wrong = odd.flatMap(({ planned, count }) =>
    planned.write && !planned.otherwise ? [{ write: planned.write, found: count > 0 }] : [],
  );
  return { row: write.row, wrong };
}

function countConflicts(plan: Plan, results: readonly Result[], conflicts: Map<string, Conflicts>): void {
  for (const [table, counts] of plan.conflicts) {
    addConflicts(conflicts, table, "insertExists", counts.insertExists);
    addConflicts(conflicts, table, "updateMissing", counts.updateMissing);
  }
  plan.statements.forEach(({ profile, shortfall, expect }, at) => {
    if (shortfall !== "conflict" || expect === undefined || !profile) return;
    addConflicts(conflicts, profile.name, "deleteMissing", expect - (results[at]?.count ?? expect));
  });
}

/** Checks the definitions that the plan relies on. Only a write that goes singly can cascade. */
export function catalogCheck(dialect: Dialect, plan: Plan): Statement {
  const tables = new Set([...plan.tables].map((profile) => profile.table));
  const cascading = new Set<Profile>();
  for (const { write } of plan.statements) if (write && write.op !== "insert") cascading.add(write.profile);
  for (const profile of cascading) for (const table of profile.cascades) tables.add(table);
  return dialect.unchanged([...tables]);
}

/** Adds to `conflicts` if it succeeds. */
export async function attempt(
  channel: Channel,
  dialect: Dialect,
  plan: Plan,
  conflicts: Map<string, Conflicts>,
): Promise<AttemptFailure | undefined> {
  const { statements } = plan;
  const checks = plan.tables.size > 0 ? [catalogCheck(dialect, plan)] : [];
  channel.savepoint("attempt");
  const { results, error } = await channel.send(statements.map((planned) => planned.statement).concat(checks));
  if (results.slice(statements.length).some((result) => result.count !== 1)) throw catalogChanged();
  if (error && results.length >= statements.length) throw faultOf(error);
  const failed = failureOf(statements, results, error) ?? plan.doomed;
  if (!failed) {
    channel.release("attempt");
    countConflicts(plan, results, conflicts);
    return undefined;
  }
  channel.undo("attempt");
  // MySQL's settings are not rolled back.
  const { enter, leave } = dialect.withoutForeignKeys;
  if (statements.some(({ statement }) => statement === enter)) await channel.mustRun([leave]);
  return failed;
}
