/** Changes → source transactions, for one lane: where each begins and ends, and which are resends. */

import {
  type Boundary,
  type Change,
  type Control,
  qualifiedName,
  type SourceEvent,
  type SourcePosition,
} from "../../model/change.ts";
import type { Halt } from "../../model/errors.ts";
import type { LaneState } from "../../model/token.ts";
import { TransactionBuffer } from "../buffer.ts";
import { type BatchOrigin, type Position, resolvedOrigin } from "../position.ts";
import {
  CONTINUES,
  ended,
  type Fate,
  type Rejection,
  type SourceEntry,
  type SourceTransaction,
} from "../transaction.ts";
import { mismatch, named, sourceReset } from "./halts.ts";
import { between, inside, withLogs } from "./lane-state.ts";
import { marksRepeat, type Recognised, recognise, UNORDERED, unknownResend } from "./log-marks.ts";
import { isFirstHalf, isSecondHalf, joinHalves } from "./pairing.ts";
import { ChangeResends, compareOrders, digestOf, isAtOrBeforeMark, newestTime, showsReset } from "./resends.ts";
import type { StartFilter } from "./start.ts";

export interface TransactionOptions {
  readonly bufferBytes: number;
  /** Whether an operator has answered this halt, with `skip` or `accept`. */
  isAnswered(halt: Halt): boolean;
  warn(code: string, message: string, file: string): void;
}

/** The first half of an update, and the ends of any files between it and the second half. */
interface FirstHalf {
  readonly change: Change;
  readonly origin: BatchOrigin;
  readonly index: number;
  readonly fileEnds: Position[];
}

const NOT_IN_LOG: Recognised = { outcome: "new", logs: undefined };

export class SourceTransactions {
  private readonly resends = new ChangeResends();
  private readonly buffer: TransactionBuffer<SourceEntry>;
  private ready: SourceTransaction[] = [];
  private rejection: Rejection | undefined;
  private half: FirstHalf | undefined;
  private state: LaneState;

  /** `last` is where the lane stands after all that has been buffered. */
  constructor(
    private last: Position,
    private readonly options: TransactionOptions,
    private readonly start?: StartFilter,
  ) {
    this.state = last.state;
    this.buffer = new TransactionBuffer(options.bufferBytes);
  }

  get open(): LaneState["open"] {
    return this.state.open;
  }

  get inTransaction(): boolean {
    return this.state.open !== undefined || this.half !== undefined;
  }

  /** The open transaction cannot end without a further record. */
  get awaitsRecord(): boolean {
    return this.state.open?.framed === true || this.half?.change.pair?.required === true;
  }

  /** The transactions and chunks that are ready, each given once. */
  take(): SourceTransaction[] {
    const { ready } = this;
    this.ready = [];
    return ready;
  }

  add(event: SourceEvent, origin: BatchOrigin, index: number): void {
    if (event.kind === "control" && this.start?.skipsControl(event, origin, this.state)) return;
    if (event.kind === "control") this.control(event, origin, index);
    else if (event.kind === "change") this.pair(event, origin, index);
    else if (!marksRepeat(event, this.state.logs)) {
      this.releaseHalf();
      if (event.kind === "begin") this.begin(event, origin, index);
      else this.commitOrRollBack(event, origin, index);
    }
  }

  /** Ends a transaction that only the next event shows to be over, without taking that event. */
  endBefore(event: SourceEvent): void {
    if (event.kind !== "change" || this.awaitsRecord || event.tx === (this.half?.change ?? this.state.open)?.tx) return;
    this.releaseHalf();
    const resent = event.position
      ? isAtOrBeforeMark(event.position, this.state)
      : recognise(event, this.state.logs).outcome === "repeat";
    if (this.state.open !== undefined && !resent) this.end(this.last);
  }

