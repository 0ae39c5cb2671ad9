/** DMS CSV that names no columns: the first row of each table has to fit exactly one layout. */

import type { FormatSettings } from "../../../config/format.ts";
import { type Cell, qualifiedName, type TableName } from "../../../model/change.ts";
import type { Halt } from "../../../model/errors.ts";
import { fieldCount, withDelimiterHint } from "../../csv/row-checks.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import { Memo } from "../../layouts.ts";
import { remembered } from "../../seek.ts";
import { type FieldRecord, fromFirstRecord, type RowReader } from "../../tabular.ts";
import { ambiguous, unreadable } from "../../unreadable.ts";
import {
  beforeImageOf,
  type DmsShape,
  dmsOperation,
  dmsRows,
  isAddedColumn,
  isDmsTimestamp,
  timestampIndex,
} from "./dms.ts";
import { tableOf } from "./halts.ts";
import { isCdcTxnFile, isDmsControlTable, isOperationWord, isTimestamp, namesTablesInRows, sameName } from "./names.ts";
import { changeOf, Image, textAt } from "./rows.ts";

/** The fields before a row's own, as far as they are certain. */
interface Lead {
  readonly width: number;
  readonly opAt: number;
  readonly timestampAt: number;
}

const WIDER = "If the source gained a column, add it at the end of the target table.";
const NARROWER = "If the row is a title or a note, remove it.";

function misfit(table: TableName, fields: readonly Cell[], width: number, expected: string): Halt {
  const halt = ambiguous(
    `the row has ${fieldCount(fields.length)} and the file has no header, but ${expected}`,
    `${fields.length > width ? WIDER : NARROWER} Otherwise list the source's columns, in order, in tables.${JSON.stringify(qualifiedName(table))}.sourceColumns. If DMS adds fields, name them in format.timestampColumn, format.addedColumns or format.opColumn. With AddColumnName, DMS writes a header.`,
  );
  return withDelimiterHint(halt, fields, width);
}

/** The lists of columns that a row may have after its lead. A load file may lack those that rules add. */
function columnLists(known: readonly string[], load: boolean, settings: FormatSettings): (readonly string[])[] {
  const { addedColumns = [], timestampColumn } = settings;
  const stated = timestampColumn ? [timestampColumn, ...addedColumns] : addedColumns;
  const own = known.filter((name) => !stated.some((other) => sameName(other, name)));
  const all = [...own, ...addedColumns];
  if (!load) return [all];
  const withoutOld = all.filter((name) => !beforeImageOf(name, all, settings));
  const bare = withoutOld.filter((name) => !isAddedColumn(name, settings));
  return [all, withoutOld, bare].filter((list, index, lists) => list.length !== lists[index - 1]?.length);
}

/** Whether the field after the lead can be, and can fail to be, DMS's timestamp. */
function timestampChoices(lead: Lead, fields: readonly Cell[], { timestampColumn }: FormatSettings): boolean[] {
  if (lead.timestampAt >= 0 || timestampColumn === false) return [false];
  if (timestampColumn !== undefined) return [true];
  // If the next field would fit a timestamp column too, the first may be the table's own, with a new column at the end.
  const next = fields[lead.width + 1];
  const certain = isTimestamp(fields[lead.width]) && next !== null && !isTimestamp(next);
  return certain ? [true, false] : [false];
}

function shapeOf(
  table: TableName,
  known: readonly string[],
  leads: Lead[],
  first: FieldRecord,
  file: InputFile,
  context: ReadContext,
): DmsShape {
  const { settings } = context;
  const { fields } = first;
  const lists = columnLists(known, file.load, settings);
  // After a seek, `first` may not be the table's first row.
  const decided = remembered<{ stamped?: boolean; timestampAt?: number }>(file, `dms ${qualifiedName(table)}`, {});
  const shapes = leads.flatMap((lead) =>
    (decided.stamped === undefined ? timestampChoices(lead, fields, settings) : [decided.stamped]).flatMap((stamped) =>
      lists.map((names) => {
        const columns = [...Array<undefined>(lead.width + Number(stamped)), ...names.map((name) => ({ name }))];
        const timestampAt = stamped ? lead.width : lead.timestampAt;
        if (timestampAt >= 0 && settings.timestampColumn) columns[timestampAt] = { name: settings.timestampColumn };
        return { table, columns, opAt: lead.opAt, timestampAt, from: lead.width, stamped };
      }),
    ),
  );
  const [shape, other] = shapes.filter(({ columns }) => columns.length === fields.length);
  if (!shape) {
    const widths = shapes.map(({ columns }) => columns.length);
    const width = widths.find((each) => each === fields.length - 1) ?? widths.at(-1) ?? 0;
    throw misfit(table, fields, width, `a row of ${qualifiedName(table)} should have ${width}`);
  }
  if (other) throw misfit(table, fields, fields.length, "they fit more than one layout");
  decided.stamped = shape.stamped;
  if (shape.timestampAt >= 0) return shape;
  // The target may keep DMS's timestamp as its own first column.
  decided.timestampAt ??= isDmsTimestamp(fields[shape.from])
    ? timestampIndex(shape.columns, shape.from, first, context)
    : -1;
  return { ...shape, timestampAt: decided.timestampAt };
}

