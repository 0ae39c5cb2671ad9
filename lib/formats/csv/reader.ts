// Written by hand: on short DMS rows, csv-parse takes about three times as long as this whole format does.
import { Halt } from "../../model/errors.ts";
import { LIMITS, recordTooLarge, tooManyColumns } from "../limits.ts";
import type { FieldRecord } from "../tabular.ts";
import { countLines } from "../text.ts";
import { unreadable } from "../unreadable.ts";

const LF = 10;
const CR = 13;
const SPACE = 32;
const QUOTE = 34;

export interface Dialect {
  readonly delimiter: string;
  readonly quoted: boolean;
  /** A carriage return by itself ends a line. Otherwise it is data. */
  readonly bareCr: boolean;
  /** One space after a delimiter belongs to it. */
  readonly spaced?: boolean;
  /** Both of these match unquoted fields only. */
  readonly nullValue: string;
  readonly notSentValue?: string | undefined;
}

export type CsvRecord = FieldRecord<string | null | undefined>;

/** Where a record starts in the file's text. */
export interface Origin {
  readonly offset: number;
  readonly line: number;
}

/** Splits text into records, however it is cut into chunks. */
export class CsvReader {
  /** What is wrong with the record after the last one returned. Nothing more is read. */
  failure: Halt | undefined;
  private text = "";
  private at = 0;
  /** Each is searched for again only once it has been passed, which keeps the work linear. */
  private nextDelimiter = -1;
  private nextBreak = -1;
  /** Of the last record. The next is given that much room. */
  private width = 0;
  private offset: number;
  private line: number;
  /** An unfinished record is read again only once its text has doubled, which keeps the work linear. */
  private retryAt = 0;
  private waiting: string[] = [];
  private waitingSize = 0;
  /** All the text since the last record is inside a quote, so reading it again would find nothing. */
  private inQuote = false;

  constructor(
    private readonly dialect: Dialect,
    origin: Origin = { offset: 0, line: 1 },
  ) {
    this.offset = origin.offset;
    this.line = origin.line;
  }

  /** Where the next record starts. */
  get origin(): Origin {
    return { offset: this.offset + this.at, line: this.line };
  }

  /**
   * Up to `most` of the records that this chunk completes. `last` says that no text follows it.
   * `passOver` sees the unread text, and returns the length of the records at its start that are to be left out.
   * Only the record after those is then read.
   */
  read(
    chunk: string,
    last: boolean,
    most = Number.POSITIVE_INFINITY,
    passOver?: (text: string) => number,
  ): CsvRecord[] {
    const records: CsvRecord[] = [];
    this.waiting.push(chunk);
    this.waitingSize += chunk.length;
    this.inQuote &&= !chunk.includes('"');
    const unread = this.text.length - this.at + this.waitingSize;
    if (this.inQuote && unread > LIMITS.recordSize + 1) this.failure ??= recordTooLarge(this.line);
    if (this.failure || (!last && (this.inQuote || unread < this.retryAt))) return records;
    this.text = this.text.slice(this.at) + this.waiting.join("");
    this.offset += this.at;
    this.at = passOver?.(this.text) ?? 0;
    this.line += countLines(this.text.slice(0, this.at));
    const wanted = this.at > 0 ? 1 : most;
    this.nextDelimiter = -1;
    this.nextBreak = -1;
    this.waiting = [];
    this.waitingSize = 0;
    try {
      while (this.at < this.text.length && records.length < wanted) {
        const record = this.next(last);
        if (!record) break;
        records.push(record);
      }
      const pending = records.length < wanted ? this.text.length - this.at : 0;
      if (pending > LIMITS.recordSize + 1) throw recordTooLarge(this.line);
      this.retryAt = Math.min(pending * 2, LIMITS.recordSize);
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      this.failure = error;
    }
    return records;
  }

  /** Every record that has its line break, for when the text breaks off. */
  flush(): CsvRecord[] {
    this.retryAt = 0;
    return this.read("", false);
  }

