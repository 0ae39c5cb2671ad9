import type { Boundary, SourceEvent } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import { LIMITS, nestedTooDeep, recordTooLarge } from "../limits.ts";
import type { Envelope, RecordReader } from "../record/producer.ts";
import type { Members } from "../record/record.ts";
import { countLines } from "../text.ts";
import { COMPLETE_COPY, unreadable } from "../unreadable.ts";
import { Cursor, membersOf, Plans } from "./plans.ts";
import { CLOSE_ARRAY, COMMA, endOfMatch, Fault, OPEN_ARRAY, skipValue, TOO_DEEP } from "./scan.ts";
import { JsonValue } from "./value.ts";

/** Picks the reader for a file, given its first record. */
export interface Chooser {
  /** How an envelope starts, if the file might have any. */
  readonly opening: RegExp | undefined;
  choose(first: Members): RecordReader;
}

/** What the reader is inside. */
interface Nesting {
  array?: boolean;
  /** Its begin. */
  envelope?: Boundary | undefined;
}

const MORE = -1;
/** From the bracket that closes an envelope's list to the brace that closes the envelope. */
const ENVELOPE_END = /\]\s*(?:,[^{}[\]]{0,1000})?(\}|$)/y;

/** A byte order mark of a file that was joined to another, or an end-of-file mark. */
const isFiller = (code: number): boolean =>
  code === 0x20 || code === 0x0d || code === 0x09 || code === COMMA || code === 0xfeff || code === 0x1a;

/** Reads a stream of JSON records: on lines, pretty-printed, joined, or in an array. It does no I/O. */
export class JsonReader {
  private readonly cursor = new Cursor();
  private records: Plans | undefined;
  private envelope: (Envelope & { readonly items: Plans }) | undefined;

  constructor(
    private readonly chooser: Chooser,
    private readonly inside: Nesting = {},
  ) {}

  /** The offset of the first character that has not been read. */
  get offset(): number {
    return this.cursor.base;
  }

  get line(): number {
    return this.cursor.line;
  }

  get isInsideArray(): boolean {
    return this.inside.array === true || this.inside.envelope !== undefined;
  }

  moveTo({ offset, line }: { readonly offset: number; readonly line: number }): void {
    this.cursor.base = offset;
    this.cursor.line = line;
  }

  /** Adds the events of each whole record in the text from `offset` on. Throws a `Halt` at a bad one. */
  read(text: string, isLast: boolean, events: SourceEvent[]): void {
    const cursor = this.cursor;
    let at = 0;
    let good = events.length;
    try {
      while (at < text.length) {
        const code = text.charCodeAt(at);
        if (code === 0x0a) cursor.line++;
        const end = code === 0x0a || isFiller(code) ? at + 1 : this.readAt(text, at, isLast, events);
        if (end === MORE) break;
        at = end;
        good = events.length;
      }
      if (isLast && this.isInsideArray) throw unreadable("the file ends inside an array", COMPLETE_COPY);
    } catch (error) {
      events.length = good;
      throw error instanceof Halt && error.details.line === undefined
        ? new Halt({ ...error.details, line: cursor.line })
        : error;
    } finally {
      cursor.base += at;
    }
  }

  private readAt(text: string, at: number, isLast: boolean, events: SourceEvent[]): number {
    const code = text.charCodeAt(at);
    if (code === CLOSE_ARRAY && this.inside.envelope)
      return this.closeEnvelope(text, at, isLast, this.inside.envelope, events);
    if (code === (this.inside.array ? CLOSE_ARRAY : OPEN_ARRAY) && !this.inside.envelope) {
      this.inside.array = !this.inside.array;
      return at + 1;
    }
    // A Kafka tombstone.
    if (code === 0x6e && text.startsWith("null", at)) return at + 4;
    const plans = this.inside.envelope ? this.envelope?.items : this.records;
    const shape = text.length > LIMITS.recordSize ? undefined : plans?.readKnown(text, at, this.cursor, events);
    if (shape) {
      this.cursor.line += shape.lineBreaks;
      return shape.end;
    }
    const opening = this.envelope || !this.records ? this.chooser.opening : undefined;
    const head = opening && !this.inside.envelope ? endOfMatch(opening, text, at) : -1;
    const end = head >= 0 ? this.openEnvelope(text, at, head, events) : this.readNew(text, at, isLast, events);
    if (end !== MORE) this.cursor.line += countLines(text.slice(at, end));
    return end;
  }

