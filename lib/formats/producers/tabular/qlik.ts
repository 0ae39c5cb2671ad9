/** Qlik Replicate's files: a table's load, and its change table, whose own columns share a prefix. */
import type { Cell } from "../../../model/change.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import type { FieldColumns, RowReader } from "../../tabular.ts";
import { type ChangeTable, changeTableRows, rowOf } from "./change-table.ts";
import { changeSequences } from "./positions.ts";
import { type Draft, indexOfColumn, type TabularProducer, textAt } from "./rows.ts";

const USUAL_PREFIX = "header__";
const HEADER_COLUMNS = [
  "change_seq",
  "change_mask",
  "data_mask",
  "stream_position",
  "operation",
  "transaction_id",
  "timestamp",
  "partition_name",
];

/** The prefix can be changed. Another is believed only where two columns have it. */
function prefixOf(names: readonly string[]): string | undefined {
  const lower = names.map((name) => name.toLowerCase());
  return lower
    .flatMap((name) => /^(.+)change_oper$/.exec(name)?.[1] ?? [])
    .find((prefix) => prefix === USUAL_PREFIX || lower.includes(`${prefix}change_seq`));
}

/**
 * A column that the source did not log is written as NULL. The mask has a bit for each field, lowest first, which is
 * set if the update changed it. So a NULL whose bit is clear must not overwrite a value.
 */
function keepUnchanged(change: Draft, mask: Cell, fieldOfCell: readonly number[]): void {
  const bits = typeof mask === "string" ? Buffer.from(mask.replace(/^[0\\]x/i, ""), "hex") : mask;
  if (!(bits instanceof Uint8Array) || bits.length === 0) return;
  const isChanged = (field = 0) => ((bits[field >> 3] ?? 0) >> (field & 7)) & 1;
  // A mask that marks one of Qlik's own columns is counted in some other way.
  if (change.layout.columns.some(({ optional }, index) => optional && isChanged(fieldOfCell[index]))) return;
  change.cells = change.cells.map((cell, index) =>
    cell === null && !isChanged(fieldOfCell[index]) ? undefined : cell,
  );
}

function rows(header: FieldColumns, file: InputFile, context: ReadContext): RowReader {
  const prefix = prefixOf(header.map((column) => column?.name ?? "")) ?? USUAL_PREFIX;
  const opColumn = `${prefix}change_oper`;
  const isOwn = (name: string) => HEADER_COLUMNS.some((own) => prefix + own === name.toLowerCase());
  const row = rowOf(header, { opColumn, isOwn, source: file.description?.source }, file, context);
  const sequenceAt = indexOfColumn(header, `${prefix}change_seq`);
  const maskAt = indexOfColumn(header, `${prefix}change_mask`);
  const entryOf = changeSequences(file, context);
  const layout: ChangeTable = {
    opColumn,
    codes: { I: "insert", U: "update", D: "delete", B: "before" },
    txColumn: `${prefix}transaction_id`,
    timeColumn: `${prefix}timestamp`,
    row,
    complete(change, fields, kind) {
      change.logEntry = entryOf(textAt(fields, sequenceAt));
      if (kind === "update" && maskAt >= 0) keepUnchanged(change, fields[maskAt], row.indexes);
    },
  };
  return changeTableRows(layout, header, file);
}

export const qlik: TabularProducer = {
  name: "qlik",
  recognises: (names) => prefixOf(names) !== undefined,
  opColumnIn: (names) => `${prefixOf(names)}change_oper`,
  nullWords: ["attNULL"],
  rows,
};
