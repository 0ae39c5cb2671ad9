/** A target that is behind its checkpoint was restored from a backup. */
import type { Fence } from "../model/token.ts";
import { targetBehind } from "../scheduler/halts.ts";
import { findRestore } from "../state/stream-checkpoint.ts";
import type { StoredState } from "../state/token.ts";

/** Moving a restored target's token could hide that it is behind. */
export function refuseIfRestored(state: StoredState, checkpointed: readonly Fence[]): void {
  const restore = findRestore(checkpointed, state);
  if (restore) throw targetBehind(restore.target, restore.checkpoint);
}
