import type { FormatSettings } from "../../config/format.ts";
import type { FormatName } from "../../config/option.ts";
import type { Boundary, Located, RecordText, SourceEvent } from "../../model/change.ts";
import type { InputFile, ReadContext } from "../format.ts";
import type { Members, Schema, Values } from "./record.ts";

/** The record being read, and where it lies. The container reuses this object, so copy from it. */
export interface Origin extends Located {
  readonly record: RecordText;
}

/** Adds the events of any record of one shape. */
export type Plan = (values: Values, origin: Origin, events: SourceEvent[]) => void;

/** Makes the plan for a sample's shape. It runs for few records, so it must have no effect other than a warning. */
export type Compile = (sample: Members, schema?: Schema) => Plan;

/** An object that holds a whole transaction as a list. It may be huge, so each item is read as a record. */
export interface Envelope {
  /** Given the members before the list. */
  open(head: Members): Omit<Boundary, "kind" | keyof Located>;
  readonly compile: Compile;
}

export interface RecordReader {
  readonly compile: Compile;
  readonly envelope?: Envelope;
}

/** A tool that writes changes as records. */
export interface Producer {
  readonly name: FormatName;
  readonly alwaysFramed?: boolean;
  /** The text that starts an envelope, if it has any: a sticky pattern that ends at the list's opening bracket. */
  readonly opening?: RegExp;
  /** Whether a file that starts with this record is this producer's. */
  recognises(record: Members, settings: FormatSettings): boolean;
  open(file: InputFile, context: ReadContext): RecordReader;
}
