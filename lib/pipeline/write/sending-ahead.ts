/** When batches may be sent before the database has answered earlier ones. A refusal undoes all that is not committed. */

/** Bounds the work that a refusal undoes, and what is still in flight at a deadline. */
const MOST_UNCOMMITTED_MS = 5000;
const BACKOFF = 16;

export class SendingAhead {
  private cleanBatchesNeeded = 2;

  allows(cleanBatches: number, uncommittedMs: number): boolean {
    return cleanBatches >= this.cleanBatchesNeeded && uncommittedMs < MOST_UNCOMMITTED_MS;
  }

  backOff(): void {
    this.cleanBatchesNeeded *= BACKOFF;
  }
}
