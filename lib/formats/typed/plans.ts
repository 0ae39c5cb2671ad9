/**
 * Shows typed records to a producer. What it reads of a sample becomes a path in a decision tree, which leads later
 * records to the same plan.
 */
import type { Cell } from "../../model/change.ts";
import { bufferOf } from "../../values/bytes.ts";
import type { Plan } from "../record/producer.ts";
import type { Members, Slot, Value, Values } from "../record/record.ts";
import { cellOf, type DataType, type Datum, isNumeric, type RecordType, textOf } from "./types.ts";

/** One thing that a producer can learn of a record. */
type Question = (values: Values) => unknown;

interface Decision {
  readonly question: Question;
  readonly answers: Map<unknown, Decision | Plan>;
}

interface Sample {
  values: Values;
  readonly asked: Set<Question>;
}

/** The tree starts afresh once its samples add up to this many characters, which bounds its memory. */
const LEARNED_SIZE = 2 * 1024 * 1024;

/** As Connect's JSON has bytes inside a nested value. */
const base64 = (bytes: Uint8Array): string => bufferOf(bytes).toString("base64");

/** One place in every record of a file. */
class ValuePath implements Value, Slot {
  private fields: Members | undefined;
  private readonly itemPlaces: ValuePath[] = [];
  private readonly quoted: boolean;

  constructor(
    private readonly type: DataType,
    private readonly sample: Sample,
    /** The index to take at each level. */
    private readonly path: readonly number[] = [],
  ) {
    this.quoted = !isNumeric(type);
  }

  private datum(values: Values): Datum {
    const { path } = this;
    let datum = values as Datum;
    for (let level = 0; level < path.length && datum !== null; level++)
      datum = (datum as Datum[])[path[level] as number] ?? null;
    return datum;
  }

  cell(values: Values): Cell {
    return cellOf(this.type, this.datum(values), base64);
  }

  readonly isNull = (values: Values): boolean => this.datum(values) === null;

  isQuoted(): boolean {
    return this.quoted;
  }

  slot(): Slot {
    return this;
  }

  private readonly content: Question = (values) => {
    const datum = this.datum(values);
    return typeof datum === "object" && datum !== null ? textOf([datum]) : datum;
  };

  private readonly count = (values: Values) => (this.datum(values) as Datum[] | null)?.length;

  private ask<T>(question: (values: Values) => T): T {
    this.sample.asked.add(question);
    return question(this.sample.values);
  }

  fixed(): Cell {
    this.ask(this.content);
    return this.cell(this.sample.values);
  }

  members(): Members | undefined {
    const { type, sample, path } = this;
    if (type.kind !== "record" || this.ask(this.isNull)) return undefined;
    this.fields ??= new Map(
      type.fields.map((field, at) => [field.name, new ValuePath(field.type, sample, [...path, at])]),
    );
    return this.fields;
  }

  items(): readonly Value[] | undefined {
    const { type, sample, path, itemPlaces } = this;
    if (type.kind !== "array") return undefined;
    const count = this.ask(this.count);
    if (count === undefined) return undefined;
    while (itemPlaces.length < count) itemPlaces.push(new ValuePath(type.items, sample, [...path, itemPlaces.length]));
    return itemPlaces.slice(0, count);
  }
}

/** A record's members, for a look that settles nothing. */
export const membersOf = (type: RecordType, values: Values): Members =>
  new ValuePath(type, { values, asked: new Set() }).members() as Members;

export class TypedPlans {
  private readonly sample: Sample = { values: [], asked: new Set() };
  private readonly record: ValuePath;
  private readonly tree: Decision = { question: () => undefined, answers: new Map() };
  private size = 0;

  constructor(
    type: RecordType,
    private readonly compile: (sample: Members) => Plan,
  ) {
    this.record = new ValuePath(type, this.sample);
  }

  /** `size` is that of the record's text. */
  planFor(values: Values, size: number): Plan {
    let next: Decision | Plan | undefined = this.tree;
    while (typeof next === "object") next = next.answers.get(next.question(values));
    return next ?? this.learn(values, size);
  }

  private learn(values: Values, size: number): Plan {
    const { asked } = this.sample;
    asked.clear();
    this.sample.values = values;
    const plan = this.compile(this.record.members() as Members);
    if (this.size > LEARNED_SIZE) {
      this.tree.answers.clear();
      this.size = 0;
    }
    this.size += size + 1000;
    let last = this.tree;
    for (let next: Decision | Plan | undefined = last; typeof next === "object"; ) {
      last = next;
      asked.delete(last.question);
      next = last.answers.get(last.question(values));
    }
    for (const question of asked) {
      const next: Decision = { question, answers: new Map() };
      last.answers.set(last.question(values), next);
      last = next;
    }
    last.answers.set(last.question(values), plan);
    return plan;
  }
}
