import type { SourceEvent } from "../../model/change.ts";
import { detached } from "../../values/text.ts";
import type { Compile, Origin, Plan } from "../record/producer.ts";
import type { Members } from "../record/record.ts";
import { unreadable } from "../unreadable.ts";
import type { Captures } from "./captures.ts";
import { capturesOf, Shape } from "./shape.ts";
import { JsonValue } from "./value.ts";

interface Known {
  readonly shape: Shape;
  readonly plan: Plan;
  /** The two shapes that followed it last. */
  next: Known | undefined;
  otherNext: Known | undefined;
}

const LEARNED_RECORD_SIZE = 256 * 1024;
const LEARNED_TOTAL_SIZE = 2 * 1024 * 1024;
const SHAPES_PER_TABLE = 24;
/** A shape costs as much to learn as some dozens of records cost to parse, so odd records must not all be learned. */
const FIRST_SHAPES = 600;
const MISSES_PER_LATER_SHAPE = 100;

/** Only a hint, to keep the search short in a file of many tables. */
const TABLE_HINT = /[^\n]{0,16384}?"(?:__)?table(?:-name)?": ?"([^"]*)"/y;

export function membersOf(record: JsonValue): Members {
  const members = record.members();
  if (!members) throw unreadable("the record is not a JSON object", "Write each record as one object.");
  return members;
}

/** Turns records into events: by a shape that it has learned where it can, else by compiling the record. */
export class Plans {
  private readonly byTable = new Map<string, Known[]>();
  private last: Known | undefined;
  private hint = "";
  private misses = 0;
  private learned = 0;
  private size = 0;

  constructor(private readonly compile: Compile) {}

  /** Reads the record at `start` if its shape is known, and returns that shape. */
  readKnown(text: string, start: number, cursor: Cursor, events: SourceEvent[]): Shape | undefined {
    const last = this.last;
    let known = last?.next;
    let captures = known ? known.shape.match(text, start) : null;
    if (!captures) {
      known = last?.otherNext;
      captures = known ? known.shape.match(text, start) : null;
      if (!captures) [known, captures] = this.search(text, start);
      if (known) this.follow(known);
    }
    if (!known || !captures) return undefined;
    this.last = known;
    cursor.take(captures[0] ?? text.slice(start, known.shape.end), start);
    known.plan(captures, cursor, events);
    return known.shape;
  }

  /** Reads the record that `readKnown` has just missed, once it is known to be valid JSON. */
  readNew(origin: Origin, events: SourceEvent[]): void {
    const text = String(origin.record);
    const record = new JsonValue(text);
    const plan = this.compile(membersOf(record));
    plan(capturesOf(record), origin, events);
    const due = this.learned < FIRST_SHAPES ? 1 : MISSES_PER_LATER_SHAPE;
    if (++this.misses >= due && text.length <= LEARNED_RECORD_SIZE) this.learn(text);
  }

  private search(text: string, start: number): [Known | undefined, Captures | null] {
    TABLE_HINT.lastIndex = start;
    this.hint = TABLE_HINT.exec(text)?.[1] ?? "";
    for (const known of this.byTable.get(this.hint) ?? []) {
      const captures = known.shape.match(text, start);
      if (captures) return [known, captures];
    }
    return [undefined, null];
  }

  private follow(known: Known): void {
    if (!this.last) return;
    this.last.otherNext = this.last.next;
    this.last.next = known;
  }

  private learn(json: string): void {
    this.misses = 0;
    this.learned++;
    // Compiled again from a copy, or the plan would keep its chunk of the file alive.
    const record = new JsonValue(detached(json));
    const plan = this.compile(membersOf(record));
    capturesOf(record);
    const shape = Shape.of(record);
    this.size += json.length + 1000;
    if (this.size > LEARNED_TOTAL_SIZE) this.forget();
    const known: Known = { shape, plan, next: undefined, otherNext: undefined };
    const others = this.byTable.get(this.hint) ?? [];
    this.byTable.set(detached(this.hint), [known, ...others.slice(0, SHAPES_PER_TABLE - 1)]);
    this.follow(known);
    this.last = known;
  }

  private forget(): void {
    this.byTable.clear();
    this.last = undefined;
    this.size = 0;
  }
}

/** Where the reader is in the file. */
export class Cursor implements Origin {
  line = 1;
  end = 0;
  record = "";
  /** The offset in the file of the text being read. */
  base = 0;

  take(record: string, start: number): void {
    this.record = record;
    this.end = this.base + start + record.length;
  }
}
