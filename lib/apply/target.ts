import type { Halt, HaltDetails } from "../model/errors.ts";
import type { Conflicts } from "../model/events.ts";
import type { Catalog, Row, Table } from "../model/row.ts";
import type { Cursor, Directive, Fence, Json, LedgerEntry, Token } from "../model/token.ts";
import type { Result } from "./session.ts";

/** Small values that a stream remembers from run to run, by name. */
export type Facts = Readonly<Record<string, Json>>;

/** Each replaces the fact of its name, and undefined removes it. Other facts stay. */
export type FactChanges = Readonly<Record<string, Json | undefined>>;

export interface StreamState {
  readonly token: Token;
  readonly paused: boolean;
  readonly directives: readonly Directive[];
  /** The source tables that its totals show to have had changes applied. */
  readonly sourceTables?: readonly string[];
  /** Why the last run stopped, if it halted. */
  readonly halt: HaltDetails | undefined;
  /** The first release committed to it, so it may rely on a default that has changed since. It stays true. */
  readonly startedByRelease?: boolean;
  readonly facts?: Facts;
}

/** Changes of one source table. Those read are the sum of these four. */
export interface Totals {
  applied: number;
  filtered: number;
  repeated: number;
  rejected: number;
}

/** One change that was rejected, or a whole file. */
export interface Reject {
  /** Shared by the changes that were rejected together. */
  readonly id: string;
  /** Its place among them, from 0. */
  readonly ordinal: number;
  readonly reason: "error" | "skipped" | "rolled-back";
  readonly cause: string;
  readonly file: string;
  readonly line: number | undefined;
  readonly tx: string | undefined;
  readonly table: string | undefined;
  /** The original record. */
  readonly record: string | undefined;
  /** The change as a line of Tidegate's own format, if it can be replayed. */
  readonly replay: string | undefined;
}

/** All that a commit writes beside its rows. It also raises the commit number by one, and clears the stored halt. */
export interface Progress {
  /** Only the lanes that moved. Undefined drops a cursor. */
  readonly cursors: ReadonlyMap<string, Cursor | undefined>;
  readonly rule: Token["rule"];
  /** Each replaces any entry for the same file. */
  readonly ledger: readonly LedgerEntry[];
  readonly pruned: readonly string[];
  /** To add, by source table. */
  readonly totals: ReadonlyMap<string, Totals>;
  /** Those that this commit acted on, to remove. */
  readonly spentDirectives: readonly Directive[];
  readonly facts?: FactChanges | undefined;
}

/** A source transaction that the database refused. Nothing of it is left in the target transaction. */
export interface Failure {
  /** Its index among those staged. */
  readonly transaction: number;
  /** With the file, line and column of the failing change. */
  readonly halt: Halt;
}

export interface Outcome {
  /** By target table. */
  readonly conflicts: ReadonlyMap<string, Conflicts>;
  readonly failures: readonly Failure[];
  /** The changes that `rejectsChange` left out of transactions that are otherwise applied. */
  readonly rejected?: ReadonlyMap<Row, Halt> | undefined;
}

/** Source transactions, folded and encoded ahead of time, so that this work overlaps the database's. */
export interface Staged {
  readonly transactions: readonly (readonly Row[])[];
}

/** The load files whose rows may be written ahead of the commits before them. */
export interface LoadPolicy {
  readonly files: ReadonlySet<string>;
  /** The tables that their paths name. */
  readonly tables: readonly Table[];
  readonly connections: number;
}

export interface ApplyPolicy {
  /** A target is free to ignore it. One that does not may throw `AheadRefused` from any call of a transaction. */
  readonly loads?: LoadPolicy | undefined;
  /** Whether the next batch may be sent ahead, after so many in a row needed no second try. That too may throw `AheadRefused`. */
  readonly sendsAhead?: ((cleanBatches: number) => boolean) | undefined;
  readonly onConflict: "converge" | "halt";
  /** Default: "enforce". */
  readonly constraints?: "enforce" | "replica" | undefined;
  /** Halt at a trigger that writes to a table of the stream, and warn of one that overwrites a value. */
  readonly checksTriggers?: boolean | undefined;
  /** Whether the files hold what the source's foreign keys cascaded. */
  readonly cascades?: "auto" | "in-files" | "not-in-files" | undefined;
  /** The tables that earlier runs of the stream wrote to. */
  readonly carried?: readonly Table[] | undefined;
  /** What the stream remembered when the run began. */
  readonly facts?: Facts | undefined;
  /**
   * Foreign keys whose actions a transaction in chunks turned out to need. The writer adds one and throws `Outdated`,
   * so the same set must come back when the run tries again.
   */
  readonly neededActions?: Set<string> | undefined;
  /** Set if a change that fails in such a way is left out, and the rest of its transaction applied. */
  readonly rejectsChange?: ((halt: Halt) => boolean) | undefined;
  /** Chunked transactions that then failed a check at their end, by their first change. Like `neededActions`, it must survive a retry. */
  readonly checkedAtOnce?: Set<string> | undefined;
  /** Files of different tables may have no order among them. */
  readonly severalLanes?: boolean | undefined;
  /** All changes come in one lane, and the commit rule splits no source transaction. */
  readonly inSourceOrder?: boolean | undefined;
  /** With fewer changes to each table than this, they go row by row. It affects speed alone. */
  readonly fewestToFold?: number | undefined;
  /** Told once for each table whose changes go row by row. */
  rowByRow(table: string, reason: string): void;
  warn?(code: string, message: string): void;
}

