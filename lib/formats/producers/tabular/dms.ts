/** The rows of AWS DMS, in CSV and Parquet alike, once their columns are known. */

import type { FormatSettings } from "../../../config/format.ts";
import type { Cell, Operation, SourceColumn, TableName } from "../../../model/change.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import { type FieldColumns, type FieldRecord, fromFirstRecord, type RowReader } from "../../tabular.ts";
import { ambiguous } from "../../unreadable.ts";
import { withDecoder } from "../values/dms.ts";
import { refusingForeignOperations } from "./foreign-operations.ts";
import { tableOf, unknownOperation } from "./halts.ts";
import { hasColumn, isOperationWord, isTimestamp, sameName } from "./names.ts";
import { changeSequences } from "./positions.ts";
import { changeOf, hasValue, Image, indexOfColumn, setOldRow, type TabularProducer, textAt } from "./rows.ts";

/** What each field of one table's rows holds. An index of -1 means that the rows have no such field. */
export interface DmsShape {
  readonly table: TableName;
  readonly columns: FieldColumns;
  readonly opAt: number;
  readonly timestampAt: number;
  /** The file names its columns. */
  readonly isNamed?: boolean;
  /** The source transaction of rows that have no timestamp. */
  readonly tx?: string | undefined;
}

const OPERATIONS = new Map<Cell, Operation>(
  (["insert", "update", "delete"] as const).flatMap((op) =>
    [op, op.charAt(0), op.charAt(0).toUpperCase()].map((word) => [word, op]),
  ),
);

export function dmsOperation(field: Cell): Operation {
  const op = OPERATIONS.get(field) ?? OPERATIONS.get(String(field).trim().toLowerCase());
  if (op) return op;
  throw unknownOperation(
    "the operation's field",
    "I, U or D. If the rows have no operation, set format.opColumn to false",
    field,
  );
}

/** The column whose old value this one holds, if it is a before image of one of these. */
export function beforeImageOf(name: string, names: readonly string[], settings: FormatSettings): string | undefined {
  const { beforeImageSuffix: suffix = "", beforeImagePrefix: prefix = suffix ? "" : "BI_" } = settings;
  const base = name.slice(prefix.length, name.length - suffix.length);
  if (base === name || !sameName(prefix + base + suffix, name)) return undefined;
  return names.find((other) => sameName(other, base));
}

export const isAddedColumn = (name: string, settings: FormatSettings): boolean =>
  /^AR_H_/i.test(name) ||
  [...(settings.addedColumns ?? []), settings.positionColumn ?? ""].some((added) => sameName(added, name));

function imagesOf({ table, columns, timestampAt }: DmsShape, settings: FormatSettings): [row: Image, old: Image] {
  const names = columns.flatMap((column) => column?.name ?? []);
  const bases = columns.map((column) => column && beforeImageOf(column.name, names, settings));
  const decoded = (column: SourceColumn) => withDecoder(column, settings);
  const row = columns.map((column, index) => {
    if (!column || bases[index]) return undefined;
    return index === timestampAt || isAddedColumn(column.name, settings)
      ? { ...column, optional: true }
      : decoded(column);
  });
  const old = columns.map((column, index) => {
    const name = bases[index];
    return column && name ? decoded({ ...column, name }) : undefined;
  });
  return [new Image(table, row, `dms ${settings.binary}`), new Image(table, old, `dms ${settings.binary}`)];
}

/** No file can show these two faults, and only DMS's settings prevent them. They matter from the first update. */
function warnOfGaps(context: ReadContext, hasBeforeImage: boolean): void {
  if (context.settings.notSentValue === undefined) {
    context.warn(
      "dms-unlogged-columns",
      "DMS writes a column that the source did not log as NULL, and an update then overwrites its value. Log all columns at the source, or for CSV set UseCsvNoSupValue and CsvNoSupValue in DMS and the same text as format.notSentValue.",
    );
  }
  if (!hasBeforeImage) {
    context.warn(
      "dms-key-changes",
      "These DMS files have no BI_ columns, so an update that changes a key leaves the old row behind. If keys can change, add an add-before-image-columns rule to the DMS task.",
    );
  }
}

/** The fields that are named like before images, though the table has columns of those names. */
function beforeImagesInTarget({ table, columns, isNamed }: DmsShape, context: ReadContext): number[] {
  const { settings } = context;
  if (!isNamed || settings.beforeImagePrefix !== undefined || settings.beforeImageSuffix !== undefined) return [];
  const names = columns.flatMap((column) => column?.name ?? []);
  return columns.flatMap((column, index) =>
    column && beforeImageOf(column.name, names, settings) && hasColumn(table, column.name, context) ? index : [],
  );
}

const ownBeforeImage = (name: string | undefined) =>
  ambiguous(
    `column ${JSON.stringify(name)} is named like a before image, but has a value in a new row`,
    `If it is the table's own, set format.beforeImagePrefix to "". If it is a before image, set that to "BI_".`,
  );