function checkedRows(shape: DmsShape, file: InputFile, context: ReadContext): RowReader {
  const read = dmsRows(shape, file, context);
  const width = shape.columns.length;
  return (record, events) => {
    const { fields } = record;
    if (fields.length !== width) throw misfit(shape.table, fields, width, `the rows before it have ${width}`);
    read(record, events);
  };
}

function perTableLeads([first]: readonly Cell[], load: boolean, { opColumn }: FormatSettings): Lead[] {
  const withOp = { width: 1, opAt: 0, timestampAt: -1 };
  const without = { width: 0, opAt: -1, timestampAt: -1 };
  if (opColumn === false) return [without];
  if (load) return first === "I" ? [withOp, without] : [without];
  return opColumn || isOperationWord(first) ? [withOp] : [without];
}

/** A skipped table's rows are passed on without their columns, to be counted. */
function skippedRows(table: TableName, txOf: (record: FieldRecord) => string | undefined): RowReader {
  const image = new Image(table, [], "dms");
  return (record, events) => events.push(changeOf(record, "upsert", image, txOf(record)));
}

function perTableRows(first: FieldRecord, file: InputFile, context: ReadContext): RowReader {
  const table = tableOf(file);
  const known = context.columnsOf(table);
  if (!known) return skippedRows(table, () => undefined);
  const leads = perTableLeads(first.fields, file.load, context.settings);
  return checkedRows(shapeOf(table, known, leads, first, file, context), file, context);
}

/** Operation, table, schema, then the row. AWS does not say where a timestamp goes, so it may be on either side. */
function tableInRowRows(first: FieldRecord, file: InputFile, context: ReadContext): RowReader {
  const fileTx = isCdcTxnFile(file) ? file.name : undefined;
  const readers = new Memo<RowReader>();
  const last = remembered<{ seen?: boolean; tx?: string | undefined }>(file, "dms", {});
  const stampedFirst = isTimestamp(first.fields[1]);
  const tableAt = stampedFirst ? 2 : 1;
  const lead = { width: tableAt + 2, opAt: 0, timestampAt: stampedFirst ? 1 : -1 };
  // A skipped row's layout is unknown. It joins the transaction before it, so that it splits none.
  const skippedTx = ({ fields }: FieldRecord) =>
    last.seen ? last.tx : (textAt(fields, [1, 3].find((at) => isDmsTimestamp(fields[at])) ?? -1) ?? fileTx);
  const readerFor = (table: TableName, record: FieldRecord): RowReader => {
    if (isDmsControlTable(table)) return () => {};
    const known = context.columnsOf(table);
    if (!known) return skippedRows(table, skippedTx);
    return checkedRows({ ...shapeOf(table, known, [lead], record, file, context), tx: fileTx }, file, context);
  };
  return (record, events) => {
    dmsOperation(record.fields[0]);
    const name = textAt(record.fields, tableAt);
    const schema = textAt(record.fields, tableAt + 1);
    if (name === undefined || record.fields.length < lead.width) throw unreadable("the row names no table and schema");
    readers.get(`${schema}\n${name}`, () => readerFor({ schema, name }, record))(record, events);
    const added = events.at(-1);
    if (added?.kind !== "change") return;
    last.seen = true;
    last.tx = added.tx;
  };
}

export function dmsRowsByPosition(file: InputFile, context: ReadContext): RowReader {
  return fromFirstRecord((first) => {
    const [op] = first.fields;
    const isWholeWord = isOperationWord(op) && String(op).length > 1;
    const tableInRow = context.settings.tableInRow ?? (namesTablesInRows(file) || isWholeWord || !file.table);
    return tableInRow && !file.load ? tableInRowRows(first, file, context) : perTableRows(first, file, context);
  });
}
