/** Commits → target: writes batches in target transactions, and moves the restart token in each. */
import type { Staged, StreamWriter } from "../../apply/target.ts";
import { type End, haltWith, type RowEntry, type Transaction } from "../../commit/transaction.ts";
import type { Work } from "../../inbox/inbox.ts";
import type { Mapper } from "../../mapping/mapper.ts";
import type { Clock } from "../../model/clock.ts";
import { Halt } from "../../model/errors.ts";
import type { Row } from "../../model/row.ts";
import type { Token } from "../../model/token.ts";
import type { Policy } from "../policy.ts";
import type { Write } from "./batches.ts";
import { ChunkedTransaction } from "./chunks.ts";
import { advance, OpenCommit, rowEntries } from "./open-commit.ts";
import type { Tally } from "./tally.ts";

export interface Committed {
  readonly token: Token;
  readonly tally: Tally;
  readonly cause: string;
}

export interface CommitterOptions {
  readonly writer: StreamWriter;
  readonly mapper: Mapper;
  readonly policy: Policy;
  readonly ruleName: string;
  readonly clock: Clock;
  /** Asked after each commit. */
  shouldStop(): boolean;
  /** Hears of each commit once the database has acknowledged it. */
  onCommit(committed: Committed): void;
}

export class Committer {
  /** Settles when the database has answered the last commit. */
  lastCommit: Promise<void> = Promise.resolve();
  /** The first row of the transaction that was open when reading stopped. */
  interrupted: RowEntry | undefined;
  /** The transaction that is being written in chunks. */
  chunked: ChunkedTransaction | undefined;
  private readonly unanswered: { readonly answered: Promise<void>; readonly beganMs: number }[] = [];
  private beganMs = 0;
  private open: OpenCommit;
  private pruned: readonly string[];

  constructor(
    token: Token,
    { settled, pruned }: Work,
    private readonly options: CommitterOptions,
  ) {
    this.open = this.begin(token);
    this.pruned = pruned;
    for (const entry of settled) this.open.tally.ledger.set(entry.file, entry);
  }

  /** The age of the oldest target transaction that is not known to be committed. */
  get uncommittedMs(): number {
    return this.options.clock.now() - (this.unanswered[0]?.beganMs ?? this.beganMs);
  }

  /** Folds and encodes now, while the database is busy, and returns the work in the database, to be run in order. */
  prepare(write: Write): () => Promise<End | undefined> {
    const { writer } = this.options;
    switch (write.kind) {
      case "batch": {
        const applying = write.transactions.filter(isToApply);
        const staged = applying.length > 0 ? writer.stage(applying.map(rowsOf)) : undefined;
        return () => this.writeBatch(write.transactions, applying, staged);
      }
      case "chunk": {
        const { fate, rejection } = write.chunk;
        const applies = !rejection && (fate.kind === "continues" || fate.kind === "ended");
        const staged = applies ? writer.stage([rowsOf(write.chunk)]) : undefined;
        return () => this.writeChunk(write.chunk, staged);
      }
      case "commit":
        return () => this.commitByRule(write.cause);
      case "end":
        return () => this.stop(write);
    }
  }

  private async writeBatch(all: readonly Transaction[], applying: readonly Transaction[], staged?: Staged) {
    const { policy } = this.options;
    const { open } = this;
    const outcome = staged && (await open.target.apply(staged, ({ halt }) => !!policy.rejectionFor(halt)));
    if (outcome) open.tally.addConflicts(outcome.conflicts);
    const refusals = new Map(outcome?.failures.map(({ transaction, halt }) => [applying[transaction], halt]));
    // An iterator that lives across an `await` is several times as slow.
    for (let at = 0; at < all.length; at++) {
      const transaction = all[at] as Transaction;
      const { entries, fate } = transaction;
      if (fate.kind === "interrupted") this.interrupted = rowEntries(entries)[0];
      if (fate.kind !== "ended" && fate.kind !== "discarded") continue;
      const refusal = refusals.size > 0 ? refusals.get(transaction) : undefined;
      const rejection = refusal ? policy.rejectionFor(refusal) : transaction.rejection;
      if (refusal && !rejection) return await this.stop(haltWith(refusal));
      const as = fate.kind === "discarded" ? fate.countAs : rejection ? "rejected" : "applied";
      if (as === "rejected" && rejection) {
        const [reject, rows] = [open.startReject(rejection), rowEntries(entries)];
        await open.keep(reject, rows);
        open.endReject(reject, rows[0]);
      }
      open.tally.add(entries, as);
      if (as === "applied" && policy.rejectsChanges) await open.rejectChanges(entries, outcome?.rejected);
      open.tally.movePast(transaction, fate, as);
    }
    return undefined;
  }

