/** Every error that Tidegate means to throw. Anything else is a bug, and keeps its stack trace. */
export class TidegateError extends Error {
  override name = this.constructor.name;
}

/** Bad usage or configuration. The command line exits with 2. */
export class UsageError extends TidegateError {}

export type HaltCode =
  | "unreadable-file"
  | "ambiguous-format"
  | "limit"
  | "late-file"
  | "changed-file"
  | "missing-file"
  | "file-order"
  | "duplicate-stream"
  | "transaction-mismatch"
  | "source-reset"
  | "unknown-table"
  | "unknown-column"
  | "ddl"
  | "mapping"
  | "no-key"
  | "bad-value"
  | "conflict"
  | "constraint"
  | "expression"
  | "target"
  | "target-behind"
  | "no-progress";

/** Why a stream stopped, as it is stored and logged. */
export interface HaltDetails {
  readonly code: HaltCode;
  /** What is wrong: one sentence, lower case, with no full stop. It holds no column values but keys. */
  readonly cause: string;
  /** What to do next, in whole sentences. */
  readonly remedy: string;
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  readonly table?: string | undefined;
  readonly column?: string | undefined;
  /** Set when only this lane has stopped, with those that depend on it. */
  readonly lane?: string | undefined;
  /** Set at the record of a schema change, where `tidegate skip` leaves out that record and keeps the rows. */
  readonly atSchemaChange?: true;
  /** The offending value or the database's own detail. Logged only when the stream sets `logValues`. */
  readonly sensitive?: string | undefined;
}

/** Above S3's longest key, so that no file's name is cut. */
const LONGEST_TEXT = 2000;

/** Keeps both ends of a text that may quote a file, so that a log line stays small whatever the file holds. */
export const clip = (text: string): string =>
  text.length <= LONGEST_TEXT ? text : `${text.slice(0, LONGEST_TEXT / 2 - 1)}…${text.slice(-LONGEST_TEXT / 2)}`;

export function describeHalt({ file, line, cause, remedy }: HaltDetails): string {
  const where = file === undefined ? "" : `${file}${line === undefined ? "" : ` line ${line}`}: `;
  // A name from a file must not be able to start a line of its own.
  return [`${where}${cause}.`, remedy].map((text) => text.replaceAll("\n", "\\n")).join("\n");
}

/** Something that cannot be applied until a person acts. Trying again unchanged would fail again. */
export class Halt extends TidegateError {
  readonly details: HaltDetails;

  constructor(given: HaltDetails) {
    const clipped = Object.entries(given).map(([key, value]) => [key, typeof value === "string" ? clip(value) : value]);
    const details: HaltDetails = Object.fromEntries(clipped);
    super(describeHalt(details));
    this.details = details;
  }

  /** The same halt with a file and line, unless it has them already. */
  at(file: string, line?: number): Halt {
    return new Halt({ ...this.details, file: this.details.file ?? file, line: this.details.line ?? line });
  }
}

function unless<T>(expected: typeof Halt | typeof BadValue, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof expected) return undefined;
    throw error;
  }
}

/** Undefined if `work` halts. For a caller that only looks ahead, since the run itself will raise that halt. */
export const unlessHalt = <T>(work: () => T): T | undefined => unless(Halt, work);

/** Undefined if `work` finds a bad value. */
export const unlessBad = <T>(work: () => T): T | undefined => unless(BadValue, work);

/** A value that cannot be carried over exactly. The caller adds file, line and column, and halts. */
export class BadValue extends TidegateError {
  /** `problem` follows the column's name, as in "holds a NUL character", and does not quote the value. */
  constructor(
    readonly problem: string,
    readonly remedy: string,
  ) {
    super(problem);
  }
}

/** A transient fault: network, failover, deadlock, throttling. The run starts again from the stored token. */
export class Transient extends TidegateError {}

/** A file or a table changed under the run, which must look again. */
export class Outdated extends Transient {}

/**
 * The database refused rows that were sent before it had answered earlier ones. They are read again from the token, and
 * sent with a wait for each answer. `loadFiles` is set if they were rows of a load on its fast path.
 */
export class AheadRefused extends TidegateError {
  constructor(readonly loadFiles?: Iterable<string>) {
    super("the database refused rows that were sent ahead");
  }
}

/** Another runner, or an operator, has moved the token. Nothing of this transaction was committed. */
export class Fenced extends TidegateError {}

/** A service refuses in a way that waiting will not fix, such as a wrong password or a missing bucket. */
export class Unavailable extends TidegateError {}

/** The database refused the password, which may be one that is being rotated. */
export class LoginRefused extends Unavailable {
  override name = Unavailable.name;
}
