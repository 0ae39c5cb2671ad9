import * as z from "zod";
import { option } from "./option.ts";

/** The fields that GoldenGate can write before a row, by their keywords in its `metaColumnsTemplate`. */
const META_COLUMNS = [
  "optype",
  "objectname",
  "timestamp",
  "currenttimestamp",
  "position",
  "xid",
  "csn",
  "txind",
  "ignore",
] as const;

export type MetaColumn = (typeof META_COLUMNS)[number];

const name = z.string().min(1);

const HEADED = ["tidegate", "csv", "dms", "powerexchange", "qlik", "sqlserver", "change-table"] as const;
const ALL = [...HEADED, "goldengate"] as const;

/** The options of delimited text and Parquet. One that is left out is worked out from each file, where that is safe. */
export const delimitedOptions = {
  delimiter: option(
    ALL,
    z.string().regex(/^[^"\r\n]$/, "Expected one character, other than a quote or a line break"),
  ).describe("The character between fields. Default: a comma, semicolon, tab, bar or byte 1, as the file shows."),
  quoted: option(ALL, z.boolean()).describe(
    "Whether a field may be in double quotes. Default: true, but false for GoldenGate.",
  ),
  spaceAfterDelimiter: option(ALL, z.boolean()).describe(
    "Whether one space after a delimiter is no part of the value. Default: as the file shows.",
  ),
  header: option(HEADED, z.boolean()).describe("Whether a row names the columns. Default: as the file shows."),
  headerLine: option(HEADED, z.int().min(1).max(100)).describe(
    "The line that names the columns. Those above are titles.",
  ),
  repeatedHeaders: option(HEADED, z.boolean()).describe(
    "Whether a row that repeats the header is left out. Default: yes, but one that could be data halts.",
  ),
  blankRows: option(["csv", "tidegate"], z.enum(["skip", "apply"])).describe(
    "What to do with a row of plain CSV that has no values. Default: skip it, but halt if it could be data.",
  ),
  nullValue: option(ALL, z.string()).describe(
    "The unquoted text for NULL, as DMS's CsvNullValue. Default: an empty field, but NULL for GoldenGate.",
  ),
  notSentValue: option(ALL, z.string()).describe(
    "The unquoted text for a column that was not sent, as DMS's CsvNoSupValue.",
  ),
  opColumn: option(["debezium", "dms", "csv", "tidegate", "change-table"], z.union([z.boolean(), name])).describe(
    "The name of the operation column in a table of changes, or else whether rows have one. Default: as the file shows.",
  ),
  txColumn: option(["change-table"], name).describe(
    "The column that holds the source transaction's id, in a table of changes.",
  ),
  timeColumn: option(["change-table"], name).describe(
    "The column that holds the source's commit time, in a table of changes.",
  ),
  positionColumn: option(["dms", "change-table"], name).describe(
    "The column whose value is sure to rise, by which resends are skipped. Default for DMS: AR_H_CHANGE_SEQ.",
  ),
  tableInRow: option(["dms"], z.boolean()).describe(
    "Whether DMS change rows name their table and schema, as in CDC_TXN files. Default: by the file's name.",
  ),
  timestampColumn: option(["dms"], z.union([name, z.literal(false)])).describe(
    "DMS's TimestampColumnName, or false if it writes none. Default: as the file shows.",
  ),
  addedColumns: option(["dms"], z.array(name)).describe(
    "The columns that DMS's rules add to the end of each row. They are written only if the target has them.",
  ),
  beforeImagePrefix: option(["dms"], z.string()).describe(
    "What starts the name of a DMS before-image column. Default: BI_.",
  ),
  beforeImageSuffix: option(["dms"], z.string()).describe(
    "What ends the name of a DMS before-image column. Default: none.",
  ),
  metaColumns: option(
    ["goldengate"],
    z.array(z.enum(META_COLUMNS)).refine((names) => names.includes("optype"), 'Expected "optype" among them'),
  ).describe("The fields before a GoldenGate row. Default: optype, objectname, timestamp, currenttimestamp, position."),
  includeColumnNames: option(["goldengate"], z.boolean()).describe(
    "Whether GoldenGate puts each column's name before its value. Default: as the file shows.",
  ),
};