  private async writeChunk(chunk: Transaction, staged?: Staged): Promise<End | undefined> {
    const chunked = this.chunked ?? new ChunkedTransaction(this.options.policy.rejectsChanges);
    const failure = await chunked.write(this.open, chunk, staged);
    this.chunked = chunk.fate.kind === "continues" && !failure ? chunked : undefined;
    const { first } = chunked;
    if (chunk.fate.kind === "interrupted") this.interrupted = first;
    if (!failure || !first) return undefined;
    const rejection = failure instanceof Halt ? this.options.policy.rejectionFor(failure) : failure;
    return await this.stop(
      rejection ? { kind: "end", cause: "reread", reject: { first, rejection } } : haltWith(failure as Halt),
    );
  }

  private async commitByRule(cause: string): Promise<End | undefined> {
    // The rule has found that the chunked transaction belongs in the next commit.
    const misplaced = this.chunked?.first && this.chunked;
    await misplaced?.undo(this.open);
    await this.commit(cause);
    if (this.options.shouldStop()) return { kind: "end", cause: "deadline" };
    return misplaced && { kind: "end", cause: "reread" };
  }

  private async stop(stop: End): Promise<End> {
    await this.commit(stop.cause);
    return stop;
  }

  private async commit(cause: string): Promise<void> {
    while (this.unanswered.length > (this.options.writer.commitsAhead ?? 0)) await this.unanswered[0]?.answered;
    const { open } = this;
    const { tally, target } = open;
    if (tally.lastPosition === undefined && tally.ledger.size + this.pruned.length === 0) {
      await target.rollback();
      this.open = this.begin(open.token);
      return;
    }
    const { ruleName, policy, mapper } = this.options;
    await open.keepSkippedFiles(policy);
    const progress = open.progress(policy, {
      rule: tally.ruleState === undefined ? open.token.rule : { name: ruleName, state: tally.ruleState },
      pruned: this.pruned.filter((file) => !tally.ledger.has(file)),
      facts: mapper.takeFacts(),
    });
    const token = advance(open.token, progress);
    this.lastCommit = Promise.all([this.lastCommit, target.commit(progress)]).then(() => {
      this.options.onCommit({ token, tally, cause });
      this.unanswered.shift();
    });
    this.unanswered.push({ answered: this.lastCommit, beganMs: this.beganMs });
    // Its error is thrown where it is next awaited.
    this.lastCommit.catch(() => undefined);
    this.open = this.begin(token);
    this.pruned = [];
  }

  private begin(token: Token): OpenCommit {
    this.beganMs = this.options.clock.now();
    return new OpenCommit(this.options.writer.begin(token), token, this.options.mapper);
  }
}

const isToApply = ({ fate, rejection, entries }: Transaction): boolean =>
  fate.kind === "ended" && !rejection && entries.some((entry) => entry.kind === "row");

/** A row with a fault gets this far only if it is rejected by itself, or in a chunk that is sure to be undone. */
function rowsOf({ entries }: Transaction): Row[] {
  const rows = new Array<Row>(entries.length);
  let count = 0;
  for (const entry of entries) if (entry.kind === "row" && entry.row && !entry.fault) rows[count++] = entry.row;
  if (count < rows.length) rows.length = count;
  return rows;
}