/** One target transaction. Any call may throw `Transient` or `Fenced`, after which the target is closed. */
export interface TargetTransaction {
  /**
   * Applies source transactions in order. After a failure it goes on with the next only if `tolerate` says so.
   * A failure with code `target`, such as a missing right, is no fault of the change.
   */
  apply(staged: Staged, tolerate: (failure: Failure) => boolean): Promise<Outcome>;
  /**
   * Applies a chunk, staged as one transaction, of a source transaction too large for memory.
   * A failure undoes its earlier chunks too. The `last` chunk checks foreign keys and deferred constraints.
   */
  applyChunk(staged: Staged, last: boolean): Promise<Outcome>;
  /** Undoes the chunks since the last whole source transaction. */
  undoChunks(): Promise<void>;
  keepRejects(rejects: readonly Reject[]): Promise<void>;
  /** Removes the rejects that this transaction has kept under that id. */
  dropRejects(id: string): Promise<void>;
  /** Opens it and checks the fence, so that statements sent through `Target.query` are part of it. */
  hold?(): Promise<void>;
  /** The next transaction may be begun and written to before this settles, which saves it a round trip. */
  commit(progress: Progress): Promise<void>;
  rollback(): Promise<void>;
}

/** Writes one stream's changes. */
export interface StreamWriter {
  /** The columns whose change keeps two updates of one row from folding, or "all" if every update is written. */
  unfoldedColumns?(table: Table): readonly number[] | "all";
  stage(transactions: readonly (readonly Row[])[]): Staged;
  /** Sends nothing yet. The transaction commits only if the token is still at `fence` and the catalog unchanged. */
  begin(fence: Fence): TargetTransaction;
  /** How many commits may be unanswered when `commit` is called. It fails if one of those does. Default: none. */
  readonly commitsAhead?: number;
  /** Whether the rows that follow this one in its file may come as `RawRows`. */
  takesRaw?(row: Row): boolean;
  /** Closes the connections that it has opened. */
  close?(): Promise<void>;
}

/** A change to who runs which lanes. */
export interface Reassignment {
  readonly facts: FactChanges;
  /** The partitions that gain or lose a running lane. Their fences are raised in the same transaction. */
  readonly fences: readonly string[] | "all";
}

/** One connection to a database, as a run needs it. */
export interface Target {
  /** `schemas` names what else the stream may reach, on an engine whose schemas are the server's other databases. */
  readCatalog(schemas?: readonly string[], inTransaction?: boolean): Promise<Catalog>;
  /** A target without this only logs schema changes. */
  query?(sql: string): Promise<Result>;
  /** Migrates Tidegate's tables, adds the stream if it is new, waits out a commit in flight, and reads the state. */
  claim(stream: string, partition?: string): Promise<StreamState>;
  readLedger(stream: string, files?: readonly string[]): Promise<LedgerEntry[]>;
  /** Records why the stream stopped, or that it no longer has. Rolls back whatever is open, so the token stays. */
  saveHalt(stream: string, halt: HaltDetails | undefined, facts?: FactChanges, partition?: string): Promise<void>;
  /** Calls `decide` under the stream's lock. A target without this runs a stream as one partition. */
  reassign?(stream: string, decide: (facts: Facts | undefined) => Reassignment | undefined): Promise<void>;
  writer(stream: string, catalog: Catalog, policy: ApplyPolicy): Promise<StreamWriter>;
  /** Rolls back whatever is open. Never throws. */
  close(): Promise<void>;
}
