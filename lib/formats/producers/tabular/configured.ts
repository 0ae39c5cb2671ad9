/** A table of changes whose columns the configuration names. */
import type { FormatSettings } from "../../../config/format.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import type { FieldColumns, RowReader } from "../../tabular.ts";
import { unreadable } from "../../unreadable.ts";
import { type ChangeTable, changeTableRows, type RowKind, requiredColumn, rowOf } from "./change-table.ts";
import { sameName } from "./names.ts";
import { sortedEntries } from "./positions.ts";
import { indexOfColumn, type TabularProducer, textAt } from "./rows.ts";

const USUAL_CODES = {
  I: "insert",
  U: "update",
  D: "delete",
  INSERT: "insert",
  UPDATE: "update",
  DELETE: "delete",
  UPSERT: "upsert",
} as const;

function codesOf({ opCodes = {} }: FormatSettings): ChangeTable["codes"] {
  const usual = Object.entries(USUAL_CODES).filter(([, kind]) => !(kind in opCodes));
  const stated = Object.entries(opCodes).map(([kind, code]) => [code.toUpperCase(), kind as RowKind]);
  return Object.fromEntries([...usual, ...stated]);
}

/** A whole number in decimal or hexadecimal, or PostgreSQL's LSN, widened so that it sorts as text. */
function orderOf(position: string | undefined, column: string): string {
  const [, high = "", low] = /^(?:0x|\\x|([\da-f]{1,8})\/)?([\da-f]{1,64})$/i.exec(position?.trim() ?? "") ?? [];
  if (low !== undefined) return (high + low.padStart(8, "0")).toUpperCase().padStart(64, "0");
  throw unreadable(
    `column ${JSON.stringify(column)} holds no position`,
    "It must be a whole number, in decimal or hexadecimal, or an LSN. If it is not, leave format.positionColumn out.",
  );
}

function rows(header: FieldColumns, file: InputFile, context: ReadContext): RowReader {
  const { settings } = context;
  const { txColumn, timeColumn, positionColumn } = settings;
  const opColumn = String(settings.opColumn);
  const own = [txColumn, timeColumn, positionColumn].filter((name) => name !== undefined);
  if (!file.load) for (const name of own) requiredColumn(header, name);
  const positionAt = indexOfColumn(header, positionColumn ?? "");
  const entryAt = sortedEntries(positionColumn ?? "", file, context);
  const layout: ChangeTable = {
    opColumn,
    txColumn,
    timeColumn,
    codes: codesOf(settings),
    row: rowOf(header, { opColumn, isOwn: (name) => own.some((other) => sameName(other, name)) }, file, context),
    complete(change, fields) {
      if (positionColumn && positionAt >= 0)
        change.logEntry = entryAt(orderOf(textAt(fields, positionAt), positionColumn));
    },
  };
  return changeTableRows(layout, header, file);
}

export const configured: TabularProducer = {
  name: "change-table",
  recognises: (names, { opColumn }) => typeof opColumn === "string" && names.some((name) => sameName(name, opColumn)),
  rows,
};