  endFile(origin: BatchOrigin, index: number, changefeed?: LaneState["changefeed"]): void {
    // The lane may now rest for long, and its ids are slices that would keep the file's text in memory.
    this.state = structuredClone(this.state);
    if (changefeed !== undefined) this.state = { ...this.state, changefeed };
    const position: Position = { origin: resolvedOrigin(origin, index), index, state: this.state, done: "applied" };
    if (this.half === undefined) this.addRowless({ kind: "file-end", position });
    else this.half.fileEnds.push(position);
  }

  /** The rest of a transaction that runs into a skipped file is lost, so its start is rejected. */
  skipFile(origin: BatchOrigin): void {
    if (this.half !== undefined) this.change(this.half.change, this.half.origin, this.half.index, this.half.fileEnds);
    this.half = undefined;
    if (this.state.open?.framed) this.rejection ??= { reason: "skipped", cause: "it runs into a skipped file" };
    if (this.state.open !== undefined) this.end(this.last);
    this.addRowless({ kind: "file-end", position: { origin, index: 0, state: this.state, done: "skipped" } });
  }

  /** With only an id to go by, the last transaction counts as ended when input runs out. */
  runOut(): void {
    const { half } = this;
    this.releaseHalf();
    const endedOnHalf = (half !== undefined && this.state.open?.digest === digestOf(half.change)) || undefined;
    if (this.state.open !== undefined) this.end(this.last, { ranOut: true, endedOnHalf });
  }

  /** Reading of this lane is over. Whatever is still open is handed on as unfinished. */
  leave(kind: "waiting" | "interrupted"): void {
    this.emit({ kind });
  }

  /** A schema change joins or opens a source transaction as a change does, so it can be one by itself. */
  private control(control: Control, origin: BatchOrigin, index: number): void {
    const change = control.ddl?.standIn;
    const found = change && !origin.lane.lateFor ? recognise(change, this.state.logs) : NOT_IN_LOG;
    const isRepeat = found.outcome === "repeat" || this.state.open?.repeat;
    if (!change || isRepeat) {
      if (found.outcome === "repeat") this.state = withLogs(this.state, found.logs);
      this.hold({ kind: "control", control: change ? { ...control, ddl: undefined } : control, origin });
      return;
    }
    this.releaseHalf();
    const { open } = this.state;
    // A message that is not transactional comes between a framed lane's transactions.
    if (open ? !open.framed : !origin.alwaysFramed) this.enter(change, origin);
    if (change.logEntry && found.outcome === "new" && found.logs) this.state = withLogs(this.state, found.logs);
    this.addRowless({ kind: "control", control, origin, position: { origin, index, state: this.state } });
  }

  private pair(change: Change, origin: BatchOrigin, index: number): void {
    const { half } = this;
    if (half !== undefined && isSecondHalf(half.change, change)) {
      this.half = undefined;
      this.change(joinHalves(half.change, change), origin, index, half.fileEnds);
      return;
    }
    if (half !== undefined) this.releaseHalf();
    if (isFirstHalf(change)) this.half = { change, origin, index, fileEnds: [] };
    else this.change(change, origin, index);
  }

  private releaseHalf(): void {
    if (this.half === undefined) return;
    const { change, origin, index, fileEnds } = this.half;
    this.half = undefined;
    if (change.pair?.required) {
      this.mismatch(
        change,
        origin,
        `this old row of ${qualifiedName(change.layout.table)} is not followed by its update`,
      );
    }
    this.change(change, origin, index);
    for (const end of fileEnds) this.addRowless({ kind: "file-end", position: { ...end, state: this.state } });
  }

