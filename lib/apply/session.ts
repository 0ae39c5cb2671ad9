/** The least that the shared logic needs of a connection. */
import { Halt, type HaltCode, TidegateError } from "../model/errors.ts";

export type Text = string | null;

/** Text in parts, which may be encoded already. */
export type Input = readonly (string | Uint8Array)[];

export interface Statement {
  /** Parameters are `$1`, `$2` and so on, whatever the engine. */
  readonly sql: string;
  readonly params?: readonly Text[];
  /** It will be sent again, and its plan does not depend on its parameters. "briefly" if it does on a table's size. */
  readonly prepare?: boolean | "briefly";
  /** What a COPY or a LOAD DATA reads. */
  readonly input?: Input;
}

export interface Result {
  /** The rows that it returned or matched, changed or not. */
  readonly count: number;
  /** Empty for a prepared statement. */
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Text[])[];
}

/** The database refused a statement, and the connection is still good. The message may quote values. */
export class SqlError extends TidegateError {
  constructor(
    message: string,
    readonly diagnosis: Diagnosis,
  ) {
    super(message);
  }
}

export interface Diagnosis {
  /** The engine's own code for it. */
  readonly state: string;
  /** `target` is a fault of the database, such as a full disk. Any other code blames the change. */
  readonly code: HaltCode;
  /** What is wrong, without any value. */
  readonly problem: string;
  readonly remedy: string;
  /** With its schema. */
  readonly table?: string | undefined;
  readonly column?: string | undefined;
  readonly constraint?: string | undefined;
  readonly breaksForeignKey?: boolean | undefined;
  /** The offset in the statement, in characters from 0. */
  readonly offset?: number | undefined;
}

/** One result for each statement before the one that failed. Those after it did not run. */
export interface Reply {
  readonly results: readonly Result[];
  readonly error?: SqlError | undefined;
}

export interface Session {
  /**
   * Runs statements in order, in one round trip if it can. A call need not wait for the one before it.
   * Throws `Transient` or `Unavailable`.
   */
  send(statements: readonly Statement[]): Promise<Reply>;
  /** Never throws. */
  close(): Promise<void>;
}

export function faultOf(error: SqlError, table = error.diagnosis.table): Halt {
  const { problem, remedy } = error.diagnosis;
  return new Halt({ code: "target", cause: problem, remedy, table, sensitive: error.message });
}

/** For Tidegate's own statements, whose failure no change is to blame for. */
export async function mustRun(session: Session, statements: readonly Statement[]): Promise<readonly Result[]> {
  const { results, error } = await session.send(statements);
  if (error) throw faultOf(error);
  return results;
}

/** False if the database refuses the statement. Any other fault is thrown. */
export const succeeds = (statement: Promise<unknown>): Promise<boolean> =>
  statement.then(
    () => true,
    (error) => (error instanceof SqlError ? false : Promise.reject(error)),
  );

export const plain = (sql: string): Statement => ({ sql, prepare: true });

export const COMMIT = plain("COMMIT");

/** `($1, $2), ($3, $4)` for two rows of two. */
export function placeholders(rows: number, width: number, first = 1): string {
  const row = (at: number) => Array.from({ length: width }, (_, column) => `$${first + at * width + column}`);
  return Array.from({ length: rows }, (_, at) => `(${row(at).join(", ")})`).join(", ");
}
