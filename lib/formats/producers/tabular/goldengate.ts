/** Oracle GoldenGate's delimited text: some fields about the change, then one image of the row. */

import type { MetaColumn } from "../../../config/delimited.ts";
import { type Cell, qualifiedName, type TableName } from "../../../model/change.ts";
import type { Halt } from "../../../model/errors.ts";
import { isBefore } from "../../../model/log-position.ts";
import { countNamed, isNameLike } from "../../csv/header.ts";
import { fieldCount, withDelimiterHint } from "../../csv/row-checks.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import { Memo } from "../../layouts.ts";
import { remembered } from "../../seek.ts";
import { splitTableName } from "../../table-name.ts";
import type { FieldColumns, RowReader } from "../../tabular.ts";
import { ambiguous } from "../../unreadable.ts";
import { goldenGateDecoder, operationsOf } from "../goldengate-terms.ts";
import { deliveryOf, numberedEntry } from "../log-entries.ts";
import { tableOf, unknownOperation } from "./halts.ts";
import { isTimestamp, knownColumns } from "./names.ts";
import { changeOf, Image, textAt } from "./rows.ts";

const USUAL_META: readonly MetaColumn[] = ["optype", "objectname", "timestamp", "currenttimestamp", "position"];
const KNOWN_OPERATIONS = "I, U, D, T or one of format.opCodes, at the place that format.metaColumns gives";

export const GOLDENGATE_DIALECT = { quoted: false, nullValue: "NULL", notSentValue: "" };

export const isGoldenGateRow = ([op = "", , ...rest]: readonly string[]): boolean =>
  /^[A-Z]$/.test(op) && isTimestamp(rest[0]) && rest.slice(1, 3).some((field) => /^\d{20,}$/.test(field));

function misfit(table: TableName, fields: readonly Cell[], width: number, expected: string): Halt {
  const halt = ambiguous(
    `the row has ${fieldCount(fields.length)}, but ${expected}`,
    `List the fields before the row in format.metaColumns, and the source's columns in tables.${JSON.stringify(qualifiedName(table))}.sourceColumns. If names come before values, set format.includeColumnNames. If values are in quotes, set format.quoted.`,
  );
  return withDelimiterHint(halt, fields, width);
}

const namesIn = (fields: readonly Cell[], lead: number): string[] =>
  fields.filter((_, index) => index >= lead && (index - lead) % 2 === 0).map((name) => String(name ?? ""));

function showsNames(fields: readonly Cell[], lead: number, known: readonly string[]): boolean {
  const names = namesIn(fields, lead);
  if (names.length === 0 || (fields.length - lead) % 2 !== 0 || !names.every(isNameLike)) return false;
  return countNamed(names, known) * 2 > Math.min(names.length, known.length);
}

type ImageOf = (fields: readonly Cell[]) => Image;

/** For one table's rows, which have `lead` fields about the change and then values, perhaps each after its name. */
function imagesFor(
  table: TableName,
  first: readonly Cell[],
  lead: number,
  file: InputFile,
  context: ReadContext,
): ImageOf {
  const { settings } = context;
  const decoder = goldenGateDecoder(settings);
  const imageOf = (columns: FieldColumns) =>
    new Image(table, [...Array<undefined>(lead), ...columns], `goldengate text ${settings.binary}`);
  const isNamed = () => {
    const columns = knownColumns(table, context);
    if (!columns) return false;
    return remembered(file, `goldengate ${qualifiedName(table)}`, { named: showsNames(first, lead, columns) }).named;
  };
  if (settings.includeColumnNames ?? isNamed()) {
    const images = new Memo<Image>();
    return (fields) => {
      if ((fields.length - lead) % 2 !== 0)
        throw misfit(table, fields, fields.length - 1, "each value should follow its name");
      const names = namesIn(fields, lead);
      return images.get(names.join("\n"), () => imageOf(names.flatMap((name) => [undefined, { name, decoder }])));
    };
  }
  const known = context.columnsOf(table);
  const image = known ? imageOf(known.map((name) => ({ name, decoder }))) : new Image(table, [], "goldengate");
  const width = lead + image.layout.columns.length;
  return (fields) => {
    // A skipped table's rows may have any width.
    if (!known || fields.length === width) return image;
    throw misfit(table, fields, width, `a row of ${qualifiedName(table)} should have ${width}`);
  };
}

const isInQuotes = (field: Cell): boolean => typeof field === "string" && /^".*"$/s.test(field);

export function goldenGateRows(file: InputFile, context: ReadContext): RowReader {
  const { metaColumns: meta = USUAL_META, quoted, endMarkers = true } = context.settings;
  const operations = new Map(Object.entries(operationsOf(context.settings)));
  const opAt = meta.indexOf("optype");
  const tableAt = meta.indexOf("objectname");
  const timeAt = meta.indexOf("timestamp");
  const positionAt = meta.indexOf("position");
  const delivery = deliveryOf(file, context);
  const csnAt = meta.indexOf("csn");
  const xidAt = meta.indexOf("xid");
  const txindAt = endMarkers ? meta.indexOf("txind") : -1;
  const tables = new Memo<ImageOf>();
  return (record, events) => {
    const { fields, line, end } = record;
    if (quoted === undefined && record.text.includes('"') && fields.some(isInQuotes)) {
      throw ambiguous(
        "a field is in quotes, which GoldenGate may have added or the value may hold",
        "Set format.quoted to true if GoldenGate wraps strings in quotes, and to false if not.",
      );
    }
    const letter = textAt(fields, opAt);
    const op = operations.get(letter ?? "");
    if (!op) throw unknownOperation(`field ${opAt + 1}`, KNOWN_OPERATIONS, letter);
    const named = textAt(fields, tableAt);
    const table = () => (named === undefined ? tableOf(file) : splitTableName(named));
    const image =
      op === "truncate"
        ? new Image(table(), [], "goldengate")
        : tables.get(named ?? "", () => imagesFor(table(), fields, meta.length, file, context))(fields);
    const tx = textAt(fields, xidAt);
    const time = textAt(fields, timeAt);
    const txind = textAt(fields, txindAt);
    const change = changeOf(record, op, image, tx, time);
    if (txind !== undefined) change.awaitsCommit = true;
    change.logEntry = numberedEntry(textAt(fields, positionAt), time, delivery);
    if (context.start) change.beforeStart = isBefore(`${context.start.kind}:${textAt(fields, csnAt)}`, context.start);
    // A begin lets a transaction that is sent again replace its first attempt. That takes an id.
    if (txind === "0" && tx !== undefined) events.push({ kind: "begin", tx, time, line, end, first: change });
    events.push(change);
    if (txind === "2" || txind === "3") events.push({ kind: "commit", tx, time, line, end });
  };
}
