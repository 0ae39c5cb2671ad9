/**
 *     files → records → changes → source transactions → rows → commits → target
 *
 * Each stage takes a batch from the one before it, and keeps its own state.
 */
import type { CommitPoints, End } from "../commit/transaction.ts";
import type { DdlWatch } from "./ddl/watch.ts";
import type { Faults } from "./faults.ts";
import type { NewTables } from "./partitions/new-tables.ts";
import type { Lanes } from "./read/lanes.ts";
import type { Rows } from "./rows.ts";
import type { Batches } from "./write/batches.ts";
import type { WriteQueue } from "./write/queue.ts";

export interface Stages {
  readonly lanes: Lanes;
  /** Stops at a schema change. Undefined for a target that takes no SQL, as in `plan`. */
  readonly ddl: DdlWatch | undefined;
  readonly rows: Rows;
  /** Stops when a lane reaches a new table. Only with `parallel`, `haltScope: "lane"` or a paused lane. */
  readonly newTables: NewTables | undefined;
  readonly commits: CommitPoints;
  readonly faults: Faults;
  readonly batches: Batches;
  readonly target: WriteQueue;
}

/** Runs to the end of input, a halt or the deadline. */
export async function runPipeline(stages: Stages, shouldStop: () => boolean): Promise<End> {
  const { lanes, ddl, rows, newTables, commits, faults, batches, target } = stages;
  try {
    for await (const sourceTransactions of lanes.read(shouldStop)) {
      const mapped = rows.take(ddl ? await ddl.take(sourceTransactions) : sourceTransactions);
      const steps = faults.take(commits.take(newTables?.take(mapped) ?? mapped));
      await target.push(batches.take(steps, target.isIdle));
      if (target.isClosed) break;
    }
  } catch (error) {
    // Finish the commits that the rule has decided. Committing the rest would add a commit point of our own.
    const stop = await target.drain();
    if (stop === undefined) throw error;
  }
  return (await target.drain()) as End;
}
