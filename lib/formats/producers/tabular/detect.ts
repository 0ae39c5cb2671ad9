/** Finds from the start of delimited text whether it has a header, and if not, which producer wrote it. */
import type { Halt } from "../../../model/errors.ts";
import { best, byWidth, refuseTie, type Trial, type Trials, trialsOf } from "../../csv/delimiter.ts";
import { countNamed, findHeader, type Header, isNameLike } from "../../csv/header.ts";
import type { Dialect, Origin } from "../../csv/reader.ts";
import type { SampleRow } from "../../csv/sample.ts";
import type { InputFile, ReadContext } from "../../format.ts";
import { ambiguous, unreadable } from "../../unreadable.ts";
import { isGoldenGateRow } from "./goldengate.ts";
import { isProducersHeader } from "./index.ts";
import { hasDmsName, isOperationWord, isQlikChangeFile, knownColumns, namesTablesInRows } from "./names.ts";

/** How a file starts. */
export interface FileStart {
  readonly dialect: Dialect;
  /** Where the header starts, or else the first row. */
  readonly origin: Origin;
  readonly kind: "header" | "dms" | "goldengate" | "plain";
  /** Lines with text above the header. */
  readonly titles: number;
}

/** Without a header, the delimiter is the one after the operation, or else the one that gives the table's width. */
function headerless(trials: Trials, kind: FileStart["kind"], width: number | undefined): FileStart {
  const afterOperation = trials.find(({ first }) => first.length > 1 && isOperationWord(first[0]));
  const chosen = afterOperation ?? byWidth(trials, width);
  // DMS quotes any value that holds a comma, so there a bare comma is the delimiter.
  if (!afterOperation && !(kind === "dms" && chosen.dialect.delimiter === ",")) refuseTie(chosen, trials);
  return { dialect: chosen.dialect, origin: chosen.from, kind, titles: 0 };
}

/** A metadata file gives the columns, but does not say whether a header does too. */
function described(
  { dialect, from, first }: Trial,
  columns: readonly string[],
  header: boolean | undefined,
): FileStart {
  if (header === undefined && first[0]?.startsWith(`${columns[0]}:`)) {
    throw unreadable(
      "the header gives data types, which Tidegate does not read",
      "Have Qlik write only the column names, or no header.",
      from.line,
    );
  }
  const hasHeader = header ?? countNamed(first, columns) === columns.length;
  return { dialect, origin: from, kind: hasHeader ? "header" : "plain", titles: 0 };
}

/** A line of words above rows that have no header. It may be the end of a row that was cut, so it is never left out. */
function refuseTitles(trials: Trials, isChange: (fields: readonly string[]) => boolean, of: string): void {
  const title = trials[0].rows.find(({ filled }) => filled.length > 0);
  if (!title || trials.some(({ first }) => isChange(first))) return;
  const change = trials
    .map(({ rows }) => rows.find(({ filled }) => filled.length > 1))
    .find((row) => row && isChange(row.fields));
  if (!change || !/\p{L}/u.test(title.text)) return;
  throw unreadable(
    `this line looks like a title: the rows of ${of} start on line ${change.line}`,
    "Remove the lines above them, and replace the file.",
    title.line,
  );
}

