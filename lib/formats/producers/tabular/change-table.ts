/** The reader of any table of changes: rows of one source table, with a column that says what happened to each. */
import type { Cell, Operation } from "../../../model/change.ts";
import type { Description, InputFile, ReadContext } from "../../format.ts";
import type { FieldColumns, RowReader } from "../../tabular.ts";
import { unreadable } from "../../unreadable.ts";
import { withDecoder } from "../values/dms.ts";
import { tableOf, unknownOperation } from "./halts.ts";
import { sameName } from "./names.ts";
import { changeOf, type Draft, Image, indexOfColumn, textAt } from "./rows.ts";

/** `before` is the old row of an update. The new row follows it. */
export type RowKind = Operation | "before";

/** How one producer lays out its table of changes. */
export interface ChangeTable {
  readonly opColumn: string;
  /** By the operation column's values, in upper case. */
  readonly codes: Readonly<Record<string, RowKind>>;
  readonly row: Image;
  readonly txColumn?: string | undefined;
  readonly timeColumn?: string | undefined;
  /** Adds what only this producer has, such as its position. */
  readonly complete: (change: Draft, fields: readonly Cell[], kind: RowKind) => void;
}

const OLD_ROW = { id: "update", required: true };
const NEW_ROW = { id: "update", required: false };

export function requiredColumn(header: FieldColumns, name: string): number {
  const index = indexOfColumn(header, name);
  if (index >= 0) return index;
  throw unreadable(`there is no ${name} column`, "Have the producer write it, and name it in the header.");
}

/** The header's columns but for the operation. The producer's own are written only if the target has them. */
export function rowOf(
  header: FieldColumns,
  { opColumn, isOwn, source }: { opColumn: string; isOwn(name: string): boolean; source?: Description["source"] },
  file: InputFile,
  { settings }: ReadContext,
): Image {
  const columns = header.map((column) => {
    if (!column || sameName(column.name, opColumn)) return undefined;
    return isOwn(column.name) ? { ...column, optional: true } : withDecoder(column, settings);
  });
  return new Image(tableOf(file), columns, `tabular ${settings.binary}`, source);
}

export function changeTableRows(layout: ChangeTable, header: FieldColumns, file: InputFile): RowReader {
  const { opColumn, txColumn = "", timeColumn = "", row, complete } = layout;
  if (file.load && indexOfColumn(header, opColumn) < 0) {
    return (record, events) => events.push(changeOf(record, "upsert", row));
  }
  const opAt = requiredColumn(header, opColumn);
  const txAt = indexOfColumn(header, txColumn);
  const timeAt = indexOfColumn(header, timeColumn);
  const codes = new Map(Object.entries(layout.codes));
  return (record, events) => {
    const { fields } = record;
    const code = String(fields[opAt] ?? "");
    const kind = codes.get(code) ?? codes.get(code.trim().toUpperCase());
    if (!kind)
      throw unknownOperation(`column ${JSON.stringify(opColumn)}`, `one of ${[...codes.keys()].join(", ")}`, code);
    const op = kind === "before" ? "delete" : kind;
    const change = changeOf(record, op, row, textAt(fields, txAt), textAt(fields, timeAt));
    if (kind === "before" || kind === "update") change.pair = kind === "before" ? OLD_ROW : NEW_ROW;
    complete(change, fields, kind);
    events.push(change);
  };
}
