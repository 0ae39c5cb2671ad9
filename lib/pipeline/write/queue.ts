/** Lets reading run ahead of the database by a bounded number of bytes, so that the two overlap. */

import type { End } from "../../commit/transaction.ts";
import type { Write } from "./batches.ts";
import type { Committer } from "./committer.ts";

/** A small batch counts as this share of the limit. More of them waiting would only be more for the collector to copy. */
const LEAST_SHARE = 1 / 8;

export class WriteQueue {
  private stop: End | undefined;
  private failure: { readonly error: unknown } | undefined;
  private hasEnd = false;
  private tail: Promise<void> = Promise.resolve();
  private readonly queued: { readonly done: Promise<void>; readonly bytes: number }[] = [];
  private queuedBytes = 0;
  /** Writes with rows that the database has not finished. */
  private unfinished = 0;

  constructor(
    private readonly committer: Pick<Committer, "prepare" | "lastCommit">,
    private readonly limitBytes: number,
  ) {}

  /** Nothing more will be written. */
  get isClosed(): boolean {
    return this.hasEnd || this.hasStopped;
  }

  /** No rows wait behind those that the database is working on. */
  get isIdle(): boolean {
    return this.unfinished <= 1;
  }

  private get hasStopped(): boolean {
    return this.stop !== undefined || this.failure !== undefined;
  }

  /** Waits while too much is queued, which is the pipeline's backpressure. */
  async push(writes: readonly Write[]): Promise<void> {
    for (const write of writes) if (!this.isClosed) this.enqueue(write);
    // The newest write with rows is never waited for: reading the next one is what overlaps it.
    const newest = this.queued.findLast(({ bytes }) => bytes > 0)?.bytes ?? 0;
    while (this.queuedBytes > Math.max(this.limitBytes, newest)) {
      const oldest = this.queued.shift();
      await oldest?.done;
      this.queuedBytes -= oldest?.bytes ?? 0;
    }
  }

  /** Waits for all writes, and says what ended them. A failed commit is thrown first, as it explains what follows. */
  async drain(): Promise<End | undefined> {
    await this.tail;
    await this.committer.lastCommit;
    if (this.failure !== undefined) throw this.failure.error;
    return this.stop;
  }

  private enqueue(write: Write): void {
    const work = this.committer.prepare(write);
    const bytes = "bytes" in write ? Math.max(write.bytes, this.limitBytes * LEAST_SHARE) : 0;
    this.hasEnd = write.kind === "end";
    if (bytes > 0) this.unfinished++;
    this.tail = this.tail.then(async () => {
      try {
        if (!this.hasStopped) this.stop = await work();
      } catch (error) {
        this.failure = { error };
      }
      if (bytes > 0) this.unfinished--;
    });
    this.queued.push({ done: this.tail, bytes });
    this.queuedBytes += bytes;
  }
}
