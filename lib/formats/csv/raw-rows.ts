/**
 * Passes over the rows of a load that need no parsing, since one pattern shows that each field is already written as
 * its column stores it. Whatever the pattern does not match is read as usual.
 */
import type { Change, FieldForm, RawRows, SourceEvent } from "../../model/change.ts";
import type { LoadShape, RawReading } from "../format.ts";
import type { Dialect } from "./reader.ts";

interface Pattern extends Omit<RawRows, "text" | "count"> {
  readonly row: RegExp;
  /** Up to `STRIDE` rows. */
  readonly rows: RegExp;
  /** Captures a row without the leading fields that the target does not take, if there are any. */
  readonly kept: RegExp | undefined;
}

/** Rows that are matched in one call, which costs about as much as matching a row does. */
const STRIDE = 31;

const escaped = (text: string): string => text.replace(/\W/g, "\\$&");

/** No NUL, no JSON escape for one, and no backslash at the start, where `\.` and `\N` have a meaning. */
function textPattern({ delimiter, quoted }: Dialect, end = ""): string {
  const run = (plain: string, special = "") => `(?!\\\\)${plain}*(?:(?:${special}\\\\(?!u0000))${plain}*)*${end}`;
  const bare = run(`[^${delimiter}"\\r\\n\\0\\\\]`);
  return quoted ? `"${run('[^"\\0\\\\]', '""|')}"|(?![${delimiter}\\r\\n])${bare}` : `(?![${delimiter}\\r\\n])${bare}`;
}

function fieldPattern(form: FieldForm | undefined, dialect: Dialect, nullWords: readonly string[]): string {
  const { delimiter, quoted, nullValue, notSentValue } = dialect;
  if (form === undefined) return escaped(nullValue);
  const fits = (word: string) => word !== "" && (typeof form === "string" || form.test(word));
  const words = [nullValue, notSentValue ?? "", ...nullWords].filter(fits).map(escaped);
  const noWord = words.length > 0 ? `(?!(?:${words.join("|")})[${delimiter}\\r\\n])` : "";
  const value =
    typeof form === "string"
      ? textPattern(dialect, form === "unpadded text" ? "(?<!\\s)" : "")
      : `(?:${form.source.slice(1, -1)})${quoted ? `|"(?:${form.source.slice(1, -1)})"` : ""}`;
  const empty = typeof form === "string" && nullValue !== "" && notSentValue !== "" ? "|" : "";
  return `(?:${noWord}(?:${value})|${escaped(nullValue)}${empty})`;
}

export class RawRowReader {
  private shape: LoadShape | undefined;
  /** In lower case. Rows that have them all may hold the header again. */
  private readonly headerWords: readonly string[] | undefined;
  /** The last row that was read as usual, and null once the file is known to have no pattern. */
  private sample: Change | null | undefined;
  private pattern: Pattern | undefined;
  private found: RawRows | undefined;

  constructor(
    private readonly reading: RawReading,
    private readonly dialect: Dialect,
    private readonly nullWords: readonly string[],
    header: string | undefined,
  ) {
    this.headerWords = header?.toLowerCase().split(/\W+/);
  }

  /** Only the rows of a producer that calls this go unparsed. */
  useShape(shape: LoadShape): void {
    this.shape = shape;
  }

  /** Takes a text that starts with a record. Returns where to parse from: the start of the last row that matches. */
  passOver = (text: string): number => {
    const room = this.reading.room();
    if (room > 1) this.pattern ??= this.makePattern(text);
    if (!this.pattern) return 0;
    const { row, rows, kept, ...rest } = this.pattern;
    let [count, last, end] = [0, 0, 0];
    // If another row follows those that matched, they were a full stride.
    for (rows.lastIndex = 0; count + STRIDE < room && rows.test(text); count += STRIDE + 1) {
      row.lastIndex = rows.lastIndex;
      if (!row.test(text)) break;
      [last, end] = [rows.lastIndex, row.lastIndex];
      rows.lastIndex = end;
    }
    for (row.lastIndex = end; count < room && row.test(text); count++) [last, end] = [end, row.lastIndex];
    if (count < 2) return 0;
    const matched = text.slice(0, end);
    const lowerCase = this.headerWords && matched.toLowerCase();
    if (this.headerWords?.every((word) => lowerCase?.includes(word))) return 0;
    this.found = { ...rest, text: kept ? matched.replace(kept, "$1") : matched, count };
    return last;
  };

  /** Sees the events of each batch, and gives the first the rows that were passed over. */
  complete(events: SourceEvent[], utf8Of: (length: number) => RawRows["utf8"]): void {
    const [first] = events;
    if (this.found) {
      if (first?.kind !== "change") throw new Error("a row that matches its pattern was not read");
      const utf8 = this.pattern?.kept ? undefined : utf8Of(this.found.text.length);
      events[0] = { ...first, raw: { ...this.found, utf8 } };
    } else if (first?.kind === "change" && this.sample !== null) this.sample = first;
    this.found = undefined;
  }

  private makePattern(text: string): Pattern | undefined {
    const { shape, sample, dialect, nullWords } = this;
    if (!shape || !sample) return undefined;
    this.sample = null;
    const { delimiter, nullValue } = dialect;
    if (!",;|\t".includes(delimiter) || dialect.bareCr || dialect.spaced || !/^[\w\\]*$/.test(nullValue))
      return undefined;
    const ofCells = this.reading.targetsOf(sample)?.values();
    const targets = shape.isCell.map((isCell) => (isCell ? ofCells?.next().value : undefined));
    const lead = targets.findIndex(Boolean);
    const written = targets.slice(lead).flatMap((target) => target ?? []);
    if (lead < 0 || lead + written.length < targets.length) return undefined;

    const fields = targets.map((target, at) =>
      at === shape.opAt ? "I" : fieldPattern(target ? target.form : "text", dialect, nullWords),
    );
    const dropped = fields.slice(0, lead).map((field) => `${field}[${delimiter}]`);
    // COPY wants the same line break throughout.
    const lineBreak = /^[^\n]*\r\n/.test(text) ? "\\r\\n" : "\\n";
    const rest = fields.slice(lead).join(`[${delimiter}]`) + lineBreak;
    const notBlank = `(?![${delimiter} \\t\\r\\x1a]*\\n)`;
    const row = notBlank + dropped.join("") + rest;
    return {
      row: new RegExp(row, "y"),
      rows: new RegExp(`(?:${row}){1,${STRIDE}}`, "y"),
      kept: lead > 0 ? new RegExp(`${dropped.join("")}(${rest})`, "gy") : undefined,
      columns: written.map(({ column }) => column),
      delimiter,
      nullValue,
    };
  }
}
