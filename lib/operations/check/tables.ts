/** What is lacking in the target's tables, and what will be slow or at risk in them. */

import { ForeignKeys } from "../../apply/cascades/foreign-keys.ts";
import type { TargetCatalog, TargetTable } from "../../apply/facts.ts";
import { splittingKnob } from "../../config/implied.ts";
import type { StreamSettings } from "../../config/stream.ts";
import type { CheckPart } from "../../engines/parts/check.ts";
import { qualifiedName } from "../../model/change.ts";
import { isAllowed, type SchemaChange } from "../../schema/change.ts";
import type { Survey } from "../../schema/survey/index.ts";
import type { Problems } from "./problems.ts";
import type { Use } from "./rows.ts";

const TRIGGERS_RUN = 'That is slower. If the source has already done that work, set constraints to "replica".';
const PRINTS = "`tidegate schema` with --to or --stack prints the SQL";

export function checkMissing(changes: readonly SchemaChange[], settings: StreamSettings, problems: Problems): void {
  for (const change of changes) {
    const { action, table, column, file, line } = change;
    if (action !== "create-table" && action !== "add-column") continue;
    const isTable = action === "create-table";
    const found = { code: isTable ? "unknown-table" : "unknown-column", table, column, file, line };
    const cause = isTable ? `table ${table} is not in the target` : `column "${column}" is not in ${table}`;
    const warn = (result: string, remedy: string) =>
      problems.warn({ ...found, cause: `${cause}, so ${result}`, remedy });
    const halt = (remedy: string) => problems.halt({ ...found, cause, remedy });
    if (isAllowed(change, settings)) warn("the stream will make it", `To choose the types yourself: ${PRINTS}.`);
    else if (isTable)
      halt(`Create it (${PRINTS}), set onUnknownTable to "create", or rename or skip it under "tables".`);
    else if (settings.onUnknownColumn === "ignore") warn("its values are left out", `To keep them, add it: ${PRINTS}.`);
    else halt(`Add it (${PRINTS}), or set onUnknownColumn to "add" or "ignore".`);
  }
}

/** The mapper finds this for a table that exists. */
export function checkNewKeys(changes: readonly SchemaChange[], { tables }: Survey, problems: Problems): void {
  for (const { name } of tables.filter(({ keys }) => keys.needed)) {
    const table = qualifiedName(name);
    if (!changes.some((change) => change.table === table && change.key?.columns.length === 0)) continue;
    const cause = `${table} gets updates that do not give the old row, and no key is known for it`;
    const remedy = 'Declare its "key" under "tables", or create it with a primary key.';
    problems.halt({ code: "no-key", cause, remedy, table });
  }
}

/** Tables that the engine would write to, but not with Tidegate's promises. */
export function checkRefusals(uses: readonly Use[], engine: CheckPart, isReplica: boolean, problems: Problems): void {
  for (const { table } of uses) {
    const refusal = engine.refusalOf?.(table, isReplica);
    if (!refusal) continue;
    const { code, problem, remedy } = refusal;
    problems.halt({ code, cause: problem, remedy, table: qualifiedName(table) });
  }
}

export function checkRowByRow(uses: readonly Use[], problems: Problems): void {
  for (const { table, rowByRow } of uses) {
    if (rowByRow === undefined) continue;
    const cure = table.key.length === 0 ? " A primary key makes it fast." : "";
    const name = qualifiedName(table);
    const remedy = table.triggers.length > 0 ? TRIGGERS_RUN : `That is correct but slower.${cure}`;
    problems.warn({ code: "row-by-row", cause: `${name} goes row by row: ${rowByRow}`, remedy, table: name });
  }
}

/** Order is kept within a lane only, so a child in one lane can overtake its parent in another. */
export function checkForeignKeys(uses: readonly Use[], problems: Problems): void {
  for (const child of uses) {
    const parents = uses.filter(
      (use) => use !== child && child.table.references.some(({ parent }) => parent === use.table.family),
    );
    for (const parent of parents) {
      const apart = [...child.lanes, ...parent.lanes].some((lane) => child.lanes.has(lane) !== parent.lanes.has(lane));
      if (!apart) continue;
      const table = qualifiedName(child.table);
      problems.warn({
        code: "foreign-key",
        cause: `${table} has a foreign key to ${qualifiedName(parent.table)}, and their changes come in separate files, so a row can come before the one that it refers to`,
        remedy:
          'Set constraints to "replica" until cutover, or have the producer write all tables to one series of files.',
        table,
      });
    }
  }
}

/** Where the files hold the source's cascades, and the target's foreign keys will run them all the same. */
export function checkCascades(
  uses: readonly Use[],
  catalog: TargetCatalog,
  commit: StreamSettings["commit"],
  problems: Problems,
): void {
  const keys = new ForeignKeys(catalog);
  const splitter = commit.rule === "transaction-control" ? "the commit rule" : splittingKnob(commit);
  const whyActionsRun = (table: TargetTable) => {
    if (new Set(uses.flatMap((use) => [...use.changeLanes])).size > 1) return "the changes come in several lanes";
    if (splitter) return `${splitter} can split a source transaction`;
    if (!catalog.suspendsForeignKeys) return "the database user may not set session_replication_role";
    const trigger = table.triggers.find(
      ({ ops, under }) => under !== "replica" && (ops.includes("update") || ops.includes("delete")),
    );
    if (trigger) return `its changes run ${trigger.name}`;
    return keys.endsOf(table).length === 0 ? "only the database can check its constraints" : undefined;
  };
  for (const { table, ops, holdsCascades } of uses) {
    const child = uses.find((use) => use.table.references.some((key) => key.cascades && key.parent === table.family));
    const why = child && holdsCascades && (ops.has("update") || ops.has("delete")) && whyActionsRun(table);
    if (!why) continue;
    problems.warn({
      code: "cascade",
      cause: `the files hold the cascades from ${qualifiedName(table)} to ${qualifiedName(child.table)}, and the target's foreign keys will run them too, because ${why}`,
      remedy:
        'The stream halts where it sees that leave a wrong row. To stop the actions, remove that cause or set constraints to "replica".',
      table: qualifiedName(table),
    });
  }
}
