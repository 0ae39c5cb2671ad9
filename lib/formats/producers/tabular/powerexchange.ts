/** Rows with the DTL__ columns of Informatica PowerExchange. */
import type { Cell, SourcePosition } from "../../../model/change.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import type { FieldColumns, RowReader } from "../../tabular.ts";
import { type ChangeTable, changeTableRows } from "./change-table.ts";
import { tableOf } from "./halts.ts";
import { Image, indexOfColumn, setOldRow, type TabularProducer, textAt } from "./rows.ts";

const BEFORE_IMAGE = /^DTL__BI_/i;
const CHANGE_INDICATOR = /^DTL__CI_/i;

function commitTime(field: string | undefined): string | undefined {
  return field?.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{6})$/, "$1-$2-$3 $4:$5:$6.$7");
}

/** Undefined unless the token is hexadecimal: base64, for one, does not sort as its bytes do. */
function positionOf(
  restart1: string,
  restart2: string | undefined,
  time: string | undefined,
): SourcePosition | undefined {
  const digits = /^(?:0x|\\x)?([\da-f]+)$/i.exec(restart1.trim())?.[1];
  if (digits === undefined) return undefined;
  return {
    order: digits.replace(/^0+(?=.)/, "").toUpperCase(),
    time: time !== undefined && /^\d{4}-/.test(time) ? time : undefined,
    labels: restart2 === undefined ? { restart1 } : { restart1, restart2 },
  };
}

/**
 * One image of an update. Where a column is marked unchanged, an empty field stands for the value in the other image.
 * If that is empty too, the cell is `unknown`.
 */
function updateCells(image: Image, header: FieldColumns, otherPrefix: string, unknown: null | undefined) {
  const marked = image.layout.columns.flatMap(({ name }, index) => {
    const indicatorAt = indexOfColumn(header, `DTL__CI_${name}`);
    return indicatorAt < 0 ? [] : [{ index, indicatorAt, otherAt: indexOfColumn(header, otherPrefix + name) }];
  });
  return (fields: readonly Cell[]): Cell[] => {
    const cells = image.cells(fields);
    for (const { index, indicatorAt, otherAt } of marked) {
      if (cells[index] === null && textAt(fields, indicatorAt) === "N") cells[index] = fields[otherAt] ?? unknown;
    }
    return cells;
  };
}

function rows(header: FieldColumns, file: InputFile, context: ReadContext): RowReader {
  const restart1At = indexOfColumn(header, "DTL__CAPXRESTART1");
  const restart2At = indexOfColumn(header, "DTL__CAPXRESTART2");
  const table = tableOf(file);
  const columns = header.map((column) => {
    if (!column || BEFORE_IMAGE.test(column.name) || CHANGE_INDICATOR.test(column.name)) return undefined;
    return /^DTL__/i.test(column.name) ? { ...column, optional: true } : column;
  });
  const oldColumns = header.map((column) =>
    column && BEFORE_IMAGE.test(column.name) ? { ...column, name: column.name.replace(BEFORE_IMAGE, "") } : undefined,
  );
  const row = new Image(table, columns, "plain");
  const old = new Image(table, oldColumns, "plain");
  // Whether an unchanged column is NULL or was not captured, it is right to leave it alone.
  const newCellsOf = updateCells(row, header, "DTL__BI_", undefined);
  const oldCellsOf = updateCells(old, header, "", null);

  const layout: ChangeTable = {
    opColumn: "DTL__CAPXACTION",
    // Under image type TU, an update is a T and a U.
    codes: { I: "insert", U: "update", D: "delete", T: "before" },
    txColumn: "DTL__CAPXUOW",
    timeColumn: "DTL__CAPXTIMESTAMP",
    row,
    complete(change, fields, kind) {
      const restart1 = textAt(fields, restart1At);
      change.time = commitTime(change.time);
      if (restart1 !== undefined) {
        // Under BA, it is a D and an I with one Restart 1.
        change.pair ??= { id: restart1, required: false };
        change.position = positionOf(restart1, textAt(fields, restart2At), change.time);
      }
      if (!change.position) context.warn("powerexchange-no-position", NO_POSITION);
      if (kind !== "update") return;
      change.cells = newCellsOf(fields);
      setOldRow(change, old, oldCellsOf(fields));
    },
  };
  return changeTableRows(layout, header, file);
}

const NO_POSITION =
  "These PowerExchange rows have no DTL__CAPXRESTART1 in hexadecimal, so changes that are sent again are applied again. Write that column as hexadecimal text.";

export const powerExchange: TabularProducer = {
  name: "powerexchange",
  recognises: (names) => names.some((name) => /^DTL__CAPX/i.test(name)),
  rows,
};