  private change(change: Change, origin: BatchOrigin, index: number, crossed?: readonly Position[]): void {
    const source = change.position;
    if (source !== undefined) this.checkReset(source, change, origin);
    const { outcome, logs } = this.findInLog(change, origin);
    if (
      outcome === "repeat" ||
      change.superseded ||
      this.state.open?.repeat ||
      (source && this.resends.isRepeat(change, source, this.state))
    ) {
      this.options.warn("resend", "The producer sent changes again. They are skipped and counted.", origin.file.name);
      this.state = withLogs(this.state, logs);
      this.addRowless({ kind: "repeated", change, position: { origin, index, state: this.state, crossed } });
      return;
    }
    this.enter(change, origin);
    this.start?.note(change, origin, this.state);
    // Set after `enter`, so that the previous transaction's end position does not include this change.
    this.state = withLogs(this.state, logs);
    if (source !== undefined) this.reach(source, change);
    this.last = { origin, index, state: this.state, crossed };
    this.hold({ kind: "change", change, position: this.last });
    if (this.state.open === undefined) this.end(this.last, undefined, source);
  }

  /** An accepted late file is older than its lane, and is no resend. */
  private findInLog(change: Change, { file, lane }: BatchOrigin): Recognised {
    if ((change.logEntry ?? this.state.logs) === undefined || lane.lateFor !== undefined) return NOT_IN_LOG;
    const found = recognise(change, this.state.logs);
    const { outcome } = found;
    if (outcome === "unknown") this.raise(unknownResend(file.name, change.line));
    if (outcome === "reset") this.raise(sourceReset(file.name, change.line));
    if (outcome === "unordered") this.options.warn("unordered-lane", UNORDERED, file.name);
    return found;
  }

  /** Opens the change's transaction, after ending the one before if its id says so. */
  private enter(change: Change, origin: BatchOrigin): void {
    const { open } = this.state;
    const { tx } = change;
    if (open !== undefined) {
      if (tx === open.tx || (open.framed && (tx === undefined || open.tx === undefined))) return;
      if (open.framed) this.mismatch(change, origin, `a change of ${named(tx)} comes while ${named(open.tx)} is open`);
      this.end(this.last);
    }
    const orphan = origin.alwaysFramed && this.state.framed === true && !change.awaitsCommit;
    if (orphan) this.mismatch(change, origin, `a change of ${named(tx)} comes without its begin record`);
    const framed = orphan || change.awaitsCommit === true;
    if (tx === undefined && !framed) return;
    if (this.state.ranOut && tx === this.state.lastTx) {
      const message =
        `More of source transaction ${tx} came after its start was committed, so readers could see it in two parts. ` +
        "Set the format's holdSeconds to wait for the rest of a last transaction.";
      this.options.warn("transaction-went-on", message, origin.file.name);
    }
    this.state = inside(this.state, { tx, framed, endsAtMarker: change.awaitsCommit });
  }

  private begin(begin: Boundary, origin: BatchOrigin, index: number): void {
    const { tx, position: source } = begin;
    if (source !== undefined) this.checkReset(source, begin, origin);
    const repeat = (source !== undefined && isAtOrBeforeMark(source, this.state)) || undefined;
    const { open } = this.state;
    let tooLate: Halt | undefined;
    if (open !== undefined) {
      const same = tx === open.tx && (tx !== undefined || (source !== undefined && source.order === open.reached));
      if (same || repeat || open.repeat) tooLate = this.takeBack(begin, origin, "is sent again");
      else if (open.framed) this.mismatch(begin, origin, `${named(tx)} begins while ${named(open.tx)} is still open`);
      if (tooLate === undefined) this.end(this.last);
    }
    this.state = inside(this.state, { tx, framed: true, reached: repeat ? undefined : source?.order, repeat }, true);
    if (tooLate === undefined) return;
    this.last = { origin, index, state: this.state };
    this.emit({ kind: "discarded", position: this.last, countAs: "repeated", tooLate });
  }

