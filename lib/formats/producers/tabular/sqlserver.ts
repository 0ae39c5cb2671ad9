/** SQL Server's change tables, or the results of its `fn_cdc_get_` functions, exported. */
import type { InputFile, ReadContext } from "../../format.ts";
import { remembered } from "../../seek.ts";
import type { FieldColumns, RowReader } from "../../tabular.ts";
import { unreadable } from "../../unreadable.ts";
import { sortable } from "../log-entries.ts";
import { type ChangeTable, changeTableRows, rowOf } from "./change-table.ts";
import { sameName } from "./names.ts";
import { sortedEntries } from "./positions.ts";
import { indexOfColumn, type TabularProducer, textAt } from "./rows.ts";

const OP_COLUMN = "__$operation";
const LSN_COLUMN = "__$start_lsn";
const SEQUENCE_COLUMN = "__$seqval";
const FIRST = "0".repeat(20);

const isOwn = (name: string): boolean => name.startsWith("__$");

/** An LSN is ten bytes. Exporters write it in hex, with or without `0x` and colons, or in base64. */
function hexOfLsn(text: string | undefined, column: string): string {
  const digits = text?.endsWith("==") ? Buffer.from(text, "base64").toString("hex") : text?.replace(/^[0\\]x|:/gi, "");
  if (digits !== undefined && /^[\da-f]{20}$/i.test(digits)) return digits.toUpperCase();
  throw unreadable(`column "${column}" holds no LSN`, `Export it as CONVERT(varchar(22), ${column}, 1).`);
}

function rows(header: FieldColumns, file: InputFile, context: ReadContext): RowReader {
  const lsnAt = indexOfColumn(header, LSN_COLUMN);
  const sequenceAt = indexOfColumn(header, SEQUENCE_COLUMN);
  const commandAt = indexOfColumn(header, "__$command_id");
  const entryAt = sortedEntries("__$start_lsn, __$command_id, __$seqval and __$operation", file, context);
  const reached = remembered(file, "sqlserver", { order: "" });
  const layout: ChangeTable = {
    opColumn: OP_COLUMN,
    // 5 is an insert or an update, among net changes.
    codes: { 1: "delete", 2: "insert", 3: "before", 4: "update", 5: "upsert" },
    // A change table has no time, but the export can add one.
    timeColumn: "__$commit_time",
    row: rowOf(header, { opColumn: OP_COLUMN, isOwn, source: { sourceEngine: "sqlserver" } }, file, context),
    complete(change, fields, kind) {
      if (lsnAt < 0) return;
      const lsn = hexOfLsn(textAt(fields, lsnAt), LSN_COLUMN);
      const sequence = sequenceAt < 0 ? undefined : hexOfLsn(textAt(fields, sequenceAt), SEQUENCE_COLUMN);
      const command = sortable(textAt(fields, commandAt));
      const order = lsn + (command ?? sequence ?? FIRST);
      // Only the command's id orders a transaction's rows. The sequence value can go back among them.
      if (command !== undefined || order > reached.order || !reached.order.startsWith(lsn)) reached.order = order;
      change.tx = lsn;
      change.logEntry = entryAt(reached.order);
      // An update of a key is a delete and an insert with one sequence value.
      if (sequence && (kind === "delete" || kind === "insert")) change.pair = { id: sequence, required: false };
    },
  };
  return changeTableRows(layout, header, file);
}

export const sqlServer: TabularProducer = {
  name: "sqlserver",
  recognises: (names) => names.some((name) => sameName(name, OP_COLUMN)),
  opColumnIn: () => OP_COLUMN,
  // Management Studio and sqlcmd write it.
  nullWords: ["NULL"],
  rows,
};
