/** What the pipeline's stages hand to each other. */
import type { Change, Control, SourcePosition } from "../model/change.ts";
import type { Halt } from "../model/errors.ts";
import type { Waiting } from "../model/events.ts";
import type { Row } from "../model/row.ts";
import type { Json } from "../model/token.ts";
import type { BatchOrigin, Position } from "./position.ts";

export interface ChangeEntry {
  readonly kind: "change";
  readonly change: Change;
  readonly position: Position;
}

export interface ControlEntry {
  readonly kind: "control";
  readonly control: Control;
  readonly origin: BatchOrigin;
  /** Only for a schema change. */
  readonly position?: Position;
}

export interface RowEntry {
  readonly kind: "row";
  readonly change: Change;
  readonly position: Position;
  /** If there is a fault, this row is only shown to the commit rule, and never written. */
  readonly row: Row | undefined;
  readonly fault: Halt | undefined;
}

/** These write no row, but move the token. */
export type RowlessEntry =
  | { readonly kind: "filtered" | "repeated"; readonly change: Change; readonly position: Position }
  | { readonly kind: "file-end"; readonly position: Position };

export type SourceEntry = ChangeEntry | ControlEntry | RowlessEntry;
export type MappedEntry = RowEntry | RowlessEntry;

/** Why a transaction goes to the rejects table instead of its own tables. */
export interface Rejection {
  readonly reason: "error" | "skipped" | "rolled-back";
  readonly cause: string;
}

export interface Ended {
  readonly kind: "ended";
  readonly position: Position;
  readonly sourcePosition?: SourcePosition | undefined;
  /** An earlier run committed part of it. */
  readonly resumed?: boolean | undefined;
}

/** The source rolled it back, or sends it again. */
export interface Discarded {
  readonly kind: "discarded";
  readonly position: Position;
  readonly countAs: "filtered" | "repeated";
  /** What to halt with if part of it has been committed. */
  readonly tooLate: Halt;
}

/**
 * - `continues`: it has outgrown the buffer. This is one chunk of it, and more follow.
 * - `waiting`: its lane has no more files. A later run reads it again.
 * - `interrupted`: the same, because reading stopped.
 */
export type Fate = Ended | Discarded | { readonly kind: "continues" | "waiting" | "interrupted" };

/** Gives each the same object layout, so that V8 need not compile the later stages again. */
export const ended = (position: Position, sourcePosition?: SourcePosition, resumed?: boolean): Ended => ({
  kind: "ended",
  position,
  sourcePosition,
  resumed,
});

export const CONTINUES: Fate = { kind: "continues" };

/** A source transaction, whole and with its fate, unless it is too large to hold. */
export interface SourceTransaction<Entry = SourceEntry> {
  readonly kind: "transaction";
  readonly entries: readonly Entry[];
  readonly bytes: number;
  readonly fate: Fate;
  readonly rejection: Rejection | undefined;
}

/** What is applied or rejected as one: a source transaction, or as much as the commit rule keeps together. */
export interface Transaction extends SourceTransaction<MappedEntry> {
  /** The source transactions with rows that end in it. */
  readonly sourceTransactions: number;
  /** The commit rule's state at its end, to store in the token. */
  readonly ruleState: Json;
  /** That state after each entry, for a split. Only Transaction Control needs it. */
  readonly ruleStates?: readonly Json[];
}

/** Commits the transactions that have ended since the last one. */
export interface Commit {
  readonly kind: "commit";
  readonly cause: string;
}

/** The last thing that a stage hands on. */
export type End =
  | { readonly kind: "end"; readonly cause: "endOfInput" | "deadline" }
  /** Reading must start again from the token. If it names a transaction's first row, that one is to be rejected. */
  | { readonly kind: "end"; readonly cause: "reread"; readonly reject?: { first: RowEntry; rejection: Rejection } }
  | { readonly kind: "end"; readonly cause: "halt"; readonly halt: Halt };

export const haltWith = (halt: Halt): End => ({ kind: "end", cause: "halt", halt });

/** What the commits stage hands on. */
export type Step = Transaction | Commit | End;

/** Decides where target commits fall. */
export interface CommitPoints {
  take(input: readonly (SourceTransaction<MappedEntry> | End)[]): Step[];
  /** How many source transactions of one row may follow with no commit among them. */
  room?(): number;
  /** The lanes whose last rows wait for the commit rule, rather than for the source. */
  readonly waiting?: readonly Waiting[];
}
