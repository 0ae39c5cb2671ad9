import type { MappedEntry, SourceEntry } from "./transaction.ts";

/** What an entry costs in memory beside its text. */
const ENTRY_OVERHEAD_BYTES = 200;
const CELL_OVERHEAD_BYTES = 16;
/** Rows go to the database in this fraction of the buffer. More at once costs more in garbage collection than it saves. */
const BATCHES_IN_BUFFER = 4;

export const batchBytes = (bufferBytes: number): number => bufferBytes / BATCHES_IN_BUFFER;

export function bytesOf(entry: SourceEntry | MappedEntry): number {
  if (entry.kind === "file-end" || entry.kind === "control") return ENTRY_OVERHEAD_BYTES;
  const { raw, record, cells } = entry.change;
  return ENTRY_OVERHEAD_BYTES + (raw?.text ?? record).length + CELL_OVERHEAD_BYTES * cells.length;
}

/** Holds the entries of one transaction until its fate is known, or until they are too many. */
export class TransactionBuffer<Entry extends SourceEntry | MappedEntry> {
  bytes = 0;
  private entries: Entry[] | undefined;
  private inChunks = false;

  constructor(private readonly limitBytes: number) {}

  /** Once one chunk has been sent, holding back the rest gains nothing. */
  get isFull(): boolean {
    return this.bytes > (this.inChunks ? batchBytes(this.limitBytes) : this.limitBytes);
  }

  add(entry: Entry): void {
    // V8 allocates 17 slots at an empty array's first push, and many transactions have one row.
    if (this.entries === undefined) this.entries = [entry];
    else this.entries.push(entry);
    this.bytes += bytesOf(entry);
  }

  /** Empties the buffer. `continues` says that more of the same transaction will follow. */
  take(continues: boolean): Entry[] {
    const entries = this.entries ?? [];
    this.entries = undefined;
    this.bytes = 0;
    this.inChunks = continues;
    return entries;
  }
}
