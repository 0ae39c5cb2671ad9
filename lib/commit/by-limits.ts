/** Commit points under a rule that counts rows and source transactions. */
import { bytesOf } from "./buffer.ts";
import { afterSplit, type Position } from "./position.ts";
import { END_OF_FILE, type LimitRule } from "./rules/rule.ts";
import {
  type CommitPoints,
  type End,
  ended,
  haltWith,
  type MappedEntry,
  type SourceTransaction,
  type Step,
} from "./transaction.ts";

type Mapped = SourceTransaction<MappedEntry>;

export class CommitsByLimits implements CommitPoints {
  private steps: Step[] = [];
  /**
   * The cause of a commit that the rule has asked for. It waits for the next row, which shows whether the commit
   * splits a transaction. A file's end in between joins it, and needs no commit of its own.
   */
  private due: string | undefined;
  /** That commit falls inside the open source transaction. */
  private dueInside = false;
  /** Whether the open source transaction has had a row, and whether part of it is committed. */
  private hasRows = false;
  private isSplit = false;
  private last: Position | undefined;
  /** How many earlier one-row transactions the open one stands for, when it is a run of unparsed load rows. */
  private unseen = 0;

  constructor(
    private readonly rule: LimitRule,
    private readonly commitOnEndOfFile: boolean,
  ) {}

  take(input: readonly (Mapped | End)[]): Step[] {
    this.steps = [];
    for (const item of input) {
      if (item.kind === "end") this.end(item);
      else this.transaction(item);
    }
    return this.steps;
  }

  room(): number {
    return this.rule.room?.() ?? 0;
  }

  private transaction(source: Mapped): void {
    const { entries } = source;
    let from = 0;
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index] as MappedEntry;
      if (entry.position.crossed?.length) this.fileEnded(this.hasRows);
      if (entry.kind === "file-end") this.fileEnded(true);
      else if (entry.kind === "row") {
        if (this.dueInside) {
          this.split(entries.slice(from, index));
          from = index;
        }
        this.commitIfDue();
        this.hasRows = true;
        this.unseen = (entry.change.raw?.count ?? 1) - 1;
        if (this.unseen > 0) this.rule.countUnseen?.(this.unseen);
        const decision = entry.row && this.rule.row(entry.row);
        if (decision?.when === "before-transaction") this.steps.push({ kind: "commit", cause: decision.cause });
        else if (decision) this.makeDue(decision.cause, true);
      }
      this.last = entry.position;
    }
    this.finish(from === 0 ? source : { ...source, ...sized(entries.slice(from)) });
  }

  /** Hands on what is left of a source transaction, and tells the rule of its fate. */
  private finish(source: Mapped): void {
    const { fate } = source;
    if (fate.kind === "continues") {
      this.emit(source);
      return;
    }
    if (fate.kind === "ended") {
      if (this.dueInside) this.rule.endCommittedTransaction?.();
      else if (this.hasRows) this.due ??= this.rule.endTransaction();
      this.emit(source, this.hasRows ? 1 + this.unseen : fate.resumed ? 1 : 0);
    } else if (fate.kind === "discarded" && this.isSplit) {
      this.emit({ ...source, fate: { kind: "interrupted" } });
      this.steps.push(haltWith(fate.tooLate));
    } else {
      const commitsFirst = this.dueInside && fate.kind !== "discarded";
      if (commitsFirst) this.split(source.entries);
      if (commitsFirst) this.commitIfDue();
      this.rule.abandonTransaction();
      if (!commitsFirst) this.emit(source);
    }
    this.dueInside = this.hasRows = this.isSplit = false;
  }

  /** Hands on these entries as a whole transaction, so that a commit can fall inside the source's. */
  private split(entries: readonly MappedEntry[]): void {
    const last = this.last as Position;
    const fate = ended(this.hasRows ? afterSplit(last) : last);
    this.emit({ kind: "transaction", ...sized(entries), fate, rejection: undefined });
    this.isSplit = this.hasRows;
  }

  private fileEnded(inside: boolean): void {
    if (!this.commitOnEndOfFile) return;
    this.rule.restart();
    if (this.due === undefined) this.makeDue(END_OF_FILE, inside);
  }

  private makeDue(cause: string, inside: boolean): void {
    this.due = cause;
    this.dueInside = inside;
  }

  private commitIfDue(): void {
    if (this.due === undefined) return;
    this.steps.push({ kind: "commit", cause: this.due });
    this.due = undefined;
    this.dueInside = false;
  }

  private end(end: End): void {
    this.commitIfDue();
    this.steps.push(end);
  }

  private emit({ entries, bytes, fate, rejection }: Mapped, sourceTransactions = 0): void {
    const ruleState = this.rule.state();
    this.steps.push({ kind: "transaction", entries, bytes, fate, rejection, sourceTransactions, ruleState });
  }
}

const sized = (entries: readonly MappedEntry[]) => ({
  entries,
  bytes: entries.reduce((sum, entry) => sum + bytesOf(entry), 0),
});