  private next(last: boolean): CsvRecord | undefined {
    const { text, dialect } = this;
    const { length } = text;
    const { quoted, bareCr, spaced, nullValue, notSentValue } = dialect;
    const hasNotSent = notSentValue !== undefined;
    const delimiter = dialect.delimiter.charCodeAt(0);
    const fields: CsvRecord["fields"] = new Array(this.width);
    let count = 0;
    let breaks = 0;
    let at = this.at;
    for (; ; at++) {
      const start = at;
      if (quoted && at < length && text.charCodeAt(at) === QUOTE) {
        at = closingQuote(text, at) + 1;
        if (at === 0 && last) throw unclosedQuote(this.line + breaks);
        this.inQuote = at === 0;
        if (this.inQuote) return undefined;
        const value = text.slice(start + 1, at - 1);
        fields[count++] = value.includes('"') ? value.replaceAll('""', '"') : value;
        breaks += countBreaks(value, bareCr);
      } else {
        if (this.nextDelimiter < at) this.nextDelimiter = indexOrEnd(text, dialect.delimiter, at);
        if (this.nextBreak < at) this.nextBreak = firstBreak(text, at, bareCr);
        at = Math.min(this.nextDelimiter, this.nextBreak);
        const value = text.slice(start, at);
        fields[count++] = value === nullValue ? null : hasNotSent && value === notSentValue ? undefined : value;
      }
      if (at >= length || text.charCodeAt(at) !== delimiter) break;
      if (count >= LIMITS.columns) throw tooManyColumns(this.line);
      if (spaced && text.charCodeAt(at + 1) === SPACE) at++;
    }
    if (!last && (at >= length || (at === length - 1 && text.charCodeAt(at) === CR))) return undefined;
    const lineBreak = at < length ? breakLength(text, at, bareCr) : 0;
    if (at < length && lineBreak === 0) throw textAfterQuote(count, this.line);
    if (at - this.at > LIMITS.recordSize) throw recordTooLarge(this.line);
    if (count < this.width) fields.length = count;
    this.width = count;
    const record = { fields, text: text.slice(this.at, at), line: this.line, end: this.offset + at };
    this.at = at + lineBreak;
    this.line += breaks + 1;
    return record;
  }
}

function indexOrEnd(text: string, character: string, from: number): number {
  const at = text.indexOf(character, from);
  return at < 0 ? text.length : at;
}

const CR_OR_LF = /[\r\n]/g;

/** Where the next line break starts, or else the text's end. */
function firstBreak(text: string, from: number, bareCr: boolean): number {
  if (bareCr) {
    CR_OR_LF.lastIndex = from;
    return CR_OR_LF.exec(text)?.index ?? text.length;
  }
  const at = indexOrEnd(text, "\n", from);
  return at > from && text.charCodeAt(at - 1) === CR ? at - 1 : at;
}

/** The length of the line break at `at`, or 0. */
function breakLength(text: string, at: number, bareCr: boolean): number {
  const code = text.charCodeAt(at);
  if (code !== CR) return code === LF ? 1 : 0;
  if (at + 1 === text.length) return 1;
  if (text.charCodeAt(at + 1) === LF) return 2;
  return bareCr ? 1 : 0;
}

function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at >= 0 && text.charCodeAt(at + 1) === QUOTE) at = text.indexOf('"', at + 2);
  return at;
}

function countBreaks(value: string, bareCr: boolean): number {
  return countLines(bareCr ? value.replace(/\r\n?/g, "\n") : value);
}

const QUOTING =
  "Put the whole field in quotes and double each quote inside it. If the producer never quotes, set format.quoted to false.";

const unclosedQuote = (line: number): Halt =>
  unreadable("a quote is never closed", `If the file was cut short, replace it with a complete copy. ${QUOTING}`, line);

const textAfterQuote = (field: number, line: number): Halt =>
  unreadable(`field ${field} has a quote that is never closed, or text after its closing quote`, QUOTING, line);
