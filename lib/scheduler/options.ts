import type { Facts, Target } from "../apply/target.ts";
import type { ListableInbox } from "../inbox/inbox.ts";
import type { Catalog } from "../model/row.ts";
import type { RunOptions } from "../pipeline/options.ts";
import type { Checkpoint, CheckpointStore } from "../state/checkpoint.ts";

/** All that a wake-up needs while it leaves the database asleep. */
export interface WakeContext extends Pick<RunOptions, "stream" | "settings" | "clock" | "report"> {
  /** With `parallel` above 1, the partition that is woken, from "1". Each of them hears of every file. */
  readonly partition?: string | undefined;
  readonly inbox: ListableInbox;
  readonly checkpoints: CheckpointStore;
  /** The object keys that this wake-up's events named, as they came. A tick has none. */
  readonly hints: readonly string[];
  /** When the last of those events was queued. */
  readonly hintedMs?: number | undefined;
  /** Is given a way to see the partition's state at any moment of the wake-up. */
  readonly watch?: (current: () => { checkpoint: Checkpoint; paused: boolean }) => void;
  /** When the invocation will be killed, by `clock`. */
  readonly deadlineMs: number;
  /** Changes with each deployment, after which a halted stream tries again. */
  readonly deployment: string;
  /** The `tidegate apply` command that takes this stream over, for a halt to print. */
  readonly takeOverCommand?: string | undefined;
}

export type WakeOptions<T extends Target = Target> = WakeContext &
  Pick<RunOptions<T>, "connect" | "mend" | "bufferBytes">;

/** What a run has read from the target. */
export interface Claimed {
  readonly facts?: Facts | undefined;
  readonly catalog: Catalog;
}