  private readNew(text: string, at: number, isLast: boolean, events: SourceEvent[]): number {
    const end = skipValue(text, at);
    if ((end instanceof Fault ? end.at : end) - at > LIMITS.recordSize) throw recordTooLarge();
    if (end instanceof Fault) {
      if (end.at >= text.length && !isLast) return MORE;
      throw notJson(text.slice(at, end.at), text.slice(end.at, end.at + 16), end, this.cursor.line);
    }
    this.cursor.take(text.slice(at, end), at);
    const records = this.records ?? this.start(membersOf(new JsonValue(this.cursor.record)));
    (this.inside.envelope && this.envelope ? this.envelope.items : records).readNew(this.cursor, events);
    return end;
  }

  private start(first: Members): Plans {
    const { compile, envelope } = this.chooser.choose(first);
    this.envelope = envelope && { ...envelope, items: new Plans(envelope.compile) };
    this.records = new Plans(compile);
    return this.records;
  }

  private openEnvelope(text: string, at: number, end: number, events: SourceEvent[]): number {
    const head = membersOf(new JsonValue(`${text.slice(at, end)}]}`));
    if (!this.records) this.start(head);
    if (!this.envelope) throw new Error("a producer has an opening but no envelope");
    const { tx, time, position } = this.envelope.open(head);
    this.inside.envelope = { kind: "begin", line: this.cursor.line, end: this.cursor.base + end, tx, time, position };
    events.push(this.inside.envelope);
    return end;
  }

  private closeEnvelope(text: string, at: number, isLast: boolean, begin: Boundary, events: SourceEvent[]): number {
    ENVELOPE_END.lastIndex = at;
    const brace = ENVELOPE_END.exec(text)?.[1];
    if (brace === "" && !isLast) return MORE;
    if (!brace) throw unreadable("the transaction's object is not closed after its list", COMPLETE_COPY);
    const end = ENVELOPE_END.lastIndex;
    events.push({ ...begin, kind: "commit", line: this.cursor.line, end: this.cursor.base + end });
    this.inside.envelope = undefined;
    this.cursor.line += countLines(text.slice(at, end));
    return end;
  }
}

function remedyFor(good: string, rest: string): string | undefined {
  if (/^-?(?:NaN|Infinity)/.test(rest)) return "Put NaN and Infinity in quotes, and replace the file.";
  if (/^(?:#|\/[/*]|`)/.test(rest)) return "Remove comments and code fences, and replace the file.";
  if (/^[\]}]/.test(rest) && good.trimEnd().endsWith(",")) return "Remove the last comma, and replace the file.";
  return undefined;
}

/** `good` is the record's text up to the fault, and `rest` the start of what follows. */
function notJson(good: string, rest: string, fault: Fault, line: number): Halt {
  if (fault.expected === TOO_DEEP) return nestedTooDeep();
  if (rest === "") return unreadable("the file ends inside this JSON record", COMPLETE_COPY);
  const lineBreaks = countLines(good);
  // A record that shares its first line with its members was meant to end on it.
  if (lineBreaks > 0 && !/^\{\s*\n/.test(good)) {
    return unreadable(
      `the record is not valid JSON: it runs on to line ${line + lineBreaks}, where ${fault.expected} was expected`,
    );
  }
  const where = lineBreaks > 0 ? "" : ` at character ${good.length + 1} of the record`;
  return unreadable(
    `the record is not valid JSON: expected ${fault.expected}${where}`,
    remedyFor(good, rest),
    line + lineBreaks,
  );
}
