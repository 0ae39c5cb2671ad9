/** Gathers whole transactions into batches, each of which is folded and sent at once. This moves no commit point. */
import type { Commit, End, Step, Transaction } from "../../commit/transaction.ts";

/** A database with nothing to do is sent this fraction of a batch. */
const EARLY_SHARE = 1 / 3;
const TRANSACTION_OVERHEAD_BYTES = 200;

export type Write =
  | { readonly kind: "batch"; readonly transactions: readonly Transaction[]; readonly bytes: number }
  /** Part of a transaction that outgrew the buffer. The last chunk has its fate. */
  | { readonly kind: "chunk"; readonly chunk: Transaction; readonly bytes: number }
  | Commit
  | End;

export class Batches {
  /** Some transaction has ended, so stopping now would keep something. */
  hasProgress = false;
  private held: Transaction[] = [];
  private heldBytes = 0;
  private inChunks = false;

  constructor(private readonly batchBytes: number) {}

  /** A busy database gets more at once, which folds better. */
  take(steps: readonly Step[], databaseIsIdle: boolean): Write[] {
    const writes: Write[] = [];
    for (const step of steps) {
      const fate = step.kind === "transaction" ? step.fate.kind : undefined;
      this.hasProgress ||= fate === "ended";
      if (step.kind === "transaction" && !this.inChunks && fate !== "continues") {
        this.held.push(step);
        this.heldBytes += step.bytes + TRANSACTION_OVERHEAD_BYTES;
        if (this.heldBytes > this.batchBytes) this.flush(writes);
        continue;
      }
      this.flush(writes);
      writes.push(step.kind === "transaction" ? { kind: "chunk", chunk: step, bytes: step.bytes } : step);
      if (fate !== undefined) this.inChunks = fate === "continues";
    }
    if (databaseIsIdle && this.heldBytes >= this.batchBytes * EARLY_SHARE) this.flush(writes);
    return writes;
  }

  private flush(writes: Write[]): void {
    if (this.held.length === 0) return;
    writes.push({ kind: "batch", transactions: this.held, bytes: this.heldBytes });
    this.held = [];
    this.heldBytes = 0;
  }
}