  private commitOrRollBack(end: Boundary, origin: BatchOrigin, index: number): void {
    const { open, lastTx, ranOut } = this.state;
    const comes = (when: string) => this.mismatch(end, origin, `a ${end.kind} of ${named(end.tx)} comes ${when}`);
    let tooLate: Halt | undefined;
    if (open === undefined) {
      // With no begin, a commit closes rows that have no id, or that were taken as ended when input ran out.
      const closesRows = end.tx === undefined || lastTx === undefined || (ranOut === true && end.tx === lastTx);
      if (end.kind === "rollback") comes("after its rows were taken as committed");
      else if (!closesRows || (origin.alwaysFramed && this.state.framed)) comes("while none is open");
    } else if (end.tx !== undefined && open.tx !== undefined && end.tx !== open.tx) {
      comes(`while ${named(open.tx)} is open`);
    } else if (end.kind === "rollback") tooLate = this.takeBack(end, origin, "is rolled back");
    if (tooLate === undefined) this.end({ origin, index }, undefined, end.kind === "commit" ? end.position : undefined);
    else this.emit({ kind: "discarded", position: this.close({ origin, index }), countAs: "filtered", tooLate });
  }

  /** Undefined if the open transaction cannot be discarded. Otherwise the halt to raise if a later stage has committed part of it. */
  private takeBack(event: Boundary, origin: BatchOrigin, what: string): Halt | undefined {
    const { open } = this.state;
    const cause = `${named(open?.tx)} ${what}, but the commit rule has committed part of it`;
    const halt = mismatch(origin.file.name, event.line, cause, open);
    if (!open?.split && !this.options.isAnswered(halt)) return halt;
    this.mismatch(event, origin, cause);
    return undefined;
  }

  private end(at: Omit<Position, "state">, extra?: LaneState, source?: SourcePosition): void {
    const resumed = this.state.open?.split;
    this.emit(ended(this.close(at, extra, source), source, resumed));
  }

  /** Puts the lane between two transactions, and raises its high-water mark. */
  private close(at: Omit<Position, "state">, extra?: LaneState, source?: SourcePosition): Position {
    const { open, framed, mark, logs, changefeed } = this.state;
    const reached = open?.repeat ? undefined : (source?.order ?? open?.reached);
    const rises = reached !== undefined && (mark === undefined || compareOrders(reached, mark) > 0);
    this.state = between(open?.tx, framed, rises ? reached : mark, newestTime(source, this.state), logs);
    if (changefeed !== undefined) this.state = { ...this.state, changefeed };
    if (extra !== undefined) this.state = { ...this.state, ...extra };
    this.last = { origin: at.origin, index: at.index, state: this.state, done: at.done };
    return this.last;
  }

  private reach(source: SourcePosition, change: Change): void {
    const { state } = this;
    const open = state.open && { ...state.open, reached: source.order, digest: digestOf(change) };
    this.state = { ...state, open, newest: newestTime(source, state) };
  }

  /** Between transactions, an entry with no row stands alone, so that the token can move past it. */
  private addRowless(entry: SourceEntry & { position: Position }): void {
    this.last = entry.position;
    this.hold(entry);
    if (this.state.open === undefined) this.emit(ended(this.last));
  }

  private hold(entry: SourceEntry): void {
    if (this.buffer.isFull) this.emit(CONTINUES);
    this.buffer.add(entry);
  }

  private emit(fate: Fate): void {
    const { buffer, rejection } = this;
    const { bytes } = buffer;
    const held = buffer.take(fate === CONTINUES);
    const entries = this.start?.filter(held, fate === CONTINUES) ?? held;
    this.ready.push({ kind: "transaction", entries, bytes, fate, rejection });
    if (fate !== CONTINUES) this.rejection = undefined;
  }

  private checkReset(source: SourcePosition, { line }: SourceEvent, { file }: BatchOrigin): void {
    if (!showsReset(source, this.state)) return;
    this.raise(sourceReset(file.name, line));
    this.state = { ...this.state, mark: undefined };
  }

  private mismatch({ line }: SourceEvent, { file }: BatchOrigin, cause: string): void {
    this.raise(mismatch(file.name, line, cause, this.state.open));
    this.rejection ??= { reason: "skipped", cause };
  }

  private raise(halt: Halt): void {
    if (!this.options.isAnswered(halt)) throw halt;
  }
}
