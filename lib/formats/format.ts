import type { FormatSettings } from "../config/format.ts";
import type { Change, FieldForm, Layout, SourceEvent, TableName } from "../model/change.ts";
import type { LogPosition } from "../model/log-position.ts";
import type { SeekPoint } from "../model/token.ts";
import type { Seeker } from "./seek.ts";

/** Lets the reader of a load file hand on rows without parsing them. */
export interface RawReading {
  /** How many more rows may go as one, since no commit falls among them. Asked before each batch. */
  room(): number;
  /** The column that each cell of such a change is written to, if any. Undefined if every row has to be parsed. */
  targetsOf(change: Change): readonly ({ column: number; form: FieldForm | undefined } | undefined)[] | undefined;
}

/** What a producer says of a load file in which each record is one row, and no record affects how another is read. */
export interface LoadShape {
  /** For each field, whether it is a cell of the row. */
  readonly isCell: readonly boolean[];
  /** The field that has to hold `I`, or -1. */
  readonly opAt: number;
}

/** What a metadata file says of the data file beside it. */
export interface Description {
  readonly columns: readonly string[];
  readonly source: Pick<Layout, "key" | "sourceEngine">;
  /** The stream's own settings go before these. */
  readonly dialect: Pick<FormatSettings, "delimiter" | "quoted" | "nullValue">;
}

/** One file's bytes, and what its path says. */
export interface InputFile {
  readonly name: string;
  readonly size: number;
  /** The table for formats whose records name none. */
  readonly table: TableName | undefined;
  /** Part of a table's full load. */
  readonly load: boolean;
  /**
   * Set for a file that its producer may still be writing. A last line of CSV that has no line break, or a JSON
   * record that is not whole, is then left unread, and this is called with its line.
   */
  readonly onUnfinishedLine?: ((line: number) => void) | undefined;
  /** The metadata file that lies beside it, as Qlik's `.dfm` files do. */
  readonly metadata?: Pick<InputFile, "name" | "size" | "read"> | undefined;
  /** What that file says, once `openFile` has read it. */
  readonly description?: Description;
  readonly raw?: RawReading | undefined;
  /** Set where the reading may be resumed. */
  readonly seeker?: Seeker | undefined;
  /** Its bytes cannot be read from the middle. `openFile` sets it. */
  readonly compressed?: boolean;
  /** From the start. May be called again, to look ahead. */
  read(): AsyncIterable<Uint8Array>;
  readRange(start: number, end: number): Promise<Uint8Array>;
}

export interface ReadContext {
  readonly settings: FormatSettings;
  /** The stream's `startAt`, if that is a position in the source's log. */
  readonly start?: LogPosition | undefined;
  /** Version 0.1 has committed to this stream, and read some files differently. */
  readonly startedByRelease?: boolean | undefined;
  /**
   * The source columns of a table, in order, for a file that names none: those that the configuration declares for
   * this file, or else the target's. Undefined if the stream skips the table. Throws a `Halt` if nothing says.
   */
  columnsOf(table: TableName): readonly string[] | undefined;
  onLoadShape?(shape: LoadShape): void;
  /** The source columns of the target's key, in order. Empty if there is no key, or no target. */
  keyOf?(table: TableName): readonly string[];
  /** Whether the target would take a row that is NULL in all these source columns. */
  takesNulls?(table: TableName, columns: readonly string[]): boolean;
  /** Said once a run for each code, however often it is called. */
  warn(code: string, message: string): void;
}

/** Whole records, in file order. */
export interface Batch {
  readonly events: readonly SourceEvent[];
  /** A checksum of the file's content from its start to the `end` of one of these events. */
  checksumAt(end: number): string;
  /** At or before its first record. */
  readonly seek?: SeekPoint | undefined;
}

export interface OpenedFile {
  /** The format that it was found or told to be. */
  readonly format: string;
  /** Once this producer has written a begin record, a change outside a begin and a commit means a lost file. */
  readonly alwaysFramed?: boolean;
  /** Yields every good record before it throws the `Halt` for a bad one. */
  readonly batches: AsyncIterable<Batch>;
}

export const withoutChanges = (format: string): OpenedFile => ({ format, batches: (async function* () {})() });