export function detect(head: string, file: InputFile, context: ReadContext): FileStart {
  const { settings } = context;
  const trials = trialsOf(head, settings);
  if (file.description) return described(trials[0], file.description.columns, settings.header);
  const auto = settings.type === "auto" && typeof settings.opColumn !== "string";
  const stated = settings.header === true || settings.headerLine !== undefined;
  if (auto || settings.type === "goldengate") refuseTitles(trials, isGoldenGateRow, "GoldenGate");
  const goldenGate = settings.metaColumns !== undefined || trials.some(({ first }) => isGoldenGateRow(first));
  if (settings.type === "goldengate" || (auto && goldenGate)) return headerless(trials, "goldengate", undefined);

  const known = namesTablesInRows(file) ? undefined : knownColumns(file.table, context);
  const startsWithOp = trials.some(({ first }) => first.length > 1 && isOperationRow(first, known, context));
  const dms = settings.type === "dms" || (auto && (hasDmsName(file) || (startsWithOp && !stated)));
  if ((auto || dms) && !file.load && !stated && settings.opColumn !== false) {
    // Without DMS's name on the file, only a field more than the table has shows the first to be an operation.
    const least = known?.length ?? (dms ? 1 : Number.POSITIVE_INFINITY);
    refuseTitles(trials, (fields) => fields.length > least && /^[IUD]$/.test(fields[0] ?? ""), "DMS");
  }
  const withoutHeader = () => {
    if (isQlikChangeFile(file) && settings.header !== false) throw unnamedQlikColumns();
    return headerless(trials, dms && !isQlikChangeFile(file) ? "dms" : "plain", known?.length);
  };
  if (settings.header === false || (dms && startsWithOp && !stated && !file.load)) return withoutHeader();

  const named = ({ fields }: SampleRow) =>
    countNamed(fields, known ?? []) + Number(isProducersHeader(fields, settings));
  const headers = trials.flatMap((trial) => {
    const header = findHeader(trial.rows, named, settings.headerLine);
    return header ? [{ ...header, dialect: trial.dialect }] : [];
  });
  const header = best(headers, ({ scores }) => scores);
  if (!header) return withoutHeader();
  const { row, below, titles, dialect } = header;
  if (!stated && !isProducersHeader(row.fields, settings)) {
    if (dms && !isDmsHeader(header, known)) return withoutHeader();
    if (dms && header.hasFullTitle) throw rowsAboveHeader(row.line);
    if (!dms && isPlainData(row, below, known)) throw noHeader(row.line);
  }
  if (header.hidesRows) throw rowsAboveHeader(row.line);
  return { dialect, origin: row, kind: "header", titles };
}

/** A header such as `i,j,k` starts with no operation. */
const isOperationRow = (
  fields: readonly string[],
  known: readonly string[] | undefined,
  { settings }: ReadContext,
): boolean => {
  const [first = ""] = fields;
  if (!isOperationWord(first) || isProducersHeader(fields, settings)) return false;
  if (!fields.every(isNameLike)) return true;
  return known ? countNamed([first], known) === 0 : /^[IUD]$/.test(first);
};

/** DMS writes a header only when told to, so a row is data unless there is good evidence. */
function isDmsHeader({ row, below, titles, hidesRows }: Header, known: readonly string[] | undefined): boolean {
  if (hidesRows || (titles > 0 && row.filled.length === 1)) return false;
  const nameLike = row.filled.every(isNameLike);
  if (!known)
    return nameLike && row.fields.every(Boolean) && (below?.filled.some((field) => /^-?\d/.test(field)) ?? false);
  const named = countNamed(row.fields, known);
  if (named === known.length || (nameLike && named > 1 && named * 2 > row.filled.length)) return true;
  if (named === 0 || !nameLike || titles > 0) return false;
  if (row.filled.length !== row.fields.length) return false;
  if (below?.fields.some((field, index) => /^\d+$/.test(field) && countNamed([row.fields[index] ?? ""], known))) {
    return true;
  }
  throw ambiguous("the first row could be a header or data", "Set format.header to true or false.", row.line);
}

function isPlainData(row: SampleRow, below: SampleRow | undefined, known: readonly string[] | undefined): boolean {
  if (!known) return /^[-+]?\d/.test(row.filled[0] ?? "");
  return countNamed(row.fields, known) === 0 && (!below || !row.filled.every(isNameLike));
}

const noHeader = (line: number): Halt =>
  ambiguous(
    "the first row does not name the table's columns",
    "Add a header row, or set format.header to false if the fields are in the table's order. If this is the header, set format.header to true. If the header is further down, set format.headerLine.",
    line,
  );

const rowsAboveHeader = (line: number): Halt =>
  ambiguous(
    "this row looks like the header, but the rows above it could be data",
    `If they are titles, remove them or set format.headerLine to ${line}. If the file has no header, set format.header to false.`,
    line,
  );

const unnamedQlikColumns = (): Halt =>
  ambiguous(
    "this change file of Qlik Replicate has no header, and no .dfm file beside it",
    "Have Qlik add a header with column names, or create metadata files. Otherwise set format.header to false, and list every field in the table's sourceColumns.",
  );
