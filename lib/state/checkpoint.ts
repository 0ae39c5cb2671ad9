/** What operators read of a stream, and what lets a wake-up leave the database asleep. It outlives releases. */

import type { HaltDetails } from "../model/errors.ts";
import type { RunOutcome, Waiting } from "../model/events.ts";
import type { Fence } from "../model/token.ts";

/** How many files, and a hash of their names and versions: `count:hash`. */
export type Tally = string;

export interface LaneCheckpoint {
  /** The lane's cursor, once it has one. */
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  /** While it has no cursor, its last file before `startAt`. */
  readonly floor?: string | undefined;
  /** The files already seen, of those that a wake-up for this lane lists. */
  readonly recent?: Tally | undefined;
  /** The same, of those that only an audit lists. */
  readonly older?: Tally | undefined;
  /** Another partition runs it, so nothing else is kept of it here. */
  readonly foreign?: true | undefined;
  /** As its last run found it in the target. */
  readonly paused?: true | undefined;
  /** The first of its files that is not wholly applied. */
  readonly next?: string | undefined;
  /** Files that its last run found and did not finish, and when the first of them landed. */
  readonly backlog?: { readonly files: number; readonly sinceMs: number } | undefined;
  /** Files behind a gap or waiting for stragglers. */
  readonly held?: number | undefined;
  readonly waits?: readonly Wait[] | undefined;
  /** Under `haltScope: "lane"`: its halt, and how many tries in a row have ended in one. */
  readonly halt?: HaltDetails | undefined;
  readonly stops?: number | undefined;
  /** When it is tried again even if no file has changed. */
  readonly retryMs?: number | undefined;
}

export type Lanes = Readonly<Record<string, LaneCheckpoint>>;

export interface Wait extends Waiting {
  readonly sinceMs: number;
}

/** Faults in a row, with no commit or finished run between them. */
export interface Failure {
  /** Of the last. */
  readonly message: string;
  readonly atMs: number;
  /** Of the first. */
  readonly sinceMs: number;
}

/** Of one partition, which its token names, or of a stream that has only one. */
export interface Checkpoint {
  readonly token: Fence;
  readonly lanes: Lanes;
  /** Of the last run. */
  readonly outcome?: RunOutcome | undefined;
  /** Its own or, failing that, one of its lanes'. */
  readonly halt?: HaltDetails | undefined;
  readonly failure?: Failure | undefined;
  /** The longest waits. */
  readonly waiting: readonly Wait[];
  /** Files that the last run found and did not finish, and when the first of them landed. */
  readonly backlogFiles: number;
  readonly backlogSinceMs?: number | undefined;
  /** Files behind a gap or waiting for stragglers. */
  readonly heldFiles: number;
  /** Of the last commit. */
  readonly lagMs?: number | undefined;
  readonly committedMs?: number | undefined;
  /** When a run is due even if no file has changed. */
  readonly dueMs?: number | undefined;
  readonly auditedMs?: number | undefined;
  /** The next run must be an audit, since something that only an audit sees is not settled yet. */
  readonly auditOwed: boolean;
  /** Runs in a row that began and never returned. */
  readonly attempts: number;
  /** Runs in a row that ran out of time with no commit. */
  readonly stalls: number;
  /** Runs in a row that halted, or found the stream paused in the target. */
  readonly stops: number;
  readonly deployment?: string | undefined;
  /** The value of `runRequests` that the last run saw. */
  readonly servedRequests: number;
}

export const FIRST_CHECKPOINT: Checkpoint = {
  token: { epoch: 0, commit: 0 },
  lanes: {},
  waiting: [],
  backlogFiles: 0,
  heldFiles: 0,
  auditOwed: false,
  attempts: 0,
  stalls: 0,
  stops: 0,
  servedRequests: 0,
};

/** The halt that stops the whole partition, rather than one lane. */
export const ownHalt = ({ halt }: Checkpoint): HaltDetails | undefined => (halt?.lane === undefined ? halt : undefined);

export interface StreamRecord {
  readonly checkpoint: Checkpoint | undefined;
  /** Undefined until a wake-up or an operator has set it. */
  readonly paused: boolean | undefined;
  /** A count rather than a flag, so that a request made during a run is not lost. */
  readonly runRequests: number;
  /** How often the checkpoint has been saved. Undefined means 0. */
  readonly saves?: number | undefined;
  /** As the last wake-up had it. Undefined means 1. */
  readonly parallel?: number | undefined;
}

/** Each call may be repeated after a lost reply. Throttling and network faults throw `Transient`. */
export interface CheckpointStore {
  /** The stream's record, with the checkpoint of that partition. `readStream` merges them all. */
  read(stream: string, partition?: string): Promise<StreamRecord>;
  /**
   * Returns false, having done nothing, if its partition's stored token is ahead, or if `saves` is given and is not the
   * stored count. `paused` counts only where nothing has set it yet.
   */
  save(stream: string, checkpoint: Checkpoint, paused: boolean, saves?: number): Promise<boolean>;
  /** Also requests a run, so that a resumed stream catches up on what it missed. */
  setPaused(stream: string, paused: boolean): Promise<void>;
  /** Also requests a run, since lanes will move. `paused` is as for `save`. */
  setParallel(stream: string, parallel: number, paused: boolean): Promise<void>;
  /** Makes each partition's next wake-up connect and audit. For after any command that changes the stream in the target. */
  requestRun(stream: string): Promise<void>;
}