const changeInLoad = () =>
  ambiguous(
    "the first field was taken for DMS's operation, but a load file holds only inserts",
    "If that field is the table's own, set format.opColumn to false.",
  );

export function dmsRows(shape: DmsShape, file: InputFile, context: ReadContext): RowReader {
  const { opAt, timestampAt, columns } = shape;
  const [row, old] = imagesOf(shape, context.settings);
  const hasBeforeImage = old.layout.columns.length > 0;
  const commitAt = indexOfColumn(columns, "AR_H_COMMIT_TIMESTAMP");
  // A load row carries the time of its transfer, which is no commit.
  const timeAt = file.load ? -1 : commitAt < 0 ? timestampAt : commitAt;
  const doubtful = beforeImagesInTarget(shape, context);
  const sequenceAt = indexOfColumn(columns, context.settings.positionColumn ?? "AR_H_CHANGE_SEQ");
  const entryOf = changeSequences(file, context);
  const isRegular = columns.every((column, at) => column || at === opAt || at === timestampAt);
  if (file.load && isRegular && !hasBeforeImage && sequenceAt < 0) {
    context.onLoadShape?.({ isCell: columns.map(Boolean), opAt });
  }
  let warned = false;
  return (record, events) => {
    const given = opAt < 0 ? "upsert" : dmsOperation(record.fields[opAt]);
    if (file.load && opAt >= 0 && given !== "insert") throw changeInLoad();
    const op = file.load ? "upsert" : given;
    const time = textAt(record.fields, timeAt);
    const change = changeOf(record, op, row, time ?? shape.tx, time);
    if (sequenceAt >= 0) change.logEntry = entryOf(textAt(record.fields, sequenceAt));
    if (op === "insert" || op === "upsert") {
      for (const index of doubtful) if (hasValue(record.fields[index])) throw ownBeforeImage(columns[index]?.name);
    } else if (op === "update") {
      if (!warned) warnOfGaps(context, hasBeforeImage);
      warned = true;
      if (hasBeforeImage) setOldRow(change, old, old.cells(record.fields));
    }
    events.push(change);
  };
}

/** DMS puts its timestamp first, as text, and always with six decimals. */
export const isDmsTimestamp = (field: Cell): boolean => isTimestamp(field) && /\.\d{6}$/.test(String(field));

/** Where a column that the file or the target names holds DMS's timestamp, or -1. */
export function timestampIndex(columns: FieldColumns, from: number, first: FieldRecord, context: ReadContext): number {
  const stated = context.settings.timestampColumn;
  if (stated !== undefined) return stated === false ? -1 : indexOfColumn(columns, stated);
  const column = columns[from];
  const field = first.fields[from];
  if (!column || (column.type && column.type.kind !== "text")) return -1;
  if (/dms|cdc|commit|^_*(ts|timestamp)$/i.test(column.name)) return isTimestamp(field) ? from : -1;
  if (!isDmsTimestamp(field)) return -1;
  context.warn(
    "dms-timestamp-column",
    `Column ${JSON.stringify(column.name)} is taken for DMS's commit timestamp, and is dropped if the target lacks it. Set format.timestampColumn to its name, or to false if it is the table's own.`,
  );
  return from;
}

/** Anywhere but at the start of a change file, a column called Op is the table's own unless its value says otherwise. */
function opIndex(header: FieldColumns, first: FieldRecord, file: InputFile, context: ReadContext): number {
  const { opColumn } = context.settings;
  const at = opColumn === false ? -1 : indexOfColumn(header, "Op");
  if (at < 0) return at;
  if (file.load) return at === 0 && first.fields[at] === "I" ? at : -1;
  if (at === 0 || opColumn) return at;
  if (!isOperationWord(first.fields[at])) return -1;
  if (!hasColumn(file.table, "Op", context)) return at;
  throw ambiguous(
    `column "Op" could be DMS's operation or the table's own`,
    "Set format.opColumn to true if it is the operation, or to false if not.",
  );
}

function rows(header: FieldColumns, file: InputFile, context: ReadContext): RowReader {
  return fromFirstRecord((first) => {
    const opAt = opIndex(header, first, file, context);
    if (opAt < 0 && context.settings.opColumn && !file.load) {
      throw ambiguous('the header has no column "Op"', "Leave format.opColumn out, or correct the header.");
    }
    const columns = opAt < 0 ? header : header.with(opAt, undefined);
    const timestampAt = timestampIndex(columns, opAt === 0 ? 1 : 0, first, context);
    const read = dmsRows({ table: tableOf(file), columns, opAt, timestampAt, isNamed: true }, file, context);
    return opAt < 0 && !file.load ? refusingForeignOperations(read, header, file, context) : read;
  });
}

/**
 * Its manual gives NULL as the default for `CsvNullValue`, while its real files have an empty field.
 * Qlik Replicate's load files, which may have attNULL, look the same as DMS's.
 */
export const dms: TabularProducer = { name: "dms", recognises: () => false, nullWords: ["NULL", "attNULL"], rows };
